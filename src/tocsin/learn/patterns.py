"""Frequent sequential patterns: runs of one to four symbols, weighted by TF-IDF (Liangboonprakong and Sornil 2013).

A pattern is one integer, 16 bits a symbol, so that a single sort counts every length and the pattern can be read back.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from tocsin.kernels import kernel

LONGEST = 4
KEPT_PER_LENGTH = 8192
_PIECE = 1 << 21
_MOST_SYMBOLS = 0xFFFF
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


def _commonest(keys: Keys, counts: NDArray[Any], limit: int) -> Bag:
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
    so_far: list[list[Bag]] = [[] for _ in range(longest)]
    for start in range(0, max(len(symbols), 1), _PIECE):
        windows = _windows(symbols[start:], offset, min(_PIECE, len(symbols) - start))
        windows.sort()
        for length, bags in enumerate(so_far, 1):
            bags[:] = [_commonest(*_merged([*bags, _commonest(*_count_prefixes(windows, length), room)]), room)]
    keys, counts = zip(*(_commonest(*bags[0], limit) for bags in so_far), strict=True)
    return Bag(np.concatenate(keys), np.concatenate(counts))


def symbols_of(key: int) -> list[int]:
    return [symbol for shift in (48, 32, 16, 0) if (symbol := key >> shift & 0xFFFF)]


def hexadecimal(key: int) -> str:
    """A pattern of bytes, written as one word."""
    return bytes(symbol - 1 for symbol in symbols_of(key)).hex()


class PatternMiner(TransformerMixin, BaseEstimator):
    """Turns bags of byte patterns, or texts of space-separated tokens, into TF-IDF rows of their frequent patterns.

    `min_support` is the share of sequences that must contain a pattern; two sequences are always needed.

    >>> PatternMiner().fit(["open read close", "open read exit"]).get_feature_names_out().tolist()
    ['open', 'read', 'open read']
    """

    def __init__(
        self, longest: int = LONGEST, min_support: float = 0.002, max_patterns: int = 30_000, idf: bool = True
    ) -> None:
        self.longest = longest
        self.min_support = min_support
        self.max_patterns = max_patterns
        self.idf = idf

    def fit(self, sequences: Sequence[str | Bag], y: object = None) -> Self:
        self.fit_transform(sequences)
        return self

    def fit_transform(self, sequences: Sequence[str | Bag], y: object = None) -> Any:
        """Find the frequent patterns and their weights, and give the rows."""
        tokens = Counter(chain.from_iterable(set(text.split()) for text in sequences if isinstance(text, str)))
        self.tokens_ = sorted(sorted(tokens, key=lambda token: (-tokens[token], token))[:_MOST_SYMBOLS])
        bags = self._bags(sequences)
        keys, support = _support(bags)
        frequent = support >= max(self.min_support * len(bags), 2)
        # Something must be left to learn from, even where no two sequences share anything.
        frequent = frequent if frequent.any() else ~frequent
        self.keys_, support = _commonest(keys[frequent], support[frequent], self.max_patterns)
        self.weights_ = 1 + self.idf * np.log((1 + len(bags)) / (1 + support))
        return self._rows(bags)

    def transform(self, sequences: Sequence[str | Bag]) -> Any:
        """A sparse matrix with rows of unit length."""
        return self._rows(self._bags(sequences))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array([self._words(key) if self.tokens_ else hexadecimal(key) for key in self.keys_.tolist()], object)

    def _words(self, key: int) -> str:
        return " ".join(self.tokens_[symbol - 1] for symbol in symbols_of(key))

    def _bags(self, sequences: Iterable[str | Bag]) -> list[Bag]:
        codes = {token: code for code, token in enumerate(self.tokens_, 1)}
        return [
            count_patterns(np.fromiter(map(codes.get, each.split(), repeat(0)), np.uint16), self.longest)
            if isinstance(each, str)
            else each
            for each in sequences
        ]

    def _rows(self, bags: Sequence[Bag]) -> Any:
        columns, values = [np.empty(0, np.int32)], [np.empty(0)]
        for keys, counts in bags:
            position = np.searchsorted(self.keys_, keys).astype(np.int32)
            known = position < len(self.keys_)
            known[known] = self.keys_[position[known]] == keys[known]
            weighted = (1 + np.log(counts[known])) * self.weights_[position[known]]
            columns.append(position[known])
            values.append(weighted / max(float(np.linalg.norm(weighted)), 1e-12))
        content = (np.concatenate(values), np.concatenate(columns), np.cumsum(list(map(len, columns))))
        return sparse.csr_matrix(content, shape=(len(bags), len(self.keys_)))


def _support(bags: Iterable[Bag]) -> Bag:
    """In how many bags each pattern is."""
    pending, size = [Bag(np.empty(0, np.uint64), np.empty(0, np.uint32))], 0
    for bag in bags:
        pending.append(Bag(bag.keys, np.ones(len(bag.keys), np.uint32)))
        if (size := size + len(bag.keys)) > max(_MERGE_AT, len(pending[0].keys)):
            pending, size = [_merged(pending)], 0
    return _merged(pending)
