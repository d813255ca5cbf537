"""The self-organising map."""

import numpy as np

from tocsin.learn.anomaly.base import ResidualDetector
from tocsin.learn.arrays import Floats, nearest, squared_distances

_EPOCHS = 15


class SelfOrganisingMap(ResidualDetector):
    """Kohonen's batch map on a square grid; a row's score is its distance to the best-matching unit."""

    def _fit(self, rows: Floats) -> None:
        side = int(np.clip(np.sqrt(2 * np.sqrt(len(rows))), 2, 16))
        grid = np.indices((side, side)).reshape(2, -1).T.astype(np.float64)
        apart = squared_distances(grid, grid)
        units = rows[np.random.default_rng(self.random_state).choice(len(rows), len(grid))]
        for radius in np.geomspace(side / 2, 0.3, _EPOCHS):
            best = nearest(rows, units)
            sums = np.zeros_like(units)
            np.add.at(sums, best, rows)
            pull = np.exp(-apart / (2 * radius**2)) + 1e-30
            units = pull @ sums / (pull @ np.bincount(best, minlength=len(grid)))[:, None]
        self.units_ = units

    def _expected(self, rows: Floats) -> Floats:
        return np.asarray(self.units_[nearest(rows, self.units_)])
