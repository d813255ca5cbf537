"""An alert cut down to a size, and still whole JSON."""

import json
from typing import Any

# Ids, times and hashes are no longer than this, and so are never cut.
_SHORTEST_TEXT = 64
_TEXT_PER_ITEM = 32
_ESSENTIALS = ("type", "schema", "id", "kind", "source", "subject", "verdict", "score", "title", "start", "end")


def shortened(line: str, most_bytes: int) -> str:
    """`line` if it fits. Or else the record with its longest texts and lists cut, and `"shortened": true`."""
    if len(line.encode()) <= most_bytes:
        return line
    record, longest = json.loads(line), most_bytes
    while (longest := longest // 2) >= _SHORTEST_TEXT:
        if len(line := _encoded(_cut(record, longest))) <= most_bytes:
            return line
    return _encoded(_cut({name: record[name] for name in _ESSENTIALS if name in record}, _SHORTEST_TEXT))


def _encoded(record: dict[str, Any]) -> str:
    return json.dumps(record | {"shortened": True}, separators=(",", ":")) + "\n"


def _cut(value: Any, longest: int) -> Any:
    if isinstance(value, dict):
        return {name: _cut(item, longest) for name, item in value.items()}
    if isinstance(value, list):
        return [_cut(item, longest) for item in value[: longest // _TEXT_PER_ITEM]]
    return value[:longest] + "…" if isinstance(value, str) and len(value) > longest else value
