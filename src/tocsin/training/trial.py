"""Fitting one method, calibrating it on rows that it did not see, and measuring it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.learning.trainer import Trainer, TrainOptions
from tocsin.errors import TocsinError
from tocsin.learn import metrics
from tocsin.learn.data import splits
from tocsin.learn.data.dataset import Dataset, Fitted, Predictions
from tocsin.models.calibration import Calibration

Progress = Callable[[int, int], None]

_FOLDS = 5
# Past this many cells, one held-back part is as exact as folds, and six fits are too long a wait.
_CELLS_FOR_FOLDS = 30_000_000
# A race waits for each fit of ten methods, some of which compare every row with every other.
_ROWS_FOR_FOLDS_IN_A_RACE = 10_000


@dataclass
class Plan:
    """The splits of one dataset, shared by all the methods that are tried on it."""

    dataset: Dataset
    splits: list[splits.Split]
    description: str
    refit: bool
    test: Dataset | None = None

    @classmethod
    def of(
        cls, trainer: Trainer, dataset: Dataset, options: TrainOptions, test: Dataset | None, *, races_all: bool
    ) -> Plan:
        dataset = replace(dataset, identities=splits.identities(dataset))
        if test is not None and (shared := np.isin(splits.identities(dataset), splits.identities(test))).any():
            if shared.all():
                raise TocsinError("every training row is also in the --test data")
            dataset = dataset.take(np.flatnonzero(~shared))
            dataset.notes = [*dataset.notes, f"{shared.sum():,} training rows also in the test data were left out"]
        cells = getattr(dataset.rows, "nnz", None) or int(np.prod(dataset.rows.shape))
        is_large = cells > _CELLS_FOR_FOLDS or (races_all and len(dataset) > _ROWS_FOR_FOLDS_IN_A_RACE)
        folds = options.folds or (1 if is_large else _FOLDS)
        chosen = trainer.splits(dataset, options) or splits.make_splits(dataset, folds, options.seed)
        return cls(dataset, *chosen, refit=folds > 1, test=test)


@dataclass
class Trial:
    """`threshold` and `calibration` are None where no class is harmless, and `evaluation` where there are no labels."""

    fitted: Fitted
    calibration: Calibration | None
    threshold: float | None
    evaluation: metrics.Evaluation | None
    held_back_scores: NDArray[np.float64]
    """In the order of the plan's splits."""


def run_trial(
    trainer: Trainer, plan: Plan, options: TrainOptions, *, final: bool, progress: Progress | None = None
) -> Trial:
    """With `final`, or a test set, the returned model is trained again on every row."""
    dataset, started = plan.dataset, time.process_time()
    refit = plan.refit and (final or plan.test is not None)
    parts, scoring_seconds = [], 0.0
    for done, split in enumerate(plan.splits):
        if progress:
            progress(done, len(plan.splits) + refit)
        fitted = _fit(trainer, dataset.take(split.train), options)
        predictions, seconds = timed_predictions(fitted, dataset.take(split.held_back))
        parts.append(predictions)
        scoring_seconds += seconds
    if refit:
        if progress:
            progress(len(plan.splits), len(plan.splits) + 1)
        fitted = _fit(trainer, dataset, options)
    training_seconds = (time.process_time() - started - scoring_seconds) / (len(parts) + refit)

    held_back = _without_rows(dataset, np.concatenate([split.held_back for split in plan.splits]))
    predictions = _joined(parts)
    rate = options.false_alarms or trainer.default_false_alarms
    calibration = threshold = None
    if dataset.labels is None or dataset.harmless is not None:
        if not held_back.is_harmless.any():
            raise TocsinError(f"no harmless row is left to set a threshold with ({plan.description})")
        calibration = Calibration.fit(predictions.scores[held_back.is_harmless])
        threshold = _threshold(calibration, rate, predictions, held_back.is_harmless)

    evaluation = None
    if plan.test is not None:
        evaluation = measure(options.method or "", fitted, threshold, plan.test)
        evaluation.split = f"tested on other data; the threshold from training data ({plan.description})"
    elif held_back.labels is not None:
        units = splits.units(held_back)
        flagged = np.zeros(len(units), bool) if threshold is None else _flag_apart(held_back, predictions, units, rate)
        evaluation = metrics.evaluate(
            options.method or "", held_back.labels, dataset.harmless, predictions, flagged, units
        )
        evaluation.split, evaluation.rows_per_second = plan.description, len(units) / max(scoring_seconds, 1e-6)
        evaluation.importances = getattr(fitted, "importances", dict)()
    if evaluation is not None:
        evaluation.training_seconds = training_seconds
    return Trial(fitted, calibration, threshold, evaluation, predictions.scores)


