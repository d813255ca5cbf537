"""JSON Lines: a look at the first records, and chosen fields of all of them as strings."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

import msgspec

from tocsin.findings import Coverage
from tocsin.intake.source import Source

if TYPE_CHECKING:
    import polars as pl

FieldPath = tuple[str, ...]

_SAMPLE_LINES = 200


def first_records(source: Source) -> list[dict[FieldPath, Any]]:
    """The objects among the first lines, flattened: `{"id": {"port": 1}}` gives `{("id", "port"): 1}`."""
    lines = source.head_text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    records = (_decode(line) for line in lines if line.lstrip().startswith("{"))
    return [dict(_flatten(record, ())) for record in records if record is not None]


def json_batches(source: Source, fields: Mapping[str, list[FieldPath]], coverage: Coverage) -> Iterator[pl.DataFrame]:
    """A string column for each of `fields`, from the first of its paths that a record has."""
    import polars as pl

    tree: dict[str, Any] = {}
    for path in sorted({path for paths in fields.values() for path in paths}, key=len, reverse=True):
        branch = tree
        for name in path[:-1]:
            branch = branch.setdefault(name, {})
        branch.setdefault(path[-1], None)

    def schema(branch: dict[str, Any]) -> dict[str, Any]:
        return {name: pl.Struct(schema(below)) if below else pl.String for name, below in branch.items()}

    def value(path: FieldPath) -> pl.Expr:
        return value(path[:-1]).struct.field(path[-1]) if len(path) > 1 else pl.col(path[0])

    def readable(lines: list[str]) -> Iterator[pl.DataFrame]:
        """polars refuses all of them for one absurd number, so that line is found by halving.

        No other parser can pick it out: msgspec and polars' own JSON paths both accept `0e99999999999`.
        """
        try:
            yield pl.read_ndjson("\n".join(lines).encode(), schema=schema(tree), ignore_errors=True)
        except pl.exceptions.PolarsError:
            if half := len(lines) // 2:
                yield from chain(readable(lines[:half]), readable(lines[half:]))
            else:
                coverage.skip(1, "some lines hold a number that is out of range")

    columns = {name: pl.coalesce(map(value, paths)) for name, paths in fields.items()}
    for block in source.text_blocks():
        try:
            frame = pl.read_ndjson(block.encode(), schema=schema(tree))
        except pl.exceptions.PolarsError:
            lines = [line for line in block.split("\n") if line.strip()]
            whole = [line for line in lines if _decode(line) is not None]
            coverage.skip(len(lines) - len(whole), "some lines are cut off or are not JSON objects")
            if not whole or not (frames := list(readable(whole))):
                continue
            frame = pl.concat(frames)
        yield frame.select(**columns)


def _decode(line: str) -> dict[str, Any] | None:
    try:
        return msgspec.json.decode(line, type=dict)
    except msgspec.DecodeError, RecursionError:
        return None


def _flatten(record: dict[str, Any], above: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    for name, value in record.items():
        if isinstance(value, dict) and len(above) < 4:
            yield from _flatten(value, (*above, name))
        else:
            yield (*above, name), value
