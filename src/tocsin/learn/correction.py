"""A small linear correction to a frozen model's log-odds, learned from verdicts or a feed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.learn.arrays import Floats, Matrix
from tocsin.models import choice
from tocsin.models.modelfile import Card, Manifest, Model
from tocsin.models.thresholds import Thresholds

_ARRAYS = ("weights", "bias", "low", "high")


class Lesson(NamedTuple):
    """For each row, the base model's margin above its threshold, its probability of belonging there, and its weight."""

    margins: Floats
    wanted: Floats
    weights: Floats
    penalty: float

    def solve(self, matrix: Matrix, rising: int) -> tuple[Floats, Floats]:
        """Ridge logistic regression from the margins: the weights, of which the first `rising` are never negative,
        and the bias.
        """
        from scipy.optimize import Bounds, minimize
        from threadpoolctl import threadpool_limits

        def loss(values: Floats) -> tuple[float, Floats]:
            corrected = self.margins + matrix @ values[:-1] + values[-1]
            total = self.weights @ (np.logaddexp(0, corrected) - self.wanted * corrected)
            errors = self.weights * (probability(corrected) - self.wanted)
            gradient = np.append(errors @ matrix, errors.sum()) + self.penalty * values
            return float(total + self.penalty * values @ values / 2), gradient

        start = np.zeros(matrix.shape[1] + 1)
        bounds = Bounds(np.where(np.arange(len(start)) < rising, 0, -np.inf), np.inf)
        # SciPy's own BLAS is loaded with it, and its threads would only spin between these small steps.
        with threadpool_limits(1, "blas"):
            best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 200}).x
        return best[:-1], best[-1:]


@dataclass(frozen=True)
class Correction:
    """`base` is the name of the model that it belongs to, and `saved` the file that it came from.

    Each feature is held to the range that it had in the lesson, so that no new value can swing a score far. A hashed
    correction has no ranges: a row lists the numbers of the weights that apply to it.
    """

    weights: Floats
    bias: Floats
    low: Floats
    high: Floats
    base: str
    saved: Model | None = None

    @property
    def name(self) -> str:
        """For a finding's `model` field."""
        return f"{self.base} with correction {self.saved.digest[:8]}" if self.saved else self.base

    @property
    def is_hashed(self) -> bool:
        """See the class."""
        return not self.low.size

    def shift(self, features: NDArray[Any]) -> Floats:
        """What to add to the base model's log-odds."""
        if self.is_hashed:
            return np.asarray(self.weights.take(features, mode="clip").sum(axis=1) + self.bias)
        return np.asarray(np.fmin(np.fmax(features, self.low), self.high) @ self.weights + self.bias)

    def thresholds(self, base: Thresholds, budget: float | None) -> Thresholds:
        """The base model's rates do not hold for corrected scores, so without rates of its own it has none."""
        if self.saved and self.saved.calibration:
            return Thresholds.of(self.saved, base.per, budget)
        return replace(base, calibration=None)

    @classmethod
    def fit(cls, features: NDArray[Any], lesson: Lesson, base: str, rising: int = 0) -> Correction:
        """The first `rising` features can only raise a score."""
        rows = np.nan_to_num(features).astype(np.float64)
        low, high, centre = rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0)
        span = np.where(high > low, high - low, 1)
        weights, bias = lesson.solve((rows - centre) / span, rising)
        return cls(weights / span, bias - centre / span @ weights, low, high, base)

    @classmethod
    def fit_hashed(cls, codes: NDArray[np.integer], slots: int, lesson: Lesson, base: str, rising: bool) -> Correction:
        """`codes` are below `slots`, and 0 stands for nothing."""
        from scipy.sparse import csr_array

        starts = np.arange(0, codes.size + 1, codes.shape[1])
        matrix = csr_array(((codes.ravel() > 0).astype(float), codes.ravel(), starts), (len(codes), slots))
        return cls.hashed(*lesson.solve(matrix, slots * rising), base)

    @classmethod
    def hashed(cls, weights: Floats, bias: Floats, base: str = "") -> Correction:
        """See the class."""
        return cls(weights, bias, np.empty(0), np.empty(0), base)

    def to_model(self, kind: str, card: Card) -> Model:
        """A file for `--model`, to be given beside the base model."""
        manifest = Manifest(kind=f"{kind}-correction", method="linear", settings={"base": self.base}, card=card)
        return Model(manifest, {name: getattr(self, name) for name in _ARRAYS})

    @classmethod
    def from_model(cls, model: Model) -> Correction:
        """The inverse of `to_model`."""
        weights, bias, low, high = (model.arrays[name] for name in _ARRAYS)
        return cls(weights, bias, low, high, model.manifest.settings["base"], model)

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
