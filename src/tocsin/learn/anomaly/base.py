"""The interface of every anomaly detector."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.arrays import Floats, Matrix, as_matrix, dense, in_batches, is_sparse, sample_rows, to_shares
from tocsin.learn.columns.scaling import LogScaler
from tocsin.learn.estimator import Estimator
from tocsin.models.calibration import Calibration

_WIDEST_SPARSE = 512
_ROWS_FOR_THRESHOLD = 5000


class AnomalyDetector(Estimator):
    """Fitted on normal or lightly contaminated rows, in any scale and with gaps.

    `predict` gives -1 for the share `false_alarms` of the training rows and anything that scores higher. `tocsin
    train` does not use that cut: it calibrates its own on rows that the detector never saw.

    A method implements `_fit` and `_score` on scaled rows, and `_amounts` if it can split its score exactly.
    """

    training_rows: ClassVar[int] = 50_000
    """Larger inputs are sampled down to this."""

    def __init__(self, false_alarms: float = 0.01, random_state: int | None = 0) -> None:
        self.false_alarms = false_alarms
        self.random_state = random_state

    def fit(self, X: Matrix, y: object = None) -> Self:
        """Learn what is normal."""
        matrix = sample_rows(as_matrix(X), self.training_rows, self.random_state)
        if matrix.shape[0] < 2:
            raise ValueError("at least two normal rows are needed")
        self.n_features_in_ = matrix.shape[1]
        self.columns_ = None
        if is_sparse(matrix) and matrix.shape[1] > _WIDEST_SPARSE:
            in_use = np.asarray((matrix != 0).sum(axis=0)).ravel()
            self.columns_ = np.sort(np.argsort(-in_use, kind="stable")[:_WIDEST_SPARSE])
        self.scaler_ = LogScaler().fit(self._narrow(matrix))
        scaled = self._scale(matrix)
        self.typical_ = np.median(scaled, axis=0)
        self._fit(scaled)
        scores = in_batches(self._score, sample_rows(scaled, _ROWS_FOR_THRESHOLD, self.random_state))
        self.threshold_ = Calibration.fit(scores).threshold(self.false_alarms)
        self.median_score_, high = map(float, np.quantile(scores, [0.5, 0.95]))
        self.score_spread_ = max(high - self.median_score_, float(scores.std()) / 10) or 1.0
        return self

    def anomaly_score(self, X: Matrix) -> Floats:
        """Higher is more unusual. A row's score does not depend on the other rows."""
        return in_batches(lambda batch: self._score(self._scale(batch)), self._checked(X))

    def standard_score(self, X: Matrix) -> Floats:
        """The score on a scale common to all methods: 0 for the median normal row, 1 for the 95th percentile."""
        return np.asarray((self.anomaly_score(X) - self.median_score_) / self.score_spread_)

    def shares(self, X: Matrix) -> Floats:
        """Each feature's share of each row's score; a row's shares sum to 1."""
        matrix = self._checked(X)
        shares = in_batches(lambda batch: to_shares(self._amounts(self._scale(batch))), matrix)
        if self.columns_ is None:
            return shares
        widened = np.zeros(matrix.shape)
        widened[:, self.columns_] = shares
        return widened

    def score_samples(self, X: Matrix) -> Floats:
        """Higher is more normal, as scikit-learn has it."""
        return -self.anomaly_score(X)

    def decision_function(self, X: Matrix) -> Floats:
        """Positive for normal rows."""
        return np.asarray(self.threshold_ - self.anomaly_score(X))

    def predict(self, X: Matrix) -> NDArray[np.int64]:
        """1 for normal rows and -1 for anomalies."""
        return np.where(self.decision_function(X) > 0, 1, -1)

    def fit_predict(self, X: Matrix, y: object = None) -> NDArray[np.int64]:
        return self.fit(X).predict(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "outlier_detector"
        return tags

    def _fit(self, rows: Floats) -> None:
        raise NotImplementedError

    def _score(self, rows: Floats) -> Floats:
        raise NotImplementedError

    def _amounts(self, rows: Floats) -> Floats:
        """How far the score falls when one feature alone is given its usual value."""
        scores = self._score(rows)
        amounts = np.zeros_like(rows)
        for column, typical in enumerate(self.typical_):
            if (unusual := rows[:, column] != typical).any():
                mended = rows[unusual]
                mended[:, column] = typical
                amounts[unusual, column] = scores[unusual] - self._score(mended)
        return amounts

    def _checked(self, X: Matrix) -> Matrix:
        self._require_fit()
        return as_matrix(X, self.n_features_in_)

    def _narrow(self, matrix: Matrix) -> Floats:
        return dense(matrix if self.columns_ is None else matrix[:, self.columns_])

    def _scale(self, matrix: Matrix) -> Floats:
        return np.asarray(self.scaler_.transform(self._narrow(matrix)))


class ResidualDetector(AnomalyDetector):
    """A detector whose score is the mean squared difference between a row and the normal row that it should be."""

    def _expected(self, rows: Floats) -> Floats:
        raise NotImplementedError

    def _amounts(self, rows: Floats) -> Floats:
        return np.square(rows - self._expected(rows))

    def _score(self, rows: Floats) -> Floats:
        return np.asarray(self._amounts(rows).mean(axis=1))
