"""Detectors built on k-means clusters."""

import numpy as np
from sklearn.cluster import KMeans

from tocsin.learn.anomaly.base import ResidualDetector
from tocsin.learn.arrays import Floats, fixed_effort, nearest

_CLUSTERS = 32
_ROWS_PER_CLUSTER = 30
# A cluster with less than this share of the mean cluster's rows is taken for attacks.
_SMALL = 0.1
# So is one this many times tighter than the median cluster, unless such clusters are most of the data.
_COMPACT = 50


def cluster(rows: Floats, clusters: int, seed: int | None) -> KMeans:
    """k-means with a bounded effort."""
    with fixed_effort():
        return KMeans(max(clusters, 1), n_init=1, max_iter=30, random_state=seed).fit(rows)


class KMeansDistance(ResidualDetector):
    """The distance to the nearest centroid of normal rows (Münz, Li and Carle 2007)."""

    def _fit(self, rows: Floats) -> None:
        clusters = min(_CLUSTERS, len(rows) // _ROWS_PER_CLUSTER)
        self.centres_ = cluster(rows, clusters, self.random_state).cluster_centers_

    def _expected(self, rows: Floats) -> Floats:
        return np.asarray(self.centres_[nearest(rows, self.centres_)])


class ClusterLabelling(KMeansDistance):
    """For contaminated data: small clusters are rare attacks, and very compact ones are massive attacks, whose rows
    are nearly identical (Petrović et al. 2006). The score is the distance to the nearest of the other centroids.
    """

    def _fit(self, rows: Floats) -> None:
        super()._fit(rows)
        member = nearest(rows, self.centres_)
        sizes = np.bincount(member, minlength=len(self.centres_))
        radii = np.sqrt(np.bincount(member, self._score(rows), len(sizes)) / np.maximum(sizes, 1))
        compact = radii * _COMPACT < np.median(radii)
        attacks = (sizes < _SMALL * sizes.mean()) | (compact & (sizes[compact].sum() < len(rows) / 2))
        self.centres_ = self.centres_[~attacks]
