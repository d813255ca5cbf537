"""Making a classifier's probabilities mean what they say, from its output on rows that it did not see."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tocsin.learn.arrays import Floats
from tocsin.learn.correction import log_odds, probability

_NEAR_CERTAINTY = 1e-6


def best_temperature(logs: Floats, truths: NDArray[np.intp]) -> float:
    """Temperature scaling (Guo et al. 2017). As in Platt's method, a few faultless rows do not justify certainty."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    doubt = 1 / (len(truths) + 2)
    targets = np.eye(logs.shape[1])[truths] * (1 - doubt) + doubt / logs.shape[1]
    best = minimize_scalar(lambda log: -(targets * log_softmax(logs / np.exp(log), axis=1)).sum(), bounds=(-3, 3))
    return float(np.exp(best.x))


def _log_odds(probabilities: ArrayLike) -> Floats:
    return log_odds(np.clip(probabilities, _NEAR_CERTAINTY, 1 - _NEAR_CERTAINTY))


def best_curve(highest: Floats, right: NDArray[np.bool_]) -> tuple[float, float]:
    """Platt scaling of the likeliest class's probability, drawn toward no change where rows are few."""
    from scipy.optimize import minimize
    from scipy.special import log_expit

    before, doubt = _log_odds(highest), 1 / (len(right) + 2)
    targets = np.where(right, 1 - doubt, doubt)

    def loss(curve: Floats) -> float:
        moved = curve[0] * before + curve[1]
        misfit = -(targets * log_expit(moved) + (1 - targets) * log_expit(-moved)).sum()
        return float(misfit + np.square(curve - (1, 0)).sum())

    slope, offset = minimize(loss, (1.0, 0.0), bounds=((0.05, None), (None, None))).x
    return float(slope), float(offset)


def along_curve(curve: tuple[float, float], probabilities: ArrayLike) -> Floats:
    return probability(curve[0] * _log_odds(probabilities) + curve[1])
