"""Nearest-neighbour distance."""

import numpy as np

from tocsin.learn.anomaly.base import AnomalyDetector
from tocsin.learn.arrays import Floats, squared_distances

_NEIGHBOURS = 5


class NeighbourDistance(AnomalyDetector):
    """The mean squared distance to the five nearest normal rows (after Eskin et al. 2002)."""

    training_rows = 20_000

    def _fit(self, rows: Floats) -> None:
        self.rows_ = rows

    def _amounts(self, rows: Floats) -> Floats:
        count = min(_NEIGHBOURS, len(self.rows_))
        closest = np.argpartition(squared_distances(rows, self.rows_), count - 1, axis=1)[:, :count]
        return np.asarray(np.square(rows[:, None] - self.rows_[closest]).mean(axis=1))

    def _score(self, rows: Floats) -> Floats:
        return np.asarray(self._amounts(rows).sum(axis=1))
