"""A LightGBM model, run through LightGBM's C interface.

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
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.learn.arrays import Floats, Matrix, is_sparse
from tocsin.learn.libraries import import_lightgbm

# From LightGBM's c_api.h.
_FLOAT32, _FLOAT64, _INT64, _ROW_MAJOR = 0, 1, 3, 1
_PROBABILITY, _CONTRIBUTIONS = 0, 3
_EVERY_TREE, _BY_SPLITS, _BY_GAIN = -1, 0, 1


@cache
def _library() -> Any:
    spec = find_spec("lightgbm")
    try:
        (path,) = Path(str(spec and spec.origin)).parent.glob("*/lib_lightgbm.*")
        return ctypes.CDLL(str(path))
    except ValueError, OSError:
        # Not laid out as a wheel, or OpenMP is missing: the package finds the one and explains the other.
        return import_lightgbm().basic._LIB


class LightGBMError(TocsinError):
    """The library refused a call."""


def _call(function: str, *arguments: object) -> None:
    if getattr(_library(), function)(*arguments):
        last_error = ctypes.CFUNCTYPE(ctypes.c_char_p)(("LGBM_GetLastError", _library()))
        raise LightGBMError(f"LightGBM failed: {last_error().decode(errors='replace')}")


def _address(array: NDArray[Any]) -> c_void_p:
    return array.ctypes.data_as(c_void_p)


class Booster:
    """The loader follows whatever `text` says, so it must be a checked or a pinned model.

    It has `width` columns, and `outputs` classes, of which a two-class model counts only one.
    """

    def __init__(self, text: bytes) -> None:
        self._handle, width, outputs = c_void_p(), c_int(), c_int()
        _call("LGBM_BoosterLoadModelFromString", text, byref(c_int()), byref(self._handle))
        # Not at exit, when another thread may still be predicting.
        weakref.finalize(self, _library().LGBM_BoosterFree, self._handle).atexit = False
        _call("LGBM_BoosterGetNumFeature", self._handle, byref(width))
        _call("LGBM_BoosterGetNumClasses", self._handle, byref(outputs))
        self.width, self.outputs = width.value, outputs.value

    def text(self) -> bytes:
        """The model as LightGBM has understood it."""
        saving, size = ("LGBM_BoosterSaveModelToString", self._handle, 0, _EVERY_TREE, _BY_SPLITS), c_int64()
        _call(*saving, c_int64(0), byref(size), None)
        _call(*saving, size, byref(size), room := ctypes.create_string_buffer(size.value))
        return room.value

    def gains(self) -> Floats:
        gains = np.zeros(self.width)
        _call("LGBM_BoosterFeatureImportance", self._handle, _EVERY_TREE, _BY_GAIN, _address(gains))
        return gains

    def probabilities(self, rows: Matrix) -> Floats:
        """By row and output."""
        return self._predict(rows, _PROBABILITY, np.zeros((rows.shape[0], self.outputs)))

    def contributions(self, rows: Matrix) -> Floats:
        """SHAP values by row, output and column."""
        return self._predict(rows, _CONTRIBUTIONS, np.zeros((rows.shape[0], self.outputs, self.width + 1)))[:, :, :-1]

    def _predict(self, rows: Matrix, what: int, result: Floats) -> Floats:
        wanted = (what, 0, _EVERY_TREE, b"num_threads=1", byref(c_int64()), _address(result))
        if is_sparse(rows):
            starts, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int32)
            arrays = (_address(starts), _INT64, _address(columns), _address(rows.data.astype(np.float64)), _FLOAT64)
            sizes = map(c_int64, (len(starts), len(columns), rows.shape[1]))
            _call("LGBM_BoosterPredictForCSR", self._handle, *arrays, *sizes, *wanted)
        else:
            is_double = rows.dtype == np.float64
            matrix = np.ascontiguousarray(rows, np.float64 if is_double else np.float32)
            given = (_address(matrix), _FLOAT64 if is_double else _FLOAT32, *matrix.shape, _ROW_MAJOR)
            _call("LGBM_BoosterPredictForMat", self._handle, *given, *wanted)
        return result
