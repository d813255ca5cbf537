"""Least squares with a Gaussian kernel (Rifkin, Yeo and Poggio 2003)."""

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.arrays import Floats, Matrix, as_matrix, dense, is_sparse, sample_rows, softmax, squared_distances
from tocsin.learn.classifiers.base import Classifier
from tocsin.learn.columns.scaling import LogScaler

_MOST_CENTRES = 4000
_ROWS_AT_ONCE = 2000
# Counts of thousands of patterns set the classes so far apart that a close fit is safe.
_PENALTY, _SPARSE_PENALTY = 0.3, 0.03
# Turns a lead of 1 into near certainty; thresholds and confidences are calibrated afterwards.
_SLOPE = 6.0


class KernelRidge(Classifier):
    """Exact up to 4,000 rows. Beyond that the kernel's centres are a sample, and every row still counts."""

    def __init__(self, penalty: float | None = None, random_state: int | None = 0) -> None:
        super().__init__(random_state)
        self.penalty = penalty

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        usual = _SPARSE_PENALTY if is_sparse(rows) else _PENALTY
        penalty = usual if self.penalty is None else self.penalty
        self.scaler_ = LogScaler().fit(rows)
        self.centres_ = self.scaler_.transform(sample_rows(rows, _MOST_CENTRES, self.random_state))
        distances = squared_distances(self.centres_, self.centres_)
        self.gamma_ = 1.5 / max(float(distances.mean()), 1e-9)
        gram, targets = np.exp(-self.gamma_ * distances), np.eye(len(self.classes_))[codes] - 1 / len(self.classes_)
        emphasis = np.ones(len(codes)) if weights is None else np.maximum(weights / weights.mean(), 1e-9)
        if len(codes) == len(gram):
            self.coefficients_ = np.linalg.solve(gram + np.diag(penalty / emphasis), targets)
            return
        left, right = penalty * gram + 1e-6 * np.eye(len(gram)), np.zeros((len(gram), targets.shape[1]))
        for start in range(0, len(codes), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            root = np.sqrt(emphasis[part, None])
            kernel = root * self._kernel(self.scaler_.transform(rows[part]))
            # A product with its own transpose takes half the time.
            left += kernel.T @ kernel
            right += kernel.T @ (root * targets[part])
        self.coefficients_ = np.linalg.solve(left, right)

    def _kernel(self, scaled: Matrix) -> Floats:
        return np.asarray(np.exp(-self.gamma_ * squared_distances(scaled, self.centres_)))

    def _probabilities(self, rows: Matrix) -> Floats:
        return softmax(_SLOPE * self._kernel(self.scaler_.transform(rows)) @ self.coefficients_)

    def contributions(self, X: Matrix, targets: NDArray[np.intp]) -> Floats:
        """Each feature's value times the slope along it of the output for the row's target class."""
        scaled = self.scaler_.transform(as_matrix(X, self.n_features_in_))
        pulls, rows = self._kernel(scaled) * self.coefficients_[:, targets].T, dense(scaled)
        return np.asarray(2 * self.gamma_ * rows * (pulls @ self.centres_ - pulls.sum(axis=1, keepdims=True) * rows))
