"""The records of one log source, by the column. Logs repeat themselves, so each distinct value is tested once."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.rules.normalise import decoded, place, plain, plain_key, program_name
from tocsin.rules.sigma.compiled import ANY_FIELD, field_key
from tocsin.rules.sigma.records import Block, Value
from tocsin.rules.sigma.windows import Feed, Made

Rows = NDArray[np.intp]


def _plain_text(text: str) -> str:
    return plain(decoded(text))


_WHOSE = ("", "parent", "source", "target")
# Fields that tocsin adds to every source. Where the original is missing, they are empty.
_DERIVED: dict[str, tuple[str, Callable[[str], str]]] = {
    **{f"{whose}program": (f"{whose}image", program_name) for whose in _WHOSE},
    **{f"{whose}place": (f"{whose}image", place) for whose in _WHOSE},
    "callerprogram": ("processname", program_name),
    "callerplace": ("processname", place),
    "loadedplace": ("imageloaded", place),
    "plaincommand": ("commandline", _plain_text),
    "plainfile": ("targetfilename", plain),
    "plainkey": ("targetobject", plain_key),
    "plainvalue": ("details", _plain_text),
}


class Piece(NamedTuple):
    """Some rows of a block, as a source sees them."""

    block: Block
    feed: Feed
    part: slice

    def _made(self, how: Made) -> list[Value]:
        arguments = list(zip(*(self.block.column(key, self.part) for key in how.fields), strict=True))
        results = {each: None if each[0] is None else how.function(*each) for each in set(arguments)}
        return list(map(results.__getitem__, arguments))

    def column(self, key: str) -> list[Value]:
        if key == ANY_FIELD:
            return list(map(" ".join, self.block.rows[self.part]))
        how = self.feed.fields.get(key)
        return self._made(how) if how else self.block.column(key, self.part)

    def belongs(self) -> list[bool]:
        if self.feed.only is None:
            return [True] * (self.part.stop - self.part.start)
        return [value is not None for value in self._made(self.feed.only)]


class Column(NamedTuple):
    """Each row's position among the `values`."""

    values: list[Value]
    codes: Rows


class Columns:
    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces = pieces
        self._known: dict[str, Column] = {}
        self._starts = np.cumsum([0, *(piece.part.stop - piece.part.start for piece in pieces)])
        self.rows: Rows = np.flatnonzero(list(chain.from_iterable(piece.belongs() for piece in pieces)))

    def __getitem__(self, key: str) -> Column:
        if key not in self._known:
            self._known[key] = self._column(key)
        return self._known[key]

    def _column(self, key: str) -> Column:
        if key in _DERIVED:
            original, function = _DERIVED[key]
            return Column([function(value or "") for value in self[original].values], self[original].codes)
        cells = list(chain.from_iterable(piece.column(key) for piece in self._pieces))
        positions = {value: position for position, value in enumerate(dict.fromkeys(cells))}
        return Column(list(positions), np.fromiter(map(positions.__getitem__, cells), np.intp, len(cells)))

    def located(self, rows: Rows) -> list[tuple[Piece, int]]:
        """Each row's piece, and its position in the piece's block."""
        numbers = np.searchsorted(self._starts, rows, side="right") - 1
        offsets = zip(numbers.tolist(), (rows - self._starts[numbers]).tolist(), strict=True)
        return [(piece := self._pieces[number], piece.part.start + offset) for number, offset in offsets]


def value_at(piece: Piece, row: int, name: str) -> Value:
    """One cell, for the few rows that matched."""
    key = field_key(name)
    original, function = _DERIVED.get(key, (key, None))
    if function is None and key not in piece.feed.fields and key in piece.block.positions:
        return piece.block.rows[row][piece.block.positions[key]]
    (value,) = piece._replace(part=slice(row, row + 1)).column(original)
    return function(value or "") if function else value
