"""Fixed-width clustering that follows drift."""

from typing import Self

import numpy as np

from tocsin.learn.anomaly.base import ResidualDetector
from tocsin.learn.arrays import Floats, Matrix, nearest, sample_rows, squared_distances

_MOST_CLUSTERS = 512
_WIDTH_QUANTILE = 0.05
_ROWS_PER_HALF_LIFE = 20_000
# The largest clusters that together hold this share of the rows are normal.
_NORMAL_SHARE = 0.98


class FixedWidthClustering(ResidualDetector):
    """One pass of fixed-width clustering under feature weights (Oldmeadow, Ravinutala and Leckie 2004).

    The score is the weighted distance to the nearest large cluster. `partial_fit` follows drift: centroids move to
    new rows, new clusters grow and idle ones fade. Scoring never changes the model.
    """

    training_rows = 20_000

    def __init__(
        self, feature_weights: Floats | None = None, false_alarms: float = 0.01, random_state: int | None = 0
    ) -> None:
        super().__init__(false_alarms, random_state)
        self.feature_weights = feature_weights

    def partial_fit(self, X: Matrix, y: object = None) -> Self:
        """Learn from later rows, in their order."""
        if not hasattr(self, "centres_"):
            return self.fit(X)
        self._absorb(self._scale(self._checked(X)) * self.weights_)
        return self

    def _fit(self, rows: Floats) -> None:
        given = np.ones(self.n_features_in_) if self.feature_weights is None else np.asarray(self.feature_weights)
        self.weights_ = np.sqrt(given if self.columns_ is None else given[self.columns_])
        rows = rows * self.weights_
        sample = sample_rows(rows, 500, self.random_state)
        distances = squared_distances(sample, sample)
        apart = distances[distances > 1e-9]
        self.squared_width_ = float(np.quantile(apart, _WIDTH_QUANTILE)) if apart.size else 1.0
        self.centres_, self.sizes_ = rows[:1].copy(), np.zeros(1)
        self._absorb(rows)

    def _absorb(self, rows: Floats) -> None:
        for row in rows:
            self.sizes_ *= 0.5 ** (1 / _ROWS_PER_HALF_LIFE)
            offsets = row - self.centres_
            distances = np.einsum("ij,ij->i", offsets, offsets)
            if distances[closest := distances.argmin()] <= self.squared_width_:
                self.sizes_[closest] += 1
                self.centres_[closest] += offsets[closest] / self.sizes_[closest]
            elif len(self.sizes_) < _MOST_CLUSTERS:
                self.centres_, self.sizes_ = np.vstack([self.centres_, row]), np.append(self.sizes_, 1)
            else:
                faded = self.sizes_.argmin()
                self.centres_[faded], self.sizes_[faded] = row, 1
        order = np.argsort(-self.sizes_, kind="stable")
        before = self.sizes_[order].cumsum() - self.sizes_[order]
        self.normal_centres_ = self.centres_[order[before < _NORMAL_SHARE * self.sizes_.sum()]]

    def _amounts(self, rows: Floats) -> Floats:
        return super()._amounts(rows * self.weights_)

    def _expected(self, rows: Floats) -> Floats:
        return np.asarray(self.normal_centres_[nearest(rows, self.normal_centres_)])
