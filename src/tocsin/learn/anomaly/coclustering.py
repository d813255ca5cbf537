"""Co-clustering of rows and features."""

import numpy as np

from tocsin.learn.anomaly.base import ResidualDetector
from tocsin.learn.anomaly.kmeans import cluster
from tocsin.learn.arrays import Floats, nearest

_ROW_CLUSTERS = 32
_ROUNDS = 8


class CoClustering(ResidualDetector):
    """Rows and features are clustered in turn, so that each block of the table is close to its mean (Hartigan 1972).

    A row's score is its distance to the pattern of block means that fits it best.
    """

    def _fit(self, rows: Floats) -> None:
        row_cluster = cluster(rows, min(_ROW_CLUSTERS, len(rows) // 30), self.random_state).labels_
        feature_cluster = None
        for _ in range(_ROUNDS):
            _, row_cluster, sizes = np.unique(row_cluster, return_inverse=True, return_counts=True)
            means = _group_means(rows, row_cluster)
            profiles = means.T * np.sqrt(sizes)
            if feature_cluster is None:
                feature_cluster = cluster(profiles, len(profiles) // 2, self.random_state).labels_
            else:
                feature_cluster = nearest(profiles, _group_means(profiles, feature_cluster))
            feature_cluster = np.unique(feature_cluster, return_inverse=True)[1]
            self.patterns_: np.ndarray = _group_means(means.T, feature_cluster)[feature_cluster].T
            row_cluster = nearest(rows, self.patterns_)

    def _expected(self, rows: Floats) -> Floats:
        return np.asarray(self.patterns_[nearest(rows, self.patterns_)])


def _group_means(rows: Floats, group: np.typing.NDArray[np.intp]) -> Floats:
    members = np.eye(group.max() + 1)[group]
    return np.asarray(members.T @ rows / members.sum(axis=0)[:, None])
