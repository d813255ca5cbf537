"""Detectors that watch how features vary together."""

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.anomaly.base import AnomalyDetector
from tocsin.learn.arrays import Floats
from tocsin.learn.information import bin_edges, entropy_of_counts

_BINS = 12
_PARTNERS = 2
_VARIANCE_FLOOR = 0.01


class TriangleAreaMap(AnomalyDetector):
    """Each pair of features spans a triangle of area |x·y| / 2 (Tan et al. 2014).

    The score is the Mahalanobis distance of a row's map of areas from the normal map. The covariance between areas
    is taken as diagonal: in full it has the fourth power of the number of features as its size.
    """

    def _fit(self, rows: Floats) -> None:
        self.origin_ = rows.min(axis=0) - 1  # The paper's features are counts, which lie on one side of the origin.
        sizes = np.abs(rows - self.origin_)
        mean = sizes.T @ sizes / (2 * len(rows))
        variance = np.square(sizes).T @ np.square(sizes) / (4 * len(rows)) - np.square(mean)
        self.mean_ = mean
        self.precision_ = 1 / (np.maximum(variance, 0) + _VARIANCE_FLOOR)
        if rows.shape[1] > 1:
            np.fill_diagonal(self.precision_, 0)

    def _amounts(self, rows: Floats) -> Floats:
        # The square is expanded, so that no row's map is ever built.
        sizes = np.abs(rows - self.origin_)
        squares, weighted = np.square(sizes), self.precision_ * self.mean_
        constant = (weighted * self.mean_).sum(axis=0)
        return np.asarray(squares * (squares @ self.precision_) / 4 - sizes * (sizes @ weighted) + constant)

    def _score(self, rows: Floats) -> Floats:
        return np.asarray(np.sqrt(np.maximum(self._amounts(rows).sum(axis=1), 0) / 2))


class NonlinearCorrelation(AnomalyDetector):
    """Pairs features by the nonlinear correlation coefficient, the mutual information of their ranks in equal bins
    (Ambusaidi et al. 2014).

    The paper correlates a record with the normal profile. So that each feature gets a share, this adapts it: the
    score is how improbable each feature's bin is, given the bins of the features most correlated with it.
    """

    training_rows = 20_000

    def _fit(self, rows: Floats) -> None:
        count = int(np.clip(np.sqrt(len(rows) / 20), 3, _BINS))
        self.edges_ = [
            np.union1d(bin_edges(column, count), [column.min() - 0.5, column.max() + 0.5]) for column in rows.T
        ]
        bins, size = self._bins(rows), count + 3
        width = rows.shape[1]
        tables, partners = [], []
        for column in range(width):
            cells = (np.arange(width) * size + bins) * size + bins[:, [column]]
            joint = np.bincount(cells.ravel(), minlength=width * size * size).reshape(width, size, size)
            correlation = entropy_of_counts(joint.sum(axis=2)) - entropy_of_counts(joint.reshape(width, -1))
            correlation[column] = -np.inf
            closest = np.argsort(-correlation, kind="stable")[: max(min(_PARTNERS, width - 1), 1)]
            smoothed = joint[closest] + 0.1
            tables.append(-np.log(smoothed / smoothed.sum(axis=2, keepdims=True)))
            partners.append(closest)
        self.partners_ = np.array(partners)
        surprise = np.array(tables)
        self.surprise_ = surprise - surprise.min(axis=3, keepdims=True)
        # A bin that training never filled has a flat table, and so would otherwise surprise nobody.
        self.unseen_ = np.log(len(rows)) * np.array([np.bincount(column, minlength=size) == 0 for column in bins.T])

    def _bins(self, rows: Floats) -> NDArray[np.intp]:
        return np.stack([edges.searchsorted(column) for edges, column in zip(self.edges_, rows.T, strict=True)], axis=1)

    def _amounts(self, rows: Floats) -> Floats:
        bins = self._bins(rows)
        column, slot = np.indices(self.partners_.shape)
        given_partners = self.surprise_[column, slot, bins[:, self.partners_], bins[:, :, None]].mean(axis=2)
        return np.asarray(given_partners + self.unseen_[np.arange(rows.shape[1]), bins])

    def _score(self, rows: Floats) -> Floats:
        return np.asarray(self._amounts(rows).sum(axis=1))
