"""The Gaussian mixture model."""

import numpy as np

from tocsin.learn.anomaly.base import AnomalyDetector
from tocsin.learn.arrays import Floats, fixed_effort

_COMPONENTS = 12
_ROWS_PER_COMPONENT = 100
# Added to every variance: counts and flags are often exactly constant within a component.
_VARIANCE_FLOOR = 0.1


class Mixture(AnomalyDetector):
    """The negative log-likelihood under a mixture of axis-aligned Gaussians, fitted by expectation-maximisation."""

    def _fit(self, rows: Floats) -> None:
        from sklearn.mixture import GaussianMixture

        components = int(np.clip(len(rows) // _ROWS_PER_COMPONENT, 1, _COMPONENTS))
        mixture = GaussianMixture(
            components, covariance_type="diag", reg_covar=_VARIANCE_FLOOR, max_iter=20, random_state=self.random_state
        )
        with fixed_effort():
            mixture.fit(rows)
        self.means_, self.precisions_ = mixture.means_, mixture.precisions_
        self.log_scales_ = np.log(mixture.weights_) + np.log(self.precisions_ / (2 * np.pi)).sum(axis=1) / 2

    def _log_densities(self, rows: Floats) -> Floats:
        weighted = self.means_ * self.precisions_
        distances = np.square(rows) @ self.precisions_.T - 2 * rows @ weighted.T + (self.means_ * weighted).sum(axis=1)
        return np.asarray(self.log_scales_ - distances / 2)

    def _score(self, rows: Floats) -> Floats:
        densities = self._log_densities(rows)
        highest = densities.max(axis=1)
        return np.asarray(-highest - np.log(np.exp(densities - highest[:, None]).sum(axis=1)))

    def _amounts(self, rows: Floats) -> Floats:
        likeliest = self._log_densities(rows).argmax(axis=1)
        return np.asarray(np.square(rows - self.means_[likeliest]) * self.precisions_[likeliest])
