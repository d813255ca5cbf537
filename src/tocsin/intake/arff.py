"""Weka's ARFF tables."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

import polars as pl

from tocsin.errors import InputError
from tocsin.intake.source import Source

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']+)'|"([^"]+)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)
_ROWS_PER_BATCH = 50_000


def arff_batches(source: Source) -> Iterator[tuple[pl.DataFrame, set[str]]]:
    """Frames of strings, each with the names of the columns that the file declares to be no numbers."""
    lines = (line for line in map(str.strip, source.lines()) if line and not line.startswith("%"))
    types: dict[str, str] = {}
    for line in lines:
        if attribute := _ATTRIBUTE.match(line):
            types[attribute[1] or attribute[2] or attribute[3]] = attribute[4]
        elif line.lower().startswith("@data"):
            break
    # Nominal values that are all numbers, as in the UCI tables, are ordered codes and stay numbers.
    categories = {name for name, kind in types.items() if re.match(r"string|date|\{.*[a-z]", kind, re.IGNORECASE)}
    while batch := [_row(line, types) for line in islice(lines, _ROWS_PER_BATCH)]:
        frame = pl.DataFrame(batch, dict.fromkeys(types, pl.String), orient="row")
        yield frame.select(pl.all().replace("?", None)), categories


def _row(line: str, types: dict[str, str]) -> list[str]:
    if line.startswith("{"):
        raise InputError("it is a sparse ARFF file; save it in the dense form")
    quote = min("'\"", key=lambda mark: (line + mark).index(mark))
    cells = [cell.strip() for cell in next(csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True))]
    if len(cells) != len(types):
        raise InputError(f"a row has {len(cells)} values for {len(types)} attributes: {line[:60]}")
    return cells
