"""A Bayesian network over other detectors."""

import numpy as np
from numpy.typing import NDArray

from tocsin.learn import methods
from tocsin.learn.anomaly.base import AnomalyDetector
from tocsin.learn.arrays import Floats

# A detector's output node has one state between each two of these quantiles of its scores on normal rows.
_LEVELS = np.array([0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.997, 1.0])


class BayesianFusion(AnomalyDetector):
    """A hypothesis node (normal or not) with one output node for each detector, which also depends on that detector's
    confidence node and on the output before it (Kruegel et al. 2003). The score is the log-odds of an anomaly.

    Given a normal row, the tables are counted on rows that the detectors did not see. Given an anomaly, higher
    states are taken to be likelier. Confidence is how well a detector's scores on those unseen rows agree with its
    scores in training; without it, the output says nothing about the hypothesis.
    """

    def __init__(
        self,
        detectors: tuple[str, ...] = ("mixture", "kmeans", "pca", "nonlinear-correlation"),
        false_alarms: float = 0.01,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(false_alarms, random_state)
        self.detectors = detectors

    def _fit(self, rows: Floats) -> None:
        shuffled = np.random.default_rng(self.random_state).permutation(rows)
        unseen, seen = shuffled[: max(len(rows) // 3, 1)], shuffled[len(rows) // 3 :]
        self.members_ = [methods.create(name, seed=self.random_state or 0).fit(seen) for name in self.detectors]
        scores = self._outputs(unseen)
        self.edges_ = np.quantile(scores, _LEVELS, axis=0).T
        # One unit of the standard score is passed by 5% of the rows in training.
        self.confidence_ = np.minimum(0.05 / np.maximum((scores > 1).mean(axis=0), 1e-9), 1)
        states, parents = self._states(scores)
        size = len(_LEVELS) + 1
        prior = np.append(np.diff(_LEVELS, prepend=0), 1 / (len(unseen) + 1))
        counts = np.tile(prior * size, (len(self.members_), size, 1))
        np.add.at(counts, (np.arange(len(self.members_)), parents, states), 1)
        normal = counts / counts.sum(axis=2, keepdims=True)
        rising = np.arange(1, size + 1) / np.arange(1, size + 1).sum()
        confidence = self.confidence_[:, None, None]
        self.log_odds_ = np.log((confidence * rising + (1 - confidence) * normal) / normal)

    def _outputs(self, rows: Floats) -> Floats:
        return np.stack([member.standard_score(rows) for member in self.members_], axis=1)

    def _states(self, scores: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each output's state and its parent's. The margin keeps rounding from moving a score across an edge."""
        states = (scores[:, :, None] > self.edges_ + 1e-6).sum(axis=2)
        return states, np.pad(states[:, :-1], ((0, 0), (1, 0)))

    def _score(self, rows: Floats) -> Floats:
        scores = self._outputs(rows)
        states, parents = self._states(scores)
        log_odds = self.log_odds_[np.arange(len(self.members_)), parents, states].sum(axis=1)
        tie_break = np.arcsinh(scores).mean(axis=1) / 100
        return np.asarray(log_odds + tie_break)

    def _amounts(self, rows: Floats) -> Floats:
        weights = np.maximum(self._outputs(rows), 1e-6) * self.confidence_
        return np.asarray(sum(member.shares(rows) * weights[:, [at]] for at, member in enumerate(self.members_)))
