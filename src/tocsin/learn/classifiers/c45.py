"""The C4.5 decision tree. scikit-learn's trees have neither the gain ratio nor its pruning."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from tocsin.learn.arrays import Floats, Matrix, dense, is_sparse
from tocsin.learn.classifiers.base import Classifier
from tocsin.learn.information import best_columns, bin_edges, entropy_of_counts

_BINS = 64
_WIDEST_SPARSE = 1000
_LEAF = -1


class C45Tree(Classifier):
    """Binary tests chosen by gain ratio among those with at least average gain, then pruned by a pessimistic estimate
    of each leaf's error (Quinlan 1993). A gap counts as lower than any value.
    """

    def __init__(self, confidence: float = 0.25, smallest_leaf: int = 2, random_state: int | None = 0) -> None:
        super().__init__(random_state)
        self.confidence = confidence
        self.smallest_leaf = smallest_leaf

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        columns = best_columns(rows, codes, _WIDEST_SPARSE) if is_sparse(rows) else np.arange(rows.shape[1])
        values = np.fmax(dense(rows[:, columns]), -np.inf)
        edges = [np.append(-np.inf, bin_edges(column, _BINS - 2)) for column in values.T]
        bins = np.stack([each.searchsorted(column) for each, column in zip(edges, values.T, strict=True)], axis=1)
        weights = np.ones(len(codes)) if weights is None else weights
        features, cuts, lefts, counts = [], [], [], []
        nodes = [np.arange(len(codes))]
        for members in nodes:
            counts.append(np.bincount(codes[members], weights[members], len(self.classes_)))
            test = self._best_test(bins[members], codes[members], weights[members])
            column, last_bin = test or (0, 0)
            features.append(columns[column])
            cuts.append(edges[column][last_bin])
            lefts.append(len(nodes) if test else _LEAF)
            if test:
                goes_left = bins[members, column] <= last_bin
                nodes.extend([members[goes_left], members[~goes_left]])
        self.features_, self.cuts_, self.lefts_, self.counts_ = map(np.array, (features, cuts, lefts, counts))
        self._prune()

    def _best_test(self, bins: NDArray[np.intp], codes: NDArray[np.intp], weights: Floats) -> tuple[int, int] | None:
        present, codes = np.unique(codes, return_inverse=True)
        varied = np.flatnonzero((bins != bins[0]).any(axis=0))
        if len(present) == 1 or not len(varied):
            return None
        bins, width, size = bins[:, varied], len(varied), int(bins.max()) + 1
        cells = (np.arange(width) * size + bins) * len(present) + codes[:, None]
        histogram = np.bincount(cells.ravel(), np.repeat(weights, width), width * size * len(present))
        left = histogram.reshape(width, size, -1).cumsum(axis=1)
        sides = np.stack([left, left[:, -1:] - left], axis=2)
        sizes = sides.sum(axis=3)
        gains = entropy_of_counts(left[0, -1]) - (sizes * entropy_of_counts(sides)).sum(axis=2) / weights.sum()
        gains[sizes.min(axis=2) < self.smallest_leaf * weights.min() - 1e-9] = 0
        last_bins = gains.argmax(axis=1)
        gain = gains[np.arange(width), last_bins]
        if gain.max() < 1e-9:
            return None
        ratio = gain / np.maximum(entropy_of_counts(sizes[np.arange(width), last_bins]), 1e-9)
        best = np.where(gain >= gain[gain > 0].mean() - 1e-9, ratio, 0).argmax()
        return int(varied[best]), int(last_bins[best])

    def _prune(self) -> None:
        sizes, right = self.counts_.sum(axis=1), self.counts_.max(axis=1)
        errors = sizes * betaincinv(sizes - right + 1, right, 1 - self.confidence)
        for node in np.flatnonzero(self.lefts_ != _LEAF)[::-1]:
            below = errors[self.lefts_[node]] + errors[self.lefts_[node] + 1]
            if errors[node] <= below:
                self.lefts_[node] = _LEAF
            else:
                errors[node] = below

    def _probabilities(self, rows: Matrix) -> Floats:
        values = dense(rows)
        node = np.zeros(len(values), np.intp)
        # No path is longer than the tree, which also bounds the loop for a forged model file.
        for _ in self.lefts_:
            if not len(moving := np.flatnonzero(self.lefts_[node] != _LEAF)):
                break
            at = node[moving]
            node[moving] = self.lefts_[at] + (values[moving, self.features_[at]] > self.cuts_[at])
        smoothed = self.counts_[node] + 1 / len(self.classes_)
        return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True))

    def describe(self, names: Sequence[str]) -> list[str]:
        """The tree as indented lines."""
        lines = []
        waiting = [(0, 0, "all rows")]
        while waiting:
            node, depth, test = waiting.pop()
            counts, left = self.counts_[node], self.lefts_[node]
            verdict = f": {self.classes_[counts.argmax()]} ({counts.max():g} of {counts.sum():g})"
            lines.append("  " * depth + test + (verdict if left == _LEAF else ""))
            if left != _LEAF:
                name, cut = names[self.features_[node]], self.cuts_[node]
                waiting += [(left + 1, depth + 1, f"{name} > {cut:g}"), (left, depth + 1, f"{name} <= {cut:g}")]
        return lines
