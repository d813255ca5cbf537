"""scikit-learn's classifiers, each with the scaling that it needs."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC

from tocsin.learn.arrays import Floats, Matrix, fixed_effort, is_sparse, softmax
from tocsin.learn.classifiers.base import Classifier, bounded
from tocsin.learn.columns.scaling import LogScaler

# Above this, the quadratic cost of a kernel is not worth waiting for.
_ROWS_FOR_KERNEL = 30_000
# Turns an SVM's margin of 1 into a probability of about 0.9; thresholds are calibrated afterwards.
_MARGIN_SLOPE = 2.0


class RandomForest(Classifier):
    """Breiman's random forest."""

    def __init__(self, trees: int = 100, random_state: int | None = 0) -> None:
        super().__init__(random_state)
        self.trees = trees

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        self.forest_ = RandomForestClassifier(self.trees, random_state=self.random_state)
        self.feature_importances_ = self.forest_.fit(bounded(rows), codes, weights).feature_importances_

    def _probabilities(self, rows: Matrix) -> Floats:
        return np.asarray(self.forest_.predict_proba(bounded(rows)))


class _Scaled(Classifier):
    """A library's estimator behind the common scaler."""

    def _new_estimator(self, rows: Matrix) -> Any:
        raise NotImplementedError

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        self.scaler_ = LogScaler().fit(rows)
        with fixed_effort():
            self.estimator_ = self._new_estimator(rows).fit(self._scale(rows), codes, sample_weight=weights)

    def _scale(self, rows: Matrix) -> Matrix:
        return self.scaler_.transform(rows)

    def _probabilities(self, rows: Matrix) -> Floats:
        return np.asarray(self.estimator_.predict_proba(self._scale(rows)))


class Logistic(_Scaled):
    """Logistic regression with an L2 penalty."""

    def _new_estimator(self, rows: Matrix) -> Any:
        return LogisticRegression(C=30 if is_sparse(rows) else 1, max_iter=300)


class NaiveBayes(_Scaled):
    """Gaussian naive Bayes, or multinomial for sparse n-grams."""

    def _new_estimator(self, rows: Matrix) -> Any:
        return MultinomialNB(alpha=0.01) if is_sparse(rows) else GaussianNB(var_smoothing=0.01)

    def _scale(self, rows: Matrix) -> Matrix:
        scaled = super()._scale(rows)
        return abs(scaled) if is_sparse(scaled) else scaled


class SmallNetwork(_Scaled):
    """A perceptron with one hidden layer."""

    updates: ClassVar[int] = 4000

    def _new_estimator(self, rows: Matrix) -> Any:
        batch = min(64 if rows.shape[0] < 5000 else 256, rows.shape[0])
        epochs = int(np.clip(self.updates * batch // rows.shape[0], 5, 15 if is_sparse(rows) else 150))
        return MLPClassifier(
            (64,),
            alpha=1e-3,
            batch_size=batch,
            learning_rate_init=3e-3,
            max_iter=epochs,
            random_state=self.random_state,
        )

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        super()._fit(rows, codes, weights)
        del self.estimator_._optimizer, self.estimator_._random_state  # Only needed to go on training.


class SupportVectorMachine(_Scaled):
    """A Gaussian kernel, or a linear one for sparse n-grams and very many rows."""

    def _new_estimator(self, rows: Matrix) -> Any:
        if is_sparse(rows) or rows.shape[0] > _ROWS_FOR_KERNEL:
            return LinearSVC(random_state=self.random_state)
        return SVC(C=10)

    def _probabilities(self, rows: Matrix) -> Floats:
        margins = self.estimator_.decision_function(self._scale(rows))
        if margins.ndim == 1:
            margins = np.stack([np.zeros_like(margins), margins], axis=1)
        return softmax(_MARGIN_SLOPE * margins)


class NearestNeighbours(Classifier):
    """The nearest training rows vote, the nearer ones with more weight."""

    def __init__(self, neighbours: int = 5, random_state: int | None = 0) -> None:
        super().__init__(random_state)
        self.neighbours = neighbours

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        self.scaler_ = LogScaler().fit(rows)
        self.index_ = NearestNeighbors(n_neighbors=min(self.neighbours, len(codes)), algorithm="brute")
        self.index_.fit(self.scaler_.transform(rows))
        self.votes_ = np.eye(len(self.classes_))[codes] * (1 if weights is None else weights[:, None])

    def _probabilities(self, rows: Matrix) -> Floats:
        distances, closest = self.index_.kneighbors(self.scaler_.transform(rows))
        votes = (self.votes_[closest] / (np.square(distances)[:, :, None] + 0.01)).sum(axis=1)
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))
