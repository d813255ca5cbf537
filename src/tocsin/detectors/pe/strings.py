"""Statistics of a file's printable strings, and how many of them match each of EMBER2024's 77 patterns."""

import re
import threading
from collections.abc import Iterator
from functools import cache

import hyperscan
import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.pe.byte_counts import count_bytes, single_precision_entropy
from tocsin.detectors.pe.patterns import PATTERNS
from tocsin.detectors.pe.record import Strings
from tocsin.kernels import kernel

_SHORTEST = 5
_NEWLINE = 10
_PIECE_BYTES = 1 << 22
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


@cache
def _matcher() -> hyperscan.Database:
    database = hyperscan.Database()
    database.compile(expressions=[pattern.encode() for pattern in PATTERNS.values()], ids=list(range(len(PATTERNS))))
    return database


def _pieces(data: bytes) -> Iterator[NDArray[np.uint8]]:
    """The file in pieces that split no string, so that the working memory stays small."""
    start = 0
    while start < len(data):
        gap = _UNPRINTABLE.search(data, start + _PIECE_BYTES)
        end = gap.start() if gap else len(data)
        yield np.frombuffer(data, np.uint8, end - start, start)
        start = end


def _matching_lines(lines: bytes, counts: list[int]) -> None:
    """Add to `counts` the number of lines that match each pattern."""
    counted_until = [0] * len(counts)

    def on_match(pattern: int, _start: int, end: int, _flags: int, _context: object) -> None:
        if end > counted_until[pattern]:
            counts[pattern] += 1
            counted_until[pattern] = lines.find(b"\n", end - 1) + 1

    with _SCRATCH_IN_USE:
        _matcher().scan(lines, match_event_handler=on_match)


def string_features(data: bytes) -> Strings:
    characters = np.zeros(256, np.int64)
    matches = [0] * len(PATTERNS)
    for piece in _pieces(data):
        lines = _string_lines(piece)
        characters += count_bytes(lines)
        _matching_lines(lines.tobytes(), matches)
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
        string_counts={name: count for name, count in zip(PATTERNS, matches, strict=True) if count},
    )
