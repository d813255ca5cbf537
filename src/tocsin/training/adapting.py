"""`train --from`: a model and the user's feed become a model that stands alone."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from tocsin.detectors import kind_named
from tocsin.detectors.learning.adapting import BUDGET_FIGURES, Adaptation, FeedLearner
from tocsin.detectors.learning.reference import Reference, Role
from tocsin.detectors.learning.trainer import Trainer, TrainOptions
from tocsin.errors import TocsinError
from tocsin.learn.arrays import Floats
from tocsin.learn.correction import log_odds
from tocsin.learn.data import splits
from tocsin.learn.data.dataset import Dataset
from tocsin.models import modelfile
from tocsin.models.modelfile import Card, Model
from tocsin.training.label_checks import listed

_PARTS = 5
"""One of them is held back for the figures."""
_PARTS_REHEARSED = 2
_ROWS_PER_GROUP = 3
_FEWEST_GROUPS = 10
_MOST_REMEMBERED = 20_000


def reference_from(trainer: Trainer, held_back: Dataset, scores: Floats, seed: int) -> Reference:
    """From a trial's held-back rows, whose `scores` are those of unseen subjects."""
    kept = np.random.default_rng(seed).permutation(len(held_back))[: trainer.reference_rows]
    rows = held_back.take(kept)
    roles = np.where(rows.is_harmless & (_parts(rows, seed) >= _PARTS_REHEARSED), Role.APART, Role.REHEARSED)
    return Reference.of(trainer.traits(rows, anonymous=True), roles, log_odds(scores[kept]))


def adapted(trainer: Trainer, inputs: Sequence[str], options: TrainOptions) -> Model:
    """Always from the frozen model, on this feed and the latest rows of earlier ones, so that nothing wears down."""
    start = _starting_model(trainer, options)
    learner = trainer.feed_learner(start, options.false_alarms)
    whole = trainer.load(inputs, options)
    if len(np.unique(splits.units(whole)[~whole.is_harmless])) < _FEWEST_GROUPS:
        needed = f"threats from at least {_FEWEST_GROUPS} {whole.grouped_by}s are needed"
        raise TocsinError(f"{', '.join(inputs)}: too little to adapt on; {needed}")
    dataset = whole.take(_thinned(whole, options.seed))
    part, harmless = _parts(dataset, options.seed), dataset.is_harmless
    roles = np.where(harmless, np.where(part < _PARTS_REHEARSED, Role.HARMLESS, Role.APART), Role.THREAT)
    feed = Reference.of(trainer.traits(dataset), roles, log_odds(learner.frozen_scores(dataset)))
    known = _without(learner.reference() or feed.take(np.empty(0, np.intp)), feed)
    if Role.APART not in known.roles and Role.APART not in feed.roles:
        raise TocsinError(
            f"{options.start}: it keeps no harmless reference to set thresholds on; add harmless examples in a folder "
            "named legitimate, or train it again"
        )

    is_held = part == _PARTS - 1
    trial = _adapt(learner, _latest(feed.take(~is_held), known))
    held, threshold = dataset.take(np.flatnonzero(is_held)), learner.threshold
    flagged = {
        "before": trainer.restore(start).predict(held.rows).scores >= threshold,
        "after": learner.corrected(trial.correction).predict(held.rows).scores >= threshold,
    }
    figures = {
        f"held-back {name} {when}": float(flagged[when][side].mean())
        for name, side in (("threats flagged", ~held.is_harmless), ("harmless flagged", held.is_harmless))
        for when in flagged
        if side.any()
    }

    reference = _latest(feed, known)
    correction, calibration, thresholds = _adapt(learner, reference)
    assert calibration is not None
    figures |= {BUDGET_FIGURES[verdict]: budget for verdict, budget in learner.budgets.items()}
    figures["false alarms on harmless rows kept apart"] = (
        float(calibration.rate(threshold)) if calibration.scores[-1] >= threshold else 0.0
    )
    threats, sources = (~whole.is_harmless).sum(), listed([Path(each).name for each in inputs])
    card = Card(
        data=f"{start.name}, adapted on {threats:,} threats and {len(whole) - threats:,} harmless rows from {sources}",
        split=f"{len(held):,} rows of other {dataset.grouped_by}s held back for the figures, and then learned too; "
        f"thresholds from {calibration.exposure:,.0f} harmless rows that it never learned from",
        figures=figures,
        notes=[*whole.notes, *filter(None, [calibration.shortfall(learner.budgets["suspicious"])])],
    )
    model = learner.corrected(correction).to_model(trainer.kind)
    settings = start.manifest.settings | model.manifest.settings
    model.manifest = msgspec.structs.replace(start.manifest, settings=settings, thresholds=thresholds, card=card)
    model.calibration = calibration
    seen = np.union1d(start.arrays.get("training_rows", np.empty(0, np.uint64)), splits.identities(whole))
    model.arrays["training_rows"] = seen[: trainer.remembered_rows]
    replace(reference, shifts=learner.shifts(correction, reference)).store_in(model, trainer.trait_names)
    return model


def _starting_model(trainer: Trainer, options: TrainOptions) -> Model:
    if not trainer.trait_names:
        raise TocsinError(f"--from does not apply to {trainer.kind}, whose models are trained from nothing")
    trainer.refuse_with_start(options)
    if (options.false_alarms or 0) >= 1:
        raise TocsinError("--false-alarms is a share of the harmless rows, such as 0.01 for 1%")
    path = kind_named(trainer.kind).shipped[trainer.kind] if options.start == "shipped" else Path(options.start or "")
    model = modelfile.load(path, kind=trainer.kind, feature_version=trainer.feature_version)
    if model.manifest.method != trainer.own_methods[0]:
        raise TocsinError(f"{path}: only the method {trainer.own_methods[0]} adapts, and not {model.manifest.method}")
    return model


def _adapt(learner: FeedLearner, reference: Reference) -> Adaptation:
    is_labelled = reference.roles >= Role.THREAT
    labelled = reference.take(is_labelled)
    return learner.adapt(learner.batch_from(labelled), labelled.roles == Role.THREAT, reference.take(~is_labelled))


def _parts(dataset: Dataset, seed: int) -> NDArray[np.intp]:
    return splits.assign_folds(splits.units(dataset), dataset.labels, _PARTS, seed)


def _thinned(dataset: Dataset, seed: int) -> NDArray[np.intp]:
    """A few sites or campaigns fill most feeds."""
    rows = np.random.default_rng(seed).permutation(np.unique(splits.identities(dataset), return_index=True)[1])
    return rows[splits.ranks(splits.units(dataset)[rows] * 2 + dataset.is_harmless[rows]) < _ROWS_PER_GROUP]


def _without(known: Reference, feed: Reference) -> Reference:
    """What a feed repeats counts once, and as the feed now labels it."""
    repeated = {row.tobytes() for row in feed.traits}
    return known.take(np.array([row.tobytes() not in repeated for row in known.traits], bool))


def _latest(feed: Reference, known: Reference) -> Reference:
    """The newest first, with the scores of the frozen model."""
    rows = Reference.joined([feed, known])
    most = np.where(rows.roles >= Role.THREAT, _MOST_REMEMBERED, 5 * _MOST_REMEMBERED)
    rows = rows.take(splits.ranks(rows.roles.astype(np.intp)) < most)
    return Reference.of(rows.traits, rows.roles, rows.frozen)
