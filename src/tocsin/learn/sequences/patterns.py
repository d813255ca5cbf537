"""Frequent sequential patterns, weighted by TF-IDF (Liangboonprakong and Sornil 2013)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tocsin.learn.estimator import Estimator
from tocsin.learn.sequences.bags import LONGEST, Bag, commonest, count_patterns, count_support, hexadecimal, symbols_of

_MOST_SYMBOLS = 0xFFFF


class PatternMiner(Estimator):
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
        keys, support = count_support(bags)
        frequent = support >= max(self.min_support * len(bags), 2)
        # Something must be left to learn from, even where no two sequences share anything.
        frequent = frequent if frequent.any() else ~frequent
        self.keys_, support = commonest(keys[frequent], support[frequent], self.max_patterns)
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
