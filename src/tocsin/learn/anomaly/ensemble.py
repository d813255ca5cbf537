"""The default anomaly detector."""

from __future__ import annotations

import numpy as np
from sklearn.cluster import KMeans

from tocsin.learn.anomaly.mixture import Mixture
from tocsin.learn.arrays import Floats, fixed_effort, in_batches
from tocsin.learn.columns.scaling import RankScaler

_PROTOTYPES = 768
_ROWS_PER_PROTOTYPE = 4
# A prototype's variances start from those of all prototypes, with the weight of this many rows.
_PRIOR_ROWS = 3
_VARIANCE_FLOOR = 0.01


class Ensemble(Mixture):
    """Two views of normal rows, added after each is put on the scale of its own training scores.

    The fine view is the distance to the nearest of several hundred prototypes, on a rank scale and in units of that
    prototype's own spread. It finds what a nearest-neighbour search finds, at a fixed cost per row. The coarse view
    is the mixture model, which knows that some regions are rare, and holds up better when normal traffic shifts.
    """

    training_rows = 30_000

    def _fit(self, rows: Floats) -> None:
        super()._fit(rows)
        self.ranks_ = RankScaler().fit(rows)
        distinct = np.unique(self.ranks_.transform(rows), axis=0)
        count = int(np.clip(len(distinct) // _ROWS_PER_PROTOTYPE, 1, _PROTOTYPES))
        with fixed_effort():
            clusters = KMeans(count, init="random", n_init=1, max_iter=8, random_state=self.random_state).fit(distinct)
        self.prototypes_ = clusters.cluster_centers_
        self.search_ = np.vstack([-2 * self.prototypes_.T, np.square(self.prototypes_).sum(axis=1)]).astype(np.float32)
        squares = np.square(distinct - self.prototypes_[clusters.labels_])
        sums = np.tile(_PRIOR_ROWS * (squares.mean(axis=0) + _VARIANCE_FLOOR), (count, 1))
        np.add.at(sums, clusters.labels_, squares)
        self.local_precisions_ = (np.bincount(clusters.labels_, minlength=count)[:, None] + _PRIOR_ROWS) / sums
        self.lowest_ = float(-self.log_scales_.max() - np.log(len(self.log_scales_)))
        low, high = np.quantile(in_batches(self._views, rows), [0.5, 0.95], axis=0)
        self.view_weights_ = 1 / np.maximum(high - low, 0.1)

    def _views(self, rows: Floats) -> Floats:
        distances = np.stack([self._local(rows).sum(axis=1), super()._score(rows) - self.lowest_], axis=1)
        return np.log1p(np.maximum(distances, 0))

    def _local(self, rows: Floats) -> Floats:
        rows = self.ranks_.transform(rows)
        # Single precision only picks the prototype; the distance to it is exact.
        padded = np.ones((len(rows), rows.shape[1] + 1), np.float32)
        padded[:, :-1] = rows
        closest = (padded @ self.search_).argmin(axis=1)
        offsets = self.prototypes_[closest] - rows
        offsets *= offsets
        offsets *= self.local_precisions_[closest]
        return np.asarray(offsets)

    def _score(self, rows: Floats) -> Floats:
        return np.asarray(self._views(rows) @ self.view_weights_)

    def _amounts(self, rows: Floats) -> Floats:
        return self._local(rows)
