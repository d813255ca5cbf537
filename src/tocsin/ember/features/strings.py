"""Statistics of a file's printable strings, and how many of them match each of EMBER2024's 77 patterns."""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache

import hyperscan
import numpy as np
from numpy.typing import NDArray

from tocsin.ember.features.byte_counts import count_bytes, single_precision_entropy
from tocsin.ember.features.patterns import PATTERNS
from tocsin.ember.features.record import Strings
from tocsin.kernels import kernel

_SHORTEST = 5
_NEWLINE = 10
_PIECE_BYTES = 1 << 22
_MOST_CALLS = 60_000
_EXPRESSIONS = list(PATTERNS.values())
_UNPRINTABLE = re.compile(rb"[^\x20-\x7f]")
_SCRATCH_IN_USE = threading.Lock()


@kernel
def _string_lines(data: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each run of five or more printable bytes, followed by a newline."""
    lines = np.empty(len(data) + 1, np.uint8)
    start = end = np.uint64(0)
    # Arithmetic in place of branches: in machine code, printable bytes come and go unpredictably.
    for byte in data:
        printable = np.uint8(byte - 0x20) < 0x60
        lines[end] = byte if printable else _NEWLINE
        end = (end + np.uint64(1)) if printable | (end - start >= np.uint64(_SHORTEST)) else start
        start = start if printable else end
    if end - start < _SHORTEST:
        return lines[:start]
    lines[end] = _NEWLINE
    return lines[: end + np.uint64(1)]


@lru_cache(maxsize=8)
def _matcher(without: frozenset[int]) -> hyperscan.Database:
    wanted = {number: pattern.encode() for number, pattern in enumerate(_EXPRESSIONS) if number not in without}
    database = hyperscan.Database()
    database.compile(expressions=list(wanted.values()), ids=list(wanted))
    return database


def _pieces(data: bytes) -> Iterator[NDArray[np.uint8]]:
    """The file in pieces that split no string, so that the working memory stays small."""
    start = 0
    while start < len(data):
        gap = _UNPRINTABLE.search(data, start + _PIECE_BYTES)
        end = gap.start() if gap else len(data)
        yield np.frombuffer(data, np.uint8, end - start, start)
        start = end


def _matching_lines(lines: bytes, frequent: set[int]) -> list[int]:
    """For each pattern, the number of lines that match it.

    Each of Hyperscan's matches costs a Python call, so a pattern that matches all the time is added to `frequent`,
    and from then on counted by polars.
    """
    counts, counted_until, calls = ([0] * len(PATTERNS) for _ in range(3))

    def on_match(pattern: int, _start: int, end: int, _flags: int, _context: object) -> bool:
        if end > counted_until[pattern]:
            counts[pattern] += 1
            counted_until[pattern] = lines.find(b"\n", end - 1) + 1
        calls[pattern] += 1
        return calls[pattern] > _MOST_CALLS

    try:
        with _SCRATCH_IN_USE:
            if len(frequent) < len(PATTERNS):
                _matcher(frozenset(frequent)).scan(lines, match_event_handler=on_match)
    except hyperscan.ScanTerminated:
        frequent.add(calls.index(max(calls)))
        return _matching_lines(lines, frequent)
    if frequent:
        import polars as pl

        strings = pl.Series([lines.decode()]).str.split("\n", inclusive=True).explode()
        for pattern in frequent:
            counts[pattern] = int(strings.str.contains(_EXPRESSIONS[pattern]).sum())
    return counts


def string_features(data: bytes) -> Strings:
    characters = np.zeros(256, np.int64)
    matches, frequent = np.zeros(len(PATTERNS), np.int64), set[int]()
    for piece in _pieces(data):
        lines = _string_lines(piece)
        characters += count_bytes(lines)
        matches += _matching_lines(lines.tobytes(), frequent)
    strings, printable = int(characters[_NEWLINE]), characters[0x20:0x80]
    if not strings:
        return Strings()
    total = printable.sum()
    return Strings(
        numstrings=strings,
        avlength=int(total) / strings,
        printabledist=printable.tolist(),
        printables=int(total),
        entropy=single_precision_entropy(printable, total),
        string_counts={name: count for name, count in zip(PATTERNS, matches.tolist(), strict=True) if count},
    )
