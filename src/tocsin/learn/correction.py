"""A small linear correction to a frozen model's log-odds, learned from a few verdicts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.learn.arrays import Floats
from tocsin.models import choice
from tocsin.models.modelfile import Card, Manifest, Model

_PENALTY = 0.5
_ARRAYS = ("weights", "bias", "low", "high")


@dataclass(frozen=True)
class Correction:
    """`base` is the name of the model that it belongs to.

    Each feature is held to the range that it had in the verdicts, so that no new value can swing a score far.
    """

    weights: Floats
    bias: Floats
    low: Floats
    high: Floats
    base: str
    name: str = ""

    def shift(self, features: NDArray[Any]) -> Floats:
        """What to add to the base model's log-odds."""
        return np.asarray(np.fmin(np.fmax(features, self.low), self.high) @ self.weights + self.bias)

    @classmethod
    def fit(cls, features: NDArray[Any], margins: Floats, wanted: Floats, weights: Floats, base: str) -> Correction:
        """Ridge logistic regression that starts from the base model's `margins` above its threshold.

        `wanted` is each row's probability of belonging above it.
        """
        from scipy.optimize import minimize

        scaled = np.nan_to_num(features).astype(np.float64)
        low, high, centre = scaled.min(axis=0), scaled.max(axis=0), scaled.mean(axis=0)
        span = np.where(high > low, high - low, 1)
        scaled = np.column_stack([(scaled - centre) / span, np.ones(len(scaled))])

        def loss(coefficients: Floats) -> tuple[float, Floats]:
            corrected = margins + scaled @ coefficients
            total = weights @ (np.logaddexp(0, corrected) - wanted * corrected)
            gradient = (weights * (probability(corrected) - wanted)) @ scaled
            return float(total + _PENALTY * coefficients @ coefficients / 2), gradient + _PENALTY * coefficients

        best = minimize(loss, np.zeros(scaled.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": 200}).x
        return cls(best[:-1] / span, best[-1:] - centre / span @ best[:-1], low, high, base)

    def to_model(self, kind: str, card: Card) -> Model:
        """A file for `--model`, to be given beside the base model."""
        manifest = Manifest(kind=f"{kind}-correction", method="linear", settings={"base": self.base}, card=card)
        return Model(manifest, {name: getattr(self, name) for name in _ARRAYS})

    @classmethod
    def from_model(cls, model: Model) -> Correction:
        """The inverse of `to_model`."""
        weights, bias, low, high = (model.arrays[name] for name in _ARRAYS)
        base = model.manifest.settings["base"]
        return cls(weights, bias, low, high, base, f"{base} with correction {model.digest[:8]}")

    @classmethod
    def among(cls, paths: Iterable[str], kind: str, base: str) -> Correction | None:
        """The correction for `kind` among the paths given with `--model`."""
        if (model := choice.chosen(paths, f"{kind}-correction")) is None:
            return None
        if (correction := cls.from_model(model)).base != base:
            raise TocsinError(f"a --model corrects the model {correction.base}, but the model in use is {base}")
        return correction


def log_odds(scores: Any) -> Floats:
    """Scores of exactly 0 and 1 stay finite."""
    bounded = np.clip(scores, 1e-15, 1 - 1e-15)
    return np.asarray(np.log(bounded) - np.log1p(-bounded))


def probability(log_odds: Any) -> Floats:
    """The inverse of `log_odds`, without SciPy's import."""
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(log_odds, dtype=np.float64))))