def measure(method: str, fitted: Fitted, threshold: float | None, dataset: Dataset) -> metrics.Evaluation:
    """A finished model on labelled rows."""
    assert dataset.labels is not None
    predictions, seconds = timed_predictions(fitted, dataset)
    flagged = predictions.scores >= (np.inf if threshold is None else threshold)
    evaluation = metrics.evaluate(method, dataset.labels, dataset.harmless, predictions, flagged, splits.units(dataset))
    evaluation.rows_per_second = len(dataset) / max(seconds, 1e-6)
    evaluation.importances = getattr(fitted, "importances", dict)()
    return evaluation


def timed_predictions(fitted: Fitted, dataset: Dataset) -> tuple[Predictions, float]:
    started = time.process_time()
    return fitted.predict(dataset.rows), time.process_time() - started


def _fit(trainer: Trainer, dataset: Dataset, options: TrainOptions) -> Fitted:
    try:
        return trainer.fit(dataset, options)
    except (ValueError, TypeError) as error:  # How the libraries refuse data and parameters.
        raise TocsinError(f"{options.method} could not be trained: {error}") from error


def _threshold(calibration: Calibration, rate: float, predictions: Predictions, harmless: NDArray[np.bool_]) -> float:
    """The budget is a ceiling. Where a higher cut loses no attack, the cut lies midway in that gap."""
    lowest = calibration.threshold(rate)
    caught = predictions.scores[~harmless & (predictions.scores >= lowest)]
    if predictions.probabilities is None or not len(caught):
        return lowest
    return (lowest + min(float(caught.min()), max(lowest, 0.5))) / 2


def _flag_apart(rows: Dataset, predictions: Predictions, units: NDArray[np.intp], rate: float) -> NDArray[np.bool_]:
    """Flag each part with a threshold from the others, so that the false alarms are measured and not assumed."""
    part = splits.assign_folds(units, rows.labels, _FOLDS, seed=1)
    flagged, harmless = np.zeros(len(part), bool), rows.is_harmless
    for each in np.unique(part):
        others = part != each if (harmless & (part != each)).any() else np.ones(len(part), bool)
        rest = replace(predictions, scores=predictions.scores[others])
        cut = _threshold(Calibration.fit(rest.scores[harmless[others]]), rate, rest, harmless[others])
        flagged[part == each] = predictions.scores[part == each] >= cut
    return flagged


def _without_rows(dataset: Dataset, index: NDArray[np.intp]) -> Dataset:
    """What is known about some rows, without a copy of their features."""
    return replace(dataset, rows=np.empty((len(dataset), 0))).take(index)


def _joined(parts: list[Predictions]) -> Predictions:
    """A fold may lack a rare class, which then has probability 0 there."""
    scores = np.concatenate([part.scores for part in parts])
    classes = tuple(sorted({label for part in parts for label in part.classes}))
    if not classes:
        return Predictions(scores)
    widened = [
        part.probabilities @ np.equal.outer(np.array(part.classes), np.array(classes))
        for part in parts
        if part.probabilities is not None
    ]
    return Predictions(scores, np.concatenate(widened), classes)
