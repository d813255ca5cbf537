"""A two-class LightGBM model, run through LightGBM's C interface.

Its Python package imports scikit-learn and pandas, which takes longer than scanning a hundred programs.
"""

import ctypes
import weakref
from ctypes import byref, c_int, c_int64, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from tocsin.ember.features.columns import Matrix
from tocsin.errors import TocsinError
from tocsin.learn.arrays import Floats
from tocsin.learn.libraries import import_lightgbm

# From LightGBM's c_api.h.
_FLOAT32, _ROW_MAJOR, _PROBABILITY = 0, 1, 0
_EVERY_TREE, _BY_GAIN = -1, 1


@cache
def _library() -> Any:
    spec = find_spec("lightgbm")
    try:
        (path,) = Path(str(spec and spec.origin)).parent.glob("*/lib_lightgbm.*")
        return ctypes.CDLL(str(path))
    except ValueError, OSError:
        # Not laid out as a wheel, or OpenMP is missing: the package finds the one and explains the other.
        return import_lightgbm().basic._LIB


def _call(function: str, *arguments: object) -> None:
    if getattr(_library(), function)(*arguments):
        last_error = ctypes.CFUNCTYPE(ctypes.c_char_p)(("LGBM_GetLastError", _library()))
        raise TocsinError(f"LightGBM failed: {last_error().decode(errors='replace')}")


class Booster:
    """The loader follows whatever `text` says, so it must be a checked or a pinned model of `width` columns."""

    def __init__(self, text: bytes, width: int) -> None:
        self._handle, self._width = c_void_p(), width
        _call("LGBM_BoosterLoadModelFromString", text, byref(c_int()), byref(self._handle))
        # Not at exit, when another thread may still be predicting.
        weakref.finalize(self, _library().LGBM_BoosterFree, self._handle).atexit = False

    def gains(self) -> Floats:
        gains = np.zeros(self._width)
        _call("LGBM_BoosterFeatureImportance", self._handle, _EVERY_TREE, _BY_GAIN, c_void_p(gains.ctypes.data))
        return gains

    def probabilities(self, rows: Matrix) -> Floats:
        matrix, result = np.ascontiguousarray(rows, np.float32), np.zeros(len(rows))
        given = (c_void_p(matrix.ctypes.data), _FLOAT32, *matrix.shape, _ROW_MAJOR)
        wanted = (_PROBABILITY, 0, _EVERY_TREE, b"num_threads=1")
        _call(
            "LGBM_BoosterPredictForMat", self._handle, *given, *wanted, byref(c_int64()), c_void_p(result.ctypes.data)
        )
        return result
