"""The principal component classifier."""

import numpy as np

from tocsin.learn.anomaly.base import AnomalyDetector
from tocsin.learn.arrays import Floats

# Shyu et al.: the major components explain half of the variance, and the minor ones have eigenvalues under 0.2.
_MAJOR_VARIANCE = 0.5
_MINOR_EIGENVALUE = 0.2
_TRIMMED = 0.005
_EIGENVALUE_FLOOR = 1e-3


class PrincipalComponents(AnomalyDetector):
    """Major components catch extreme values, and minor ones broken correlations (Shyu et al. 2003).

    A row is anomalous if either sum is too large, so the score is the larger of the two, each relative to its own
    99th percentile in training.
    """

    def _fit(self, rows: Floats) -> None:
        self._decompose(rows)
        mahalanobis = self._components(rows).sum(axis=1)
        rows = rows[mahalanobis <= np.quantile(mahalanobis, 1 - _TRIMMED, method="higher")]
        eigenvalues = self._decompose(rows)
        major = eigenvalues.cumsum() - eigenvalues < _MAJOR_VARIANCE * eigenvalues.sum()
        parts = np.stack([major, eigenvalues < _MINOR_EIGENVALUE], axis=1)
        self.parts_ = parts / np.maximum(np.quantile(self._components(rows) @ parts, 0.99, axis=0), 1.0)

    def _decompose(self, rows: Floats) -> Floats:
        self.centre_ = rows.mean(axis=0)
        eigenvalues, vectors = np.linalg.eigh(np.atleast_2d(np.cov(rows, rowvar=False)))
        descending: Floats = np.maximum(eigenvalues[::-1], _EIGENVALUE_FLOOR)
        self.whitening_ = vectors[:, ::-1] / np.sqrt(descending)
        return descending

    def _components(self, rows: Floats) -> Floats:
        return np.asarray(np.square((rows - self.centre_) @ self.whitening_))

    def _score(self, rows: Floats) -> Floats:
        return np.asarray((self._components(rows) @ self.parts_).max(axis=1))
