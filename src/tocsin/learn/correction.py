"""A small linear correction to a frozen model's log-odds, learned from a few verdicts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.learn import modelfile
from tocsin.learn.arrays import Floats
from tocsin.learn.modelfile import Card, Manifest, Model


@dataclass(frozen=True)
class Correction:
    """`base` is the name of the model that it belongs to."""

    weights: Floats
    base: str
    name: str = ""

    def shift(self, features: NDArray[Any]) -> Floats:
        """What to add to the base model's log-odds."""
        return np.asarray(features @ self.weights)

    @classmethod
    def fit(
        cls, features: Floats, margins: Floats, wanted: Floats, weights: Floats, penalty: float, base: str
    ) -> Correction:
        """Ridge logistic regression that starts from the base model's `margins` above its threshold.

        `wanted` is each row's probability of belonging above it.
        """
        from scipy.optimize import minimize
        from scipy.special import expit

        def loss(coefficients: Floats) -> tuple[float, Floats]:
            corrected = margins + features @ coefficients
            total = weights @ (np.logaddexp(0, corrected) - wanted * corrected)
            gradient = (weights * (expit(corrected) - wanted)) @ features
            return float(total + penalty * coefficients @ coefficients / 2), gradient + penalty * coefficients

        return cls(
            minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": 200}).x, base
        )

    def to_model(self, kind: str, card: Card) -> Model:
        """A file for `--model`, to be given beside the base model."""
        manifest = Manifest(kind=f"{kind}-correction", method="linear", settings={"base": self.base}, card=card)
        return Model(manifest, {"weights": self.weights})

    @classmethod
    def among(cls, paths: Iterable[str], kind: str, base: str) -> Correction | None:
        """The correction for `kind` among the paths given with `--model`."""
        if (path := modelfile.last_of_kind(map(Path, paths), f"{kind}-correction")) is None:
            return None
        model = modelfile.load(path)
        if (its_base := model.manifest.settings.get("base")) != base:
            raise TocsinError(f"{path}: it corrects the model {its_base}, but the model in use is {base}")
        return cls(model.arrays["weights"], base, f"{base} with correction {model.digest[:8]}")


def log_odds(scores: Any) -> Floats:
    """Scores of exactly 0 and 1 stay finite."""
    bounded = np.clip(scores, 1e-15, 1 - 1e-15)
    return np.asarray(np.log(bounded) - np.log1p(-bounded))


def probability(log_odds: Any) -> Floats:
    """The inverse of `log_odds`, without SciPy's import."""
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(log_odds, dtype=np.float64))))
