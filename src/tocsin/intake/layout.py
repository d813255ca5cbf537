"""Finding a table's separator and header in the start of a text. Light enough for recognising files.

No library does this well enough. `csv.Sniffer` takes decimal commas for the separator; CleverCSV finds no header and
takes 8 ms a file; DuckDB takes a title that a spreadsheet has padded for the header.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from tocsin.intake import limits
from tocsin.intake.source import Source

# On a tie the earlier one wins, because commas also turn up inside numbers.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 120
_TITLE_ROWS = 30
_NOT_IN_A_KEY = re.compile(r"[\W_]+")
_VALUE = re.compile(r"[-+(]?[.,]?\d[\d.,:/ TZ+-]*(e[-+]?\d+|%|\)|[AP]M|UTC)?|[-+]?inf(inity)?", re.IGNORECASE)

csv.field_size_limit(limits.LINE_BYTES)


@dataclass(frozen=True)
class Layout:
    """`names` are trimmed and unique, and made up (`column_1`) where the file has none. Data follows `skip_lines`."""

    separator: str
    names: list[str]
    has_header: bool
    skip_lines: int
    sample: list[list[str]]

    def find(self, *spellings: str) -> str | None:
        """The name of the column that matches the earliest of `spellings`, whatever its case, spaces or dots."""
        names = {key(name): name for name in reversed(self.names)}
        return next((names[key(spelling)] for spelling in spellings if key(spelling) in names), None)


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    first_line: int
    next_line: int


def key(name: str) -> str:
    """A column name without case, spaces or punctuation: `id.orig_h` and `ID Orig H` both give `idorigh`."""
    return _NOT_IN_A_KEY.sub("", name).casefold()


def find_layout(source: Source, is_header: Callable[[list[str]], bool] | None = None) -> Layout | None:
    """The layout of a delimited text, or None if there is no text or no row satisfies `is_header`.

    A reader that knows its header should pass `is_header`, which is given each early row's trimmed cells.
    """
    readings = _readings(source.head_text)
    if is_header is None:
        return _guess(*readings[0]) if readings else None
    for separator, rows in readings:
        for index, row in enumerate(rows[:_TITLE_ROWS]):
            if is_header(row.cells):
                return _layout(separator, rows, index, has_header=True)
    return None


@lru_cache(maxsize=2)
def _readings(text: str) -> list[tuple[str, list[_Row]]]:
    """The early rows under each separator, the likeliest first."""
    # All that are absent give the same single column, so the first stands for them.
    absent = [separator for separator in _SEPARATORS if separator not in text]
    readings = [(each, rows) for each in _SEPARATORS if each not in absent[1:] and (rows := _rows(text, each))]
    if len(readings) == 1:
        return readings
    return sorted(readings, key=lambda reading: -_fitness(reading[1]))


def _rows(text: str, separator: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows: list[_Row] = []
    line = 0
    for record in reader:
        cells = [cell.strip() for cell in record]
        if any(cells):
            rows.append(_Row(cells, line, reader.line_num))
        line = reader.line_num
        if len(rows) == _SAMPLE_ROWS:
            break
    return rows


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """The commonest number of cells and how many rows have it. Titles are single cells, so those count less."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts.items(), key=lambda item: (item[1] / 3 if item[0] == 1 else item[1], item[0]))


def _fitness(rows: list[_Row]) -> float:
    width, count = _usual_width(rows)
    if width == 1:
        return count / len(rows) / 2
    # The right separator also splits the header, so it leaves fewer rows whole.
    return (count + sum(len(row.cells) > 1 for row in rows)) / len(rows) / 2


def _guess(separator: str, rows: list[_Row]) -> Layout:
    width, _ = _usual_width(rows)
    full = [index for index, row in enumerate(rows) if _fills(row.cells, width)] or [0]
    body = [rows[index].cells for index in full[len(full) // 2 :]]
    value_columns = [
        column
        for column in range(min(len(rows[index].cells) for index in full))
        if 2 * sum(bool(_VALUE.fullmatch(cells[column])) for cells in body) > len(body)
    ]

    def labels(index: int) -> int:
        cells = rows[index].cells
        return sum(any(map(str.isalpha, cells[c])) and not _VALUE.fullmatch(cells[c]) for c in value_columns)

    if not value_columns:
        return _layout(separator, rows, full[0], has_header=True)
    # A title can be as wide as the table. The header is the last of the rows that have most words above the values.
    first_data = next((index for index in full if not labels(index)), len(rows))
    candidates = [index for index in full[:_TITLE_ROWS] if index < first_data]
    if not candidates:
        return _layout(separator, rows, full[0], has_header=False)
    return _layout(separator, rows, max(candidates, key=lambda index: (labels(index), index)), has_header=True)


def _fills(cells: list[str], width: int) -> bool:
    """False for a title, also where a spreadsheet has padded it with empty cells."""
    return len(cells) >= width and (width == 1 or sum(map(bool, cells)) > 1 or not cells[0])


def _layout(separator: str, rows: list[_Row], index: int, *, has_header: bool) -> Layout:
    body = rows[index + has_header :]
    header = rows[index].cells if has_header else []
    width = max(len(rows[index].cells), _usual_width(body)[0] if body else 0)
    names: dict[str, None] = {}
    for position in range(width):
        name = header[position] if position < len(header) and header[position] else f"column_{position + 1}"
        while name in names:
            name += f"_{position + 1}"
        names[name] = None
    skip = rows[index].next_line if has_header else rows[index].first_line
    return Layout(separator, list(names), has_header, skip, [row.cells for row in body])
