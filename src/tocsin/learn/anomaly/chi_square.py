"""The chi-square distance from the normal profile."""

import numpy as np

from tocsin.learn.anomaly.base import AnomalyDetector
from tocsin.learn.arrays import Floats


class ChiSquare(AnomalyDetector):
    """The sum of (observed - expected)² / expected over the features (Ye and Chen 2001).

    The statistic wants frequencies, so each feature is first moved to run from 0 to 1 in training.
    """

    def _fit(self, rows: Floats) -> None:
        self.low_ = rows.min(axis=0)
        self.range_ = np.maximum(np.ptp(rows, axis=0), 1.0)
        self.expected_ = ((rows - self.low_) / self.range_).mean(axis=0) + 1 / len(rows)

    def _amounts(self, rows: Floats) -> Floats:
        return np.asarray(np.square((rows - self.low_) / self.range_ - self.expected_) / self.expected_)

    def _score(self, rows: Floats) -> Floats:
        return np.asarray(self._amounts(rows).sum(axis=1))
