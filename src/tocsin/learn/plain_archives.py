"""Reading a skops archive that holds only data and tocsin's estimators, as those of the default methods do.

skops itself first imports all of scikit-learn, to list the types that it trusts, which takes longer than most scans.
"""

import importlib
import io
import json
from typing import Any
from zipfile import ZipFile

import numpy as np

from tocsin.learn.estimator import Estimator

_PROTOCOL = 2


class NotPlainError(Exception):
    """The archive holds something else, so it is for skops."""


def own_estimator(name: str) -> type[Estimator] | None:
    module, _, class_name = name.rpartition(".")
    found = getattr(importlib.import_module(module), class_name, None) if module.startswith("tocsin.learn.") else None
    return found if isinstance(found, type) and issubclass(found, Estimator) else None


def read_plain(blob: bytes) -> Any:
    with ZipFile(io.BytesIO(blob)) as archive:
        schema = json.loads(archive.read("schema.json"))
        if schema["protocol"] != _PROTOCOL:
            raise NotPlainError
        return _built(schema, archive)


def _built(node: dict[str, Any], archive: ZipFile) -> Any:
    name, content = f"{node['__module__']}.{node['__class__']}", node.get("content", ())
    match node["__loader__"], name:
        case "JsonNode", _:
            return json.loads(content)
        case ("ListNode", "builtins.list") | ("TupleNode", "builtins.tuple"):
            items = [_built(item, archive) for item in content]
            return items if name == "builtins.list" else tuple(items)
        case "DictNode", "builtins.dict" if all(key["__class__"] == "str" for key in node["key_types"]["content"]):
            return {key: _built(value, archive) for key, value in content.items()}
        case "NdArrayNode", "numpy.ndarray" if node["type"] == "numpy":
            return np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)
        case "SparseMatrixNode", "scipy.sparse._csr.csr_matrix":
            from scipy.sparse import load_npz

            return load_npz(io.BytesIO(archive.read(node["file"])))
        case "ObjectNode", _ if content and (own := own_estimator(name)):
            estimator = own.__new__(own)
            vars(estimator).update(_built(content, archive) or {})
            return estimator
    raise NotPlainError
