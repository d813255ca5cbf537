"""The default classifier where one class is harmless."""

import numpy as np
from numpy.typing import NDArray

from tocsin.learn import methods
from tocsin.learn.arrays import Floats, Matrix, as_matrix, is_sparse
from tocsin.learn.classifiers.base import Classifier
from tocsin.learn.classifiers.boosting import LightGBM
from tocsin.learn.correction import probability

_FEWEST_HARMLESS_ROWS = 200


class Hybrid(Classifier):
    """LightGBM knows the attacks of its training data, and takes new ones for harmless. So a row is called harmless
    only as far as a model of the harmless rows also knows its like.

    `novelty` is the prior odds of a new kind of attack: a row that is as rare as that among harmless rows is an even
    bet. With sparse n-grams or few harmless rows, rarity says little and LightGBM decides alone.
    """

    def __init__(
        self, harmless: object = None, detector: str = "mixture", novelty: float = 1e-3, random_state: int | None = 0
    ) -> None:
        super().__init__(random_state)
        self.harmless = harmless
        self.detector = detector
        self.novelty = novelty

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        self.known_ = LightGBM(random_state=self.random_state).fit(rows, codes, weights)
        self.feature_importances_ = self.known_.feature_importances_
        self.normal_ = None
        if self.harmless not in self.classes_.tolist() or is_sparse(rows):
            return
        self.harmless_code_ = self.classes_.tolist().index(self.harmless)
        normal = np.random.default_rng(self.random_state).permutation(np.flatnonzero(codes == self.harmless_code_))
        if len(normal) >= _FEWEST_HARMLESS_ROWS:
            unseen, seen = np.split(normal, [min(len(normal) // 5, 5000)])
            self.normal_ = methods.create(self.detector, seed=self.random_state or 0).fit(rows[seen])
            # Past the 90th percentile, scores of unseen harmless rows fall off about exponentially.
            scores = self.normal_.standard_score(rows[unseen])
            self.tail_start_ = float(np.quantile(scores, 0.9))
            self.tail_length_ = max(float((scores[scores >= self.tail_start_] - self.tail_start_).mean()), 0.1)

    def _newness(self, rows: Matrix) -> Floats:
        if self.normal_ is None:
            return np.zeros(rows.shape[0])
        log_rarity = np.log(0.1) - (self.normal_.standard_score(rows) - self.tail_start_) / self.tail_length_
        return probability(np.log(self.novelty) - log_rarity)

    def _probabilities(self, rows: Matrix) -> Floats:
        known = self.known_.predict_proba(rows)
        if self.normal_ is None:
            return known
        attacks = known + 1e-300
        attacks[:, self.harmless_code_] = 0
        newness = self._newness(rows)[:, None]
        return np.asarray((1 - newness) * known + newness * attacks / attacks.sum(axis=1, keepdims=True))

    def contributions(self, X: Matrix, targets: NDArray[np.intp]) -> Floats:
        """LightGBM's SHAP values, or the shares of the rarity where that is what speaks against harmless."""
        rows = as_matrix(X, self.n_features_in_)
        values = self.known_.contributions(rows, targets)
        if self.normal_ is not None:
            by_rarity = self._newness(rows) > 1 - self.known_.predict_proba(rows)[:, self.harmless_code_]
            by_rarity &= targets == self.harmless_code_
            if by_rarity.any():
                values[by_rarity] = -self.normal_.shares(rows[by_rarity])
        return values
