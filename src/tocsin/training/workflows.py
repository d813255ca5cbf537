"""From the user's files and options to a model file or to figures."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from tocsin.detectors import KINDS
from tocsin.detectors.learning.adapting import BUDGET_FIGURES
from tocsin.detectors.learning.trainer import Trainer, TrainOptions, trainer_for
from tocsin.errors import TocsinError
from tocsin.intake.layout import key
from tocsin.intake.output import refuse_overwriting
from tocsin.learn import methods
from tocsin.learn.data import splits
from tocsin.learn.data.dataset import Dataset
from tocsin.learn.data.giveaways import giveaways
from tocsin.learn.metrics import Evaluation
from tocsin.models import modelfile
from tocsin.models.modelfile import Card, Model
from tocsin.training.adapting import adapted, reference_from
from tocsin.training.label_checks import adapt_for_testing, check_for_training, listed
from tocsin.training.trial import Plan, Progress, Trial, measure, run_trial
from tocsin.workers.cluster import training_on

_READING_OPTIONS = ("label", "normal", "sequences", "categories", "drop", "group", "time", "views", "features")

_log = logging.getLogger("tocsin")


def train(
    kind: str,
    inputs: Sequence[str],
    output: Path,
    options: TrainOptions | None = None,
    progress: Progress | None = None,
) -> tuple[Model, Evaluation | None]:
    """Train, calibrate and save a model. There are figures if the data has labels."""
    trainer, options = trainer_for(kind), options or TrainOptions()
    _check_options(trainer, [options.method] if options.method else [], options)
    if output.is_dir() or not output.absolute().parent.is_dir():
        raise TocsinError(f"cannot write {output}: {'it is a folder' if output.is_dir() else 'no such folder'}")
    refuse_overwriting(output, [*inputs, *options.test, options.label or ""], lambda path: bool(modelfile.peek(path)))
    evaluation = None
    model = adapted(trainer, inputs, options) if options.start else trainer.baseline(inputs, options)
    if model is None:
        plan, options = _plan(trainer, inputs, options, [options.method] if options.method else [])
        options = replace(options, method=options.method or trainer.default_method(plan.dataset, options))
        with training_on(options.scan.cluster):
            trial = run_trial(trainer, plan, options, final=True, progress=progress)
        model, evaluation = _finished(trainer, inputs, plan, trial, options), trial.evaluation
    model.save(output)
    return model, evaluation


def evaluate(path: Path, inputs: Sequence[str], options: TrainOptions | None = None) -> Evaluation:
    """Measure a saved model at its own threshold. The data is read as in training, where `options` is silent."""
    manifest, options = modelfile.peek(path), options or TrainOptions()
    trainer = trainer_for(manifest.kind if manifest else next(kind.name for kind in KINDS.values() if kind.published))
    model = (None if manifest else trainer.adopt(path)) or modelfile.load(path, feature_version=trainer.feature_version)
    settings = model.manifest.settings
    trained = msgspec.convert(settings.get("reading", {}), dict[str, str | tuple[str, ...] | None])
    inherited = {name: value for name, value in trained.items() if not getattr(options, name, True)}
    # These columns only had to be kept out of training, and new data need not have them.
    options = replace(options, **{name: inherited[name] for name in inherited.keys() - {"drop", "group", "time"}})  # type: ignore[arg-type]
    try:
        fitted = trainer.restore(model)
    except TocsinError as error:
        raise TocsinError(f"{path}: {error}") from error
    dataset = _load(trainer, inputs, options)
    threshold = model.manifest.thresholds.get("suspicious")
    classes, harmless = settings.get("classes", ()), settings.get("harmless")
    notes = [*dataset.notes, *adapt_for_testing(inputs, dataset, classes, harmless, detects=threshold is not None)]
    if (columns := getattr(getattr(fitted, "encoder", None), "columns", None)) and dataset.identities is None:
        dataset = _narrowed(inputs, dataset, columns)
    identities, remembered = splits.identities(dataset), model.arrays.get("training_rows", np.empty(0, np.uint64))
    seen, is_sample = np.isin(identities, remembered), len(remembered) == trainer.remembered_rows
    if seen.any() and (is_sample or seen.mean() > 0.5):
        # A sample holds the lowest hashes, so rows with hashes that low tell the share of all.
        share = seen[identities <= remembered.max()].mean() if is_sample else seen.mean()
        notes.append(f"about {share:.0%} of these rows were in training, so these figures flatter the model")
    elif seen.any():
        notes.append(f"{seen.sum():,} rows that were also in training were left out")
        dataset = dataset.take(np.flatnonzero(~seen))
    evaluation = measure(model.manifest.method, fitted, threshold, dataset)
    evaluation.split, evaluation.notes = "the given data, at the model's own threshold", notes
    return evaluation


def compare(
    kind: str,
    inputs: Sequence[str],
    names: Sequence[str] = (),
    options: TrainOptions | None = None,
    progress: Progress | None = None,
) -> list[Evaluation]:
    """Race methods on the same splits, the best first. Several views are tried alone and then together."""
    trainer, options = trainer_for(kind), options or TrainOptions()
    _check_options(trainer, names, options)
    view_sets = [*((view,) for view in options.views), options.views] if len(options.views) > 1 else [options.views]
    results = []
    for views in view_sets:
        for evaluation in _race(trainer, inputs, names, replace(options, views=views), progress):
            evaluation.method += f" on {'+'.join(views)}" if len(view_sets) > 1 else ""
            results.append(evaluation)
    if not results:
        raise TocsinError("no method could be trained on this data")
    return sorted(results, key=lambda each: -(each.figures.get("AUC") or each.figures["accuracy"]).value)


def _race(
    trainer: Trainer, inputs: Sequence[str], names: Sequence[str], options: TrainOptions, progress: Progress | None
) -> Iterator[Evaluation]:
    plan, options = _plan(trainer, inputs, options, names, races_all=not names)
    if plan.dataset.labels is None:
        raise TocsinError("methods can only be compared on labelled rows; name their column with --label")
    notes = [*plan.dataset.notes, *giveaways(plan.dataset)]
    names = names or trainer.contenders(plan.dataset, options)
    for done, name in enumerate(names):
        steps = progress and partial(_within, progress, done, len(names))
        try:
            evaluation = run_trial(trainer, plan, replace(options, method=name), final=False, progress=steps).evaluation
        except TocsinError as error:
            _log.warning("%s was left out: %s", name, error)
            continue
        assert evaluation is not None
        evaluation.notes = notes
        yield evaluation


def _within(progress: Progress, method: int, methods: int, fit: int, fits: int) -> None:
    progress(method * fits + fit, methods * fits)


def _check_options(trainer: Trainer, names: Sequence[str], options: TrainOptions) -> None:
    trainer.check_options(options)
    for name in names:
        if name not in trainer.own_methods:
            methods.lookup(name, trainer.own_methods)
    if options.false_alarms is not None and not options.false_alarms > 0:
        raise TocsinError("--false-alarms must be above 0")


def _plan(
    trainer: Trainer, inputs: Sequence[str], options: TrainOptions, names: Sequence[str], *, races_all: bool = False
) -> tuple[Plan, TrainOptions]:
    """Also settles the options that the test data, and later `evaluate`, must be read with."""
    if (options.false_alarms or 0) >= 1:
        raise TocsinError("--false-alarms is a share of the harmless rows, such as 0.01 for 1%")
    dataset = _load(trainer, inputs, options)
    options = trainer.settled(dataset, options)
    tasks = {methods.METHODS[name].task if name in methods.METHODS else "classifier" for name in names}
    if not (tasks == {"anomaly"} and dataset.is_harmless.all()):
        check_for_training(inputs, dataset)
    if hasattr(dataset.rows, "schema") and dataset.rows.width > 1 and dataset.rows[:, -1].is_null().all():
        # A separator at the end of each line makes such a column, which new data need not have.
        dataset.rows = dataset.rows[:, :-1]
    if schema := getattr(dataset.rows, "schema", None):
        options = replace(options, categories=tuple(name for name, dtype in schema.items() if not dtype.is_numeric()))
    options = replace(options, normal=options.normal or dataset.harmless)
    test = None
    if options.test:
        test = trainer.load(options.test, options)
        classes = () if dataset.labels is None or dataset.is_harmless.all() else np.unique(dataset.labels).tolist()
        detects = dataset.labels is None or dataset.harmless is not None
        dataset.notes += adapt_for_testing(options.test, test, classes, dataset.harmless, detects=detects)
        if schema and test.identities is None:
            test = _narrowed(options.test, test, list(schema))
    return Plan.of(trainer, dataset, options, test, races_all=races_all), options


def _load(trainer: Trainer, inputs: Sequence[str], options: TrainOptions) -> Dataset:
    """Figures from another split than the one asked for would mislead."""
    dataset = trainer.load(inputs, options)
    if options.time and dataset.times is None:
        raise TocsinError(f"--time does not apply to this {trainer.kind} data")
    if options.group and key(dataset.grouped_by) != key(options.group):
        raise TocsinError(f"--group does not apply to this {trainer.kind} data")
    return dataset


def _narrowed(inputs: Sequence[str], dataset: Dataset, columns: list[str]) -> Dataset:
    """Only the model's columns, under the model's names, so that copies of training rows are recognised."""
    from tocsin.learn.columns.encoding import select_columns

    try:
        return replace(dataset, rows=select_columns(dataset.rows, columns))
    except TocsinError as error:
        raise TocsinError(f"{', '.join(inputs)}: {error}") from error


def _finished(trainer: Trainer, inputs: Sequence[str], plan: Plan, trial: Trial, options: TrainOptions) -> Model:
    """The weights, with their thresholds and card."""
    dataset, model = plan.dataset, trial.fitted.to_model(trainer.kind)
    manifest, rate = model.manifest, options.false_alarms or trainer.default_false_alarms
    manifest.feature_version = trainer.feature_version
    manifest.features = options.features or manifest.features
    manifest.settings["reading"] = {name: getattr(options, name) for name in _READING_OPTIONS}
    model.arrays["training_rows"] = np.unique(splits.identities(dataset))[: trainer.remembered_rows]
    notes, figures = [*dataset.notes, *giveaways(dataset)], {}
    if trial.calibration is not None and trial.threshold is not None:
        model.calibration, manifest.thresholds["suspicious"] = trial.calibration, trial.threshold
        figures[BUDGET_FIGURES["suspicious"]] = rate
        if trainer.malicious_rarity and not trial.calibration.shortfall(strict := rate / trainer.malicious_rarity):
            manifest.thresholds["malicious"] = max(trial.calibration.threshold(strict), trial.threshold)
            figures[BUDGET_FIGURES["malicious"]] = strict
        notes += filter(None, [trial.calibration.shortfall(rate)])
        if trainer.trait_names and options.method == trainer.own_methods[0]:
            held_back = dataset.take(np.concatenate([split.held_back for split in plan.splits]))
            reference_from(trainer, held_back, trial.held_back_scores, options.seed).store_in(
                model, trainer.trait_names
            )
    if trial.evaluation is not None:
        figures |= {name: figure.value for name, figure in trial.evaluation.figures.items()}
        trial.evaluation.notes = notes
    content = f"{len(dataset):,} rows"
    if dataset.labels is not None:
        counts = zip(*np.unique(dataset.labels, return_counts=True), strict=True)
        content += f" ({listed([f'{count:,} {label}' for label, count in counts])})"
    manifest.card = Card(
        data=f"{content} from {listed([Path(each).name for each in inputs])}",
        split=trial.evaluation.split if trial.evaluation else plan.description,
        figures=figures,
        notes=[*manifest.card.notes, *notes],
    )
    return model
