"""Counting the patterns in a sequence: its runs of one to four symbols.

A pattern is one integer, 16 bits a symbol, so that a single sort counts every length and the pattern can be read back.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.kernels import kernel

LONGEST = 4
KEPT_PER_LENGTH = 8192
_PIECE = 1 << 21
_MERGE_AT = 4_000_000

Keys = NDArray[np.uint64]


class Bag(NamedTuple):
    """The patterns of one sequence, in ascending order, and how often each occurs."""

    keys: Keys
    counts: NDArray[np.uint32]


@kernel
def _windows(symbols: NDArray[Any], offset: int, count: int) -> Keys:
    """The four symbols from each of the first `count` positions. Zero stands for none."""
    windows = np.empty(count, np.uint64)
    window = np.uint64(0)
    for position in range(count + LONGEST - 1):
        symbol = symbols[position] + offset if position < len(symbols) else 0
        window = window << np.uint64(16) | np.uint64(symbol)
        if position >= LONGEST - 1:
            windows[position - LONGEST + 1] = window
    return windows


@kernel
def _count_prefixes(windows: Keys, length: int) -> tuple[Keys, NDArray[np.uint32]]:
    """Count the patterns of one length in sorted windows."""
    keys, counts = np.empty(len(windows), np.uint64), np.empty(len(windows), np.uint32)
    shift = np.uint64(16 * (LONGEST - length))
    found = start = 0
    for position in range(len(windows)):
        key = windows[position] >> shift
        keys[found], counts[found] = key, position + 1 - start
        ends = position + 1 == len(windows) or windows[position + 1] >> shift != key
        whole = True
        for symbol in range(length):
            whole &= key >> np.uint64(16 * symbol) & np.uint64(0xFFFF) != 0
        found += ends & whole
        start = position + 1 if ends else start
    return keys[:found], counts[:found]


def commonest(keys: Keys, counts: NDArray[Any], limit: int) -> Bag:
    """Ties go by a hash of the pattern, so that similar sequences keep the same rare patterns."""
    if len(keys) <= limit:
        return Bag(keys.copy(), counts.astype(np.uint32))
    contenders = np.flatnonzero(counts >= np.partition(counts, -limit)[-limit])
    priority = counts[contenders].astype(np.uint64) << 32 | keys[contenders] * np.uint64(0x9E3779B97F4A7C15) >> 32
    kept = np.sort(contenders[np.argpartition(priority, -limit)[-limit:]])
    return Bag(keys[kept], counts[kept].astype(np.uint32))


def _merged(bags: Sequence[Bag]) -> Bag:
    if len(bags) == 1:
        return bags[0]
    keys, which = np.unique(np.concatenate([bag.keys for bag in bags]), return_inverse=True)
    return Bag(keys, np.bincount(which, np.concatenate([bag.counts for bag in bags])).astype(np.uint32))


def count_patterns(sequence: bytes | NDArray[np.uint16], longest: int = LONGEST, limit: int = KEPT_PER_LENGTH) -> Bag:
    """The `limit` commonest patterns of each length, of bytes or of symbols from 1 (0 breaks a pattern).

    Counts are exact up to two million symbols. Beyond that, a pattern's occurrences are missed in the pieces where
    it is rare, which is what bounds the memory.
    """
    symbols, offset = (np.frombuffer(sequence, np.uint8), 1) if isinstance(sequence, bytes) else (sequence, 0)
    room = limit if len(symbols) <= _PIECE else 4 * limit
    so_far: list[Bag] = []
    for start in range(0, max(len(symbols), 1), _PIECE):
        windows = _windows(symbols[start:], offset, min(_PIECE, len(symbols) - start))
        windows.sort()
        bags = [commonest(*_count_prefixes(windows, length), room) for length in range(1, longest + 1)]
        so_far = [commonest(*_merged(pair), room) for pair in zip(so_far, bags, strict=True)] if so_far else bags
    keys, counts = zip(*(commonest(*bag, limit) for bag in so_far), strict=True)
    return Bag(np.concatenate(keys), np.concatenate(counts))


def symbols_of(key: int) -> list[int]:
    return [symbol for shift in (48, 32, 16, 0) if (symbol := key >> shift & 0xFFFF)]


def hexadecimal(key: int) -> str:
    """A pattern of bytes, written as one word."""
    return bytes(symbol - 1 for symbol in symbols_of(key)).hex()


def count_support(bags: Iterable[Bag]) -> Bag:
    """In how many bags each pattern is."""
    pending, size = [Bag(np.empty(0, np.uint64), np.empty(0, np.uint32))], 0
    for bag in bags:
        pending.append(Bag(bag.keys, np.ones(len(bag.keys), np.uint32)))
        if (size := size + len(bag.keys)) > max(_MERGE_AT, len(pending[0].keys)):
            pending, size = [_merged(pending)], 0
    return _merged(pending)
