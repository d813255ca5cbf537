"""The interface of every classifier."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tocsin.learn.arrays import Floats, Matrix, as_matrix, dense, in_batches, is_sparse
from tocsin.learn.estimator import Estimator

# Tree libraries work in single precision and refuse infinities.
_LARGEST = 1e30


class Classifier(Estimator):
    """Takes dense or sparse rows in any scale and with gaps, and any number of classes.

    A method implements `_fit` and `_probabilities`; it sees the classes as numbers from 0.
    """

    reads_in_batches: ClassVar[bool] = False
    """True if `_fit` can do with rows that stay on disk."""

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: Floats | None = None) -> Self:
        """Learn from labelled rows."""
        matrix = as_matrix(X) if self.reads_in_batches or is_sparse(X) else np.asarray(as_matrix(X))
        self.n_features_in_ = matrix.shape[1]
        self.classes_, codes = np.unique(np.asarray(y), return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("a classifier needs rows of at least two classes")
        self._fit(matrix, codes, sample_weight)
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        """One column for each of `classes_`."""
        self._require_fit()
        return in_batches(self._probabilities, as_matrix(X, self.n_features_in_)).astype(np.float64)

    def predict(self, X: Matrix) -> NDArray[Any]:
        """The likeliest class."""
        probabilities = self.predict_proba(X)
        return np.asarray(self.classes_[probabilities.argmax(axis=1)])

    def score(self, X: Matrix, y: ArrayLike, sample_weight: Floats | None = None) -> float:
        """The accuracy."""
        return float(np.average(self.predict(X) == np.asarray(y), weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags, tags.target_tags.required = "classifier", ClassifierTags(), True
        return tags

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        raise NotImplementedError

    def _probabilities(self, rows: Matrix) -> Floats:
        raise NotImplementedError


def bounded(matrix: Matrix) -> Matrix:
    """Infinities become large numbers. Gaps stay, except in a sparse matrix, where they become zeros."""
    if not is_sparse(matrix):
        return np.clip(dense(matrix), -_LARGEST, _LARGEST)
    copy = matrix.astype(np.float64)
    copy.data = np.clip(np.nan_to_num(copy.data), -_LARGEST, _LARGEST)
    return copy
