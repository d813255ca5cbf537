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
    weights: Floats
    bias: float

    @classmethod
    def fit(cls, rows: Floats, unwanted: NDArray[np.bool_], weights: Floats, start: "SignModel | None" = None) -> Self:
        """`weights` say how much each row counts. The pull is toward `start`, or else toward the priors."""
        from scipy.optimize import minimize

        priors = np.array(list(PRIORS.values()))
        centre = start.weights if start else priors

        def loss(values: Floats) -> tuple[float, Floats]:
            margins, drift = rows @ values[:-1] + values[-1], values[:-1] - centre
            errors = weights * (probability(margins) - unwanted)
            total = weights @ (np.logaddexp(0, margins) - unwanted * margins) + _PULL * drift @ drift / 2
            return float(total), np.append(errors @ rows + _PULL * drift, errors.sum())

        bounds = [*((_LEAST_OF_PRIOR * prior, None) for prior in priors), (None, None)]
        best = minimize(loss, np.append(centre, -4.0), jac=True, method="L-BFGS-B", bounds=bounds).x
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
        settings: dict[str, Any] = {"weights": dict(zip(SIGNS, self.weights.tolist(), strict=True)), "bias": self.bias}
        return Model(
            Manifest(kind=kind, method=METHOD, settings=settings | {"classes": CLASSES, "harmless": CLASSES[0]})
        )

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """A sign that is newer than the model has no weight in it."""
        try:
            settings = model.manifest.settings
            return cls(np.array([settings["weights"].get(name, 0.0) for name in SIGNS]), settings["bias"])
        except KeyError as error:
            raise TocsinError(f"damaged model file: it has no {error}") from error
