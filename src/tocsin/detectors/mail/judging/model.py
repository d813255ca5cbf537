"""A logistic model over a message's signs. No weight is negative, so no sign ever counts for a message."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.mail.judging.sign import PRIORS, Sign
from tocsin.errors import TocsinError
from tocsin.learn.arrays import Floats
from tocsin.learn.correction import probability
from tocsin.learn.data.dataset import Predictions, Rows
from tocsin.models.modelfile import Manifest, Model

METHOD = "signs"
CLASSES = ("legitimate", "unwanted")
SIGNS = tuple(PRIORS)
_COLUMNS = {name: at for at, name in enumerate(SIGNS)}
# As much as this many messages' evidence holds each weight to its prior.
_PULL = 8.0
# No source can talk a sign down further, since one that is rare or masked there may be telling elsewhere.
_LEAST_OF_PRIOR = 0.5


def as_rows(signs: Sequence[Sequence[Sign]]) -> Floats:
    rows = np.zeros((len(signs), len(SIGNS)))
    for row, found in zip(rows, signs, strict=True):
        for sign in found:
            row[_COLUMNS[sign.name]] = sign.strength
    return rows


@dataclass
class SignModel:
    """`frozen` is the model as it was trained, where `train --from` has adapted it since."""

    weights: Floats
    bias: float
    frozen: SignModel | None = None

    @classmethod
    def fit(cls, rows: Floats, unwanted: NDArray[np.bool_], weights: Floats) -> Self:
        """`weights` say how much each row counts."""
        from scipy.optimize import minimize

        priors = np.array(list(PRIORS.values()))

        def loss(values: Floats) -> tuple[float, Floats]:
            margins, drift = rows @ values[:-1] + values[-1], values[:-1] - priors
            errors = weights * (probability(margins) - unwanted)
            total = weights @ (np.logaddexp(0, margins) - unwanted * margins) + _PULL * drift @ drift / 2
            return float(total), np.append(errors @ rows + _PULL * drift, errors.sum())

        bounds = [*((_LEAST_OF_PRIOR * prior, None) for prior in priors), (None, None)]
        best = minimize(loss, np.append(priors, -4.0), jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(best[:-1], float(best[-1]))

    def log_odds(self, rows: Floats) -> Floats:
        # Summed by row, so that a score does not depend on how a batch was multiplied.
        return np.asarray((rows * self.weights).sum(axis=1) + self.bias)

    def predict(self, rows: Rows) -> Predictions:
        scores = probability(self.log_odds(rows))
        return Predictions(scores, np.stack([1 - scores, scores], axis=1), CLASSES)

    def amounts(self, rows: Floats) -> Floats:
        return rows * self.weights

    def importances(self) -> dict[str, float]:
        shares = zip(SIGNS, (self.weights / self.weights.sum()).tolist(), strict=True)
        return dict(sorted(shares, key=lambda pair: -pair[1]))

    def to_model(self, kind: str) -> Model:
        settings = self._settings() | {"classes": CLASSES, "harmless": CLASSES[0]}
        return Model(Manifest(kind=kind, method=METHOD, settings=settings))

    def _settings(self) -> dict[str, Any]:
        own = {"weights": dict(zip(SIGNS, self.weights.tolist(), strict=True)), "bias": self.bias}
        return own | ({"frozen": self.frozen._settings()} if self.frozen else {})

    @classmethod
    def _from_settings(cls, settings: dict[str, Any]) -> Self:
        frozen = cls._from_settings(settings["frozen"]) if "frozen" in settings else None
        return cls(np.array([settings["weights"].get(name, 0.0) for name in SIGNS]), settings["bias"], frozen)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """A sign that is newer than the model has no weight in it."""
        try:
            return cls._from_settings(model.manifest.settings)
        except KeyError as error:
            raise TocsinError(f"damaged model file: it has no {error}") from error
