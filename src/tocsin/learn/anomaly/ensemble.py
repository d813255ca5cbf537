"""The default anomaly detector."""

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.anomaly.mixture import Mixture
from tocsin.learn.arrays import Floats, fixed_effort, in_batches, squared_distances
from tocsin.learn.columns.scaling import RankScaler

_PROTOTYPES = 768
_ROWS_PER_PROTOTYPE = 4
# A prototype's variances start from those of all prototypes, with the weight of this many rows.
_PRIOR_ROWS = 3
_VARIANCE_FLOOR = 0.01
_CANDIDATES, _NEIGHBOURS = 16, 2
_VIEW_WEIGHTS = (1, 1, 2)


class Ensemble(Mixture):
    """Three views of normal rows, added after each is put on the scale of its own training scores.

    The first is the distance to the nearest of several hundred prototypes, on a rank scale and in units of that
    prototype's own spread. The second is the mixture model, which knows that some regions are rare, and holds up better
    when normal traffic shifts. The third is the mean L1 distance to the two nearest training rows among those around
    that prototype, which finds what a nearest-neighbour search finds at a fixed cost per row.
    """

    training_rows = 30_000
    # Models that version 0.2.0 stored have only the first two views.
    candidates_: NDArray[np.intp] | None = None

    def _fit(self, rows: Floats) -> None:
        from sklearn.cluster import KMeans

        super()._fit(rows)
        self.ranks_ = RankScaler().fit(rows)
        ranked = self.ranks_.transform(rows)
        distinct = np.unique(ranked, axis=0)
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
        most = min(_CANDIDATES, len(rows))
        around = np.argpartition(squared_distances(self.prototypes_, ranked), most - 1, axis=1)[:, :most]
        kept, places = np.unique(around, return_inverse=True)
        self.neighbours_, self.candidates_ = rows[kept].astype(np.float32), places.reshape(around.shape)
        low, high = np.quantile(in_batches(self._views, rows), [0.5, 0.95], axis=0)
        self.view_weights_ = _VIEW_WEIGHTS / np.maximum(high - low, 0.1)

    def _views(self, rows: Floats) -> Floats:
        offsets, closest = self._local(rows)
        views = [np.log1p(np.maximum(each, 0)) for each in (offsets.sum(axis=1), super()._score(rows) - self.lowest_)]
        if self.candidates_ is not None:
            views.append(self._to_neighbours(rows.astype(np.float32, order="C"), self.candidates_[closest]))
        return np.stack(views, axis=1)

    def _local(self, rows: Floats) -> tuple[Floats, NDArray[np.intp]]:
        """Each feature's part of the distance to the closest prototype, and which one that is."""
        rows = self.ranks_.transform(rows)
        # Single precision only picks the prototype; the distance to it is exact.
        padded = np.ones((len(rows), rows.shape[1] + 1), np.float32)
        padded[:, :-1] = rows
        closest = (padded @ self.search_).argmin(axis=1)
        offsets = self.prototypes_[closest] - rows
        offsets *= offsets
        offsets *= self.local_precisions_[closest]
        return offsets, closest

    def _to_neighbours(self, rows: NDArray[np.float32], candidates: NDArray[np.intp]) -> Floats:
        distances = np.empty(candidates.shape)
        for at, numbers in enumerate(candidates.T):
            offsets = self.neighbours_.take(numbers, axis=0)
            offsets -= rows
            distances[:, at] = np.einsum("ij->i", np.abs(offsets, out=offsets))
        distances.sort(axis=1)
        count = min(_NEIGHBOURS, candidates.shape[-1] - 1)
        # One exact copy does not count, so that training rows score as new ones do and can set a threshold.
        nearest = np.where(distances[:, :1] > 0, distances[:, :count], distances[:, 1 : count + 1])
        return np.asarray(nearest.mean(axis=1))

    def _score(self, rows: Floats) -> Floats:
        return np.asarray(self._views(rows) @ self.view_weights_)

    def _amounts(self, rows: Floats) -> Floats:
        return self._local(rows)[0]
