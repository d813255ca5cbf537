"""One-class support vector machines."""

import numpy as np
from sklearn import svm

from tocsin.learn.anomaly.base import AnomalyDetector
from tocsin.learn.arrays import Floats, squared_distances

_OUTSIDE_MARGIN = 0.05
_REWEIGHTINGS = 2


class OneClassSVM(AnomalyDetector):
    """A boundary around the normal rows, with a Gaussian kernel (Schölkopf et al. 2001)."""

    training_rows = 5000

    def _fit(self, rows: Floats, weights: Floats | None = None) -> None:
        self.gamma_ = 1 / max(float(rows.var(axis=0).sum()), 1.0)
        machine = svm.OneClassSVM(nu=_OUTSIDE_MARGIN, gamma=self.gamma_).fit(rows, sample_weight=weights)
        self.support_ = machine.support_vectors_
        self.log_weights_ = np.log(machine.dual_coef_[0] / machine.dual_coef_.sum())

    def _score(self, rows: Floats) -> Floats:
        # The kernel sum itself rounds to zero far from the support, where rows must still be ranked.
        terms = self.log_weights_ - self.gamma_ * squared_distances(rows, self.support_)
        return np.asarray(-np.logaddexp.reduce(terms, axis=1))


class RobustSVM(OneClassSVM):
    """As in Hu, Liao and Vemuri (2003), a training row far from its class's centre in kernel space gets more slack,
    so that attacks hidden in the training data do not become support vectors.
    """

    def _fit(self, rows: Floats, weights: Floats | None = None) -> None:
        gamma = 1 / max(float(rows.var(axis=0).sum()), 1.0)
        kernel = np.exp(-gamma * squared_distances(rows, rows))
        weights = np.ones(len(rows))
        for _ in range(_REWEIGHTINGS):
            closeness = kernel @ weights / weights.sum()
            weights = np.minimum(closeness / np.quantile(closeness, 0.25), 1) ** 4
        kept = weights > 0.01
        super()._fit(rows[kept], weights[kept])
