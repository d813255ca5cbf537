"""Fitted estimators to bytes and back, through skops, which builds only the types that are allowed here."""

import importlib
import io
import re
import sys
import zipfile
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from tocsin.errors import TocsinError
from tocsin.learn.plain_archives import NotPlainError, own_estimator, read_plain

_LIBRARY_TYPES = frozenset(
    {
        "numpy.dtype",
        "scipy.sparse._csr.csr_matrix",
        "sklearn.tree._tree.Tree",
    }
)
_LEAF = -1
# A saved estimator names its module, so each one that has moved since a release keeps a line here.
_MOVED = {
    "tocsin.learn.encoding": "tocsin.learn.columns.encoding",
    "tocsin.learn.scaling": "tocsin.learn.columns.scaling",
    "tocsin.learn.view_encoder": "tocsin.learn.columns.view_encoder",
    "tocsin.learn.bags": "tocsin.learn.sequences.bags",
    "tocsin.learn.hmm": "tocsin.learn.sequences.hmm",
    "tocsin.learn.patterns": "tocsin.learn.sequences.patterns",
}
_MODULE = re.compile(rb'(?<="__module__": ")[\w.]+')


@cache
def _skops() -> Any:
    """skops imports every package in scikit-learn, and two of those import PyTorch and Dask, which takes seconds."""
    adapters = {f"sklearn.externals.array_api_compat.{name}" for name in ("torch", "dask", "cupy")} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(adapters))  # type: ignore[arg-type]
    try:
        return importlib.import_module("skops.io")
    finally:
        for name in adapters:
            sys.modules.pop(name, None)


def dumps(estimators: dict[str, Any]) -> bytes:
    """A compressed skops archive."""
    return bytes(_skops().dumps(estimators, compression=zipfile.ZIP_DEFLATED, compresslevel=1))


def loads(blob: bytes) -> dict[str, Any]:
    """Refuses an archive that names any other type than tocsin's estimators and the parts of scikit-learn's."""
    try:
        blob = _migrated(blob)
        with suppress(NotPlainError):
            return dict(read_plain(blob))
        named = _skops().get_untrusted_types(data=blob)
        if refused := [name for name in named if name not in _LIBRARY_TYPES and not own_estimator(name)]:
            raise TocsinError(f"the model file holds objects that tocsin does not load: {', '.join(refused)}")
        estimators: dict[str, Any] = _skops().loads(blob, trusted=named)
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, AttributeError, ImportError) as error:
        raise TocsinError(f"damaged model file: {error}") from error
    _check_trees(estimators, set())
    return estimators


def _migrated(blob: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(blob)) as old:
        schema = old.read("schema.json")
        renamed = _MODULE.sub(lambda name: _MOVED.get(name[0].decode(), name[0].decode()).encode(), schema)
        if renamed == schema:
            return blob
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
            for name in old.namelist():
                new.writestr(name, renamed if name == "schema.json" else old.read(name))
    return copy.getvalue()


def _check_trees(part: Any, seen: set[int]) -> None:
    """scikit-learn follows a tree's node numbers in C, without checking them."""
    if id(part) in seen:
        return
    seen.add(id(part))
    if (tree := getattr(part, "tree_", None)) is not None:
        inner = np.flatnonzero(tree.children_left != _LEAF)
        children, features = np.stack([tree.children_left, tree.children_right])[:, inner], tree.feature[inner]
        sound = (children > inner) & (children < tree.node_count) & (features >= 0) & (features < part.n_features_in_)
        if not tree.node_count or not sound.all():
            raise TocsinError("damaged model file: a tree points outside itself")
    parts = vars(part) if hasattr(part, "get_params") else part
    if isinstance(parts, dict | list | tuple):
        for each in parts.values() if isinstance(parts, dict) else parts:
            _check_trees(each, seen)
