"""Figures of merit with intervals, from scores and verdicts on rows that the model did not see."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.arrays import Floats
from tocsin.learn.data.dataset import Predictions
from tocsin.learn.threads import one_blas_thread

_RESAMPLES = 200
_PER_CLASS = ("flagged", "precision", "recall", "f1")
_CURVE_POINTS = 400
_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Figure:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ClassFigures:
    """`flagged` is the share of the class's rows that raised any alarm, whatever class was predicted."""

    label: str
    rows: int
    flagged: Figure | None
    precision: Figure | None
    recall: Figure | None
    f1: Figure | None


@dataclass
class Evaluation:
    """Everything that is reported about one model on one set of rows."""

    method: str
    rows: int
    figures: dict[str, Figure]
    per_class: list[ClassFigures]
    actual: list[str]
    predicted: list[str]
    confusion: list[list[int]]
    """One list for each of `actual`, with one count for each of `predicted`."""
    curves: dict[str, tuple[list[float], list[float]]]
    split: str = ""
    rows_per_second: float = 0.0
    training_seconds: float | None = None
    importances: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@one_blas_thread()
def evaluate(
    method: str,
    labels: NDArray[np.str_],
    harmless: str | None,
    predictions: Predictions,
    flagged: NDArray[np.bool_],
    units: NDArray[np.intp],
) -> Evaluation:
    """Intervals come from resampling whole `units`, since the rows of one group are not independent."""
    tally = _Tally(labels, harmless, predictions, flagged)
    values = tally.figures(np.ones(len(labels)))
    random = np.random.default_rng(0)
    resamples = _RESAMPLES if len(labels) < 100_000 else _RESAMPLES // 4
    draws = [tally.figures(random.poisson(size=units.max() + 1)[units].astype(float)) for _ in range(resamples)]
    figures = {}
    for name, value in values.items():
        if np.isfinite(value):
            spread = np.array([value, *(draw[name] for draw in draws)])
            figures[name] = Figure(float(value), *np.nanquantile(spread, [0.025, 0.975]).tolist())
    confusion = tally.confusion(np.ones(len(labels))).astype(int)
    per_class = [
        ClassFigures(label, int(row.sum()), *(figures.get((label, name)) for name in _PER_CLASS))
        for label, row in zip(tally.actual, confusion, strict=True)
    ]
    overall = {name: figure for name, figure in figures.items() if isinstance(name, str)}
    return Evaluation(
        method, len(labels), overall, per_class, tally.actual, tally.predicted, confusion.tolist(), tally.curves()
    )


class _Tally:
    """Sorts and codes the rows once, so that each resample costs only a few weighted counts."""

    def __init__(
        self, labels: NDArray[np.str_], harmless: str | None, predictions: Predictions, flagged: NDArray[np.bool_]
    ) -> None:
        guesses = predictions.labels(harmless, flagged)
        self.actual: list[str] = np.unique(labels).tolist()
        self.predicted: list[str] = np.union1d(guesses, labels if predictions.classes else guesses).tolist()
        self.codes = np.searchsorted(self.actual, labels)
        self.cells = self.codes * len(self.predicted) + np.searchsorted(self.predicted, guesses)
        self.detects, self.names_classes = harmless is not None, bool(predictions.classes)
        self.flagged, self.scores = flagged, predictions.scores
        # Without a harmless class, the curves show how well confidence tells right guesses from wrong ones.
        self.positive = labels != harmless if self.detects else guesses == labels
        self.rank = np.unique(-predictions.scores, return_inverse=True)[1]
        self.losses = None
        if predictions.probabilities is not None:
            true_class = labels[:, None] == np.array(predictions.classes)
            self.losses = -np.log(np.maximum((predictions.probabilities * true_class).sum(axis=1), 1e-15))

    def confusion(self, weights: Floats) -> Floats:
        shape = len(self.actual), len(self.predicted)
        return np.bincount(self.cells, weights, shape[0] * shape[1]).reshape(shape).astype(np.float64)

    def figures(self, weights: Floats) -> dict[Any, float]:
        with np.errstate(divide="ignore", invalid="ignore"):
            figures = self._detection(weights) if self.detects else {}
            return figures | self._classes(weights)

    def _sweep(self, weights: Floats) -> tuple[Floats, Floats]:
        """True and false alarms at each distinct threshold, from the highest down, starting with none."""
        hits, misses = (np.bincount(self.rank, weights * side).cumsum() for side in (self.positive, ~self.positive))
        return np.append(0.0, hits), np.append(0.0, misses)

    def _detection(self, weights: Floats) -> dict[Any, float]:
        hits, alarms = self._sweep(weights)
        positives, negatives = hits[-1], alarms[-1]
        caught, false = weights @ (self.flagged & self.positive), weights @ (self.flagged & ~self.positive)
        figures: dict[Any, float] = {}
        both = 1.0 if positives and negatives else np.nan
        figures["AUC"] = np.trapezoid(hits, alarms) / (positives * negatives)
        figures["PR-AUC"] = both * np.nansum(np.diff(hits) * hits[1:] / (hits + alarms)[1:]) / positives
        for rate in (0.01, 0.001):
            within = hits[alarms <= rate * negatives][-1]
            figures[f"detection at {rate * 100:g}% false alarms"] = both * within / positives
        figures["false alarms"] = false / negatives
        figures["accuracy"] = (caught + negatives - false) / (positives + negatives)
        figures["precision"] = both * caught / (caught + false)
        figures["recall"] = caught / positives
        figures["F1"] = both * 2 * caught / (caught + false + positives)
        shares = np.bincount(self.codes, weights * self.flagged) / np.bincount(self.codes, weights)
        return figures | {(label, "flagged"): share for label, share in zip(self.actual, shares, strict=True)}

    def _classes(self, weights: Floats) -> dict[Any, float]:
        if not self.names_classes or self.losses is None:
            return {}
        confusion = self.confusion(weights)
        columns = np.searchsorted(self.predicted, self.actual)
        right, named, real = confusion[:, columns].diagonal(), confusion.sum(axis=0)[columns], confusion.sum(axis=1)
        each = {"precision": right / named, "recall": right / real, "f1": 2 * right / (named + real)}
        figures: dict[Any, float] = {
            (label, name): values[at] for name, values in each.items() for at, label in enumerate(self.actual)
        }
        if not self.detects or len(self.predicted) > 2:
            figures["class accuracy" if self.detects else "accuracy"] = right.sum() / real.sum()
            figures["macro F1"] = each["f1"][real > 0].sum() / (real > 0).sum()
        return figures | {"log-loss": weights @ self.losses / weights.sum()}

    def curves(self) -> dict[str, tuple[list[float], list[float]]]:
        hits, alarms = self._sweep(np.ones(len(self.codes)))
        if not hits[-1] or not alarms[-1]:
            return {}
        spaced = np.linspace(1, len(hits) - 1, _CURVE_POINTS), np.geomspace(1, len(hits) - 1, _CURVE_POINTS)
        at = np.unique(np.concatenate(spaced).round().astype(int))
        bins = np.minimum((self.scores * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
        filled = np.unique(bins, return_inverse=True)[1]
        mean_score, share = (np.bincount(filled, each) / np.bincount(filled) for each in (self.scores, self.positive))
        return {
            "roc": ((alarms[at] / alarms[-1]).tolist(), (hits[at] / hits[-1]).tolist()),
            "pr": ((hits[at] / hits[-1]).tolist(), (hits[at] / (hits + alarms)[at]).tolist()),
            "calibration": (mean_score.tolist(), share.tolist()),
        }
