"""What a kind supplies so that `train`, `evaluate`, `compare` and `features` work for it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from tocsin.detectors import kind_named
from tocsin.detectors.base import Recording
from tocsin.detectors.routing import gather
from tocsin.errors import TocsinError
from tocsin.findings import Coverage
from tocsin.intake.walk import Walker
from tocsin.learn import methods
from tocsin.options import ScanOptions

if TYPE_CHECKING:
    import polars as pl

    from tocsin.detectors.learning.adapting import FeedLearner
    from tocsin.detectors.learning.reference import Traits
    from tocsin.learn.data.dataset import Dataset, Fitted
    from tocsin.learn.data.splits import Split
    from tocsin.models.modelfile import Model


@dataclass(frozen=True)
class TrainOptions:
    """The user's choices. None or empty always means the kind's default."""

    method: str | None = None
    label: str | None = None
    normal: str | None = None
    """The label of harmless rows."""
    sequences: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    """Columns to read as text although they look like numbers."""
    drop: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    test: tuple[str, ...] = ()
    folds: int | None = None
    """1 holds back a fifth once, and does not train again on everything."""
    false_alarms: float | None = None
    balance: str | None = None
    select: int | None = None
    """Keep this many features."""
    views: tuple[str, ...] = ()
    features: str | None = None
    """The name of a feature set."""
    parameters: dict[str, bool | int | float | str] = field(default_factory=dict)
    """`--set NAME=VALUE`: the estimator's own parameters."""
    export: Path | None = None
    """`features --export FOLDER`: where a view writes its pictures or graphs."""
    seed: int = 0
    scan: ScanOptions = field(default_factory=ScanOptions)
    """How evidence is read, as in a scan: time zone, local networks, counters, jobs, cluster and so on."""
    start: str | None = None
    """`--from`: the model to adapt, as a path or `shipped`."""


_MOST_ROWS_TO_COMPARE_IN_PAIRS = 50_000
_OPTIONS_OF_SOME_KINDS = ("sequences", "categories", "drop", "views", "features", "export")
_OPTIONS_FOR_ROWS = ("group", "time", "test", "folds", "balance", "select", "features", "parameters")
_SPELLINGS = {"sequences": "sequence", "categories": "category", "views": "view", "parameters": "set"}


def _refuse_unused(options: TrainOptions, names: Iterable[str], subject: str) -> None:
    """Ignoring an option would give something other than what was asked for, without a word."""
    for name in names:
        if getattr(options, name):
            raise TocsinError(f"--{_SPELLINGS.get(name, name)} does not apply to {subject}")


class Trainer:
    """A kind's side of training, found as `TRAINER` in its `training` module.

    A kind with rows implements `load`; splitting, calibration, figures and the card are then done for it, with any
    of the core's methods. It overrides `fit` and `restore` only for a model of its own. A kind that learns from whole
    recordings implements `baseline` instead.
    """

    kind: ClassVar[str]
    feature_version: ClassVar[int] = 1
    own_methods: ClassVar[tuple[str, ...]] = ()
    """Names for `--method` that the kind handles itself, in `fit` or `baseline`."""
    default_false_alarms: ClassVar[float] = 0.01
    remembered_rows: ClassVar[int] = 200_000
    """A model keeps a hash of at most this many training rows, so that `evaluate` can tell them from new ones."""
    malicious_rarity: ClassVar[float | None] = None
    """If given, `malicious` gets a threshold with this many times fewer false alarms than `suspicious`."""
    trait_names: ClassVar[tuple[str, ...]] = ()
    """A kind that has some can adapt models of its first method, and implements `traits` and `feed_learner`."""
    reference_rows: ClassVar[int] = 100_000

    def own_options(self, options: TrainOptions) -> tuple[str, ...]:
        """Those of `_OPTIONS_OF_SOME_KINDS` that the kind reads. The others are refused."""
        return ()

    def check_options(self, options: TrainOptions) -> None:
        unused = [name for name in _OPTIONS_OF_SOME_KINDS if name not in self.own_options(options)]
        _refuse_unused(options, unused, f"this {self.kind} data")

    def refuse_row_options(self, options: TrainOptions) -> None:
        """For `baseline`, which has no rows to split, balance or select from."""
        _refuse_unused(options, _OPTIONS_FOR_ROWS, f"`train {self.kind}`, which learns from whole recordings")

    def refuse_with_start(self, options: TrainOptions) -> None:
        _refuse_unused(options, ("method", *_OPTIONS_FOR_ROWS), "--from, which keeps the model's own settings")

    def traits(self, dataset: Dataset, *, anonymous: bool = False) -> Traits:
        """What a model keeps of each row. Of `anonymous` ones, it must not even confirm a guess."""
        raise NotImplementedError

    def feed_learner(self, model: Model, budget: float | None) -> FeedLearner:
        raise NotImplementedError

    def baseline(self, inputs: Sequence[str], options: TrainOptions) -> Model | None:
        """A finished model with its thresholds and card, or None to go through `load` and `fit`."""
        return None

    def load(self, inputs: Sequence[str], options: TrainOptions) -> Dataset:
        """Read the inputs into rows. For `evaluate`, `options` repeats what the model was trained with."""
        raise TocsinError(f"{self.kind} has no rows to evaluate or compare; use `tocsin features`, then the table kind")

    def settled(self, dataset: Dataset, options: TrainOptions) -> TrainOptions:
        """The options with whatever `load` chose from the data filled in, so that test data is read alike."""
        return options

    def splits(self, dataset: Dataset, options: TrainOptions) -> tuple[list[Split], str] | None:
        """Splits of the kind's own with their description, or None for those by group or time."""
        return None

    def adopt(self, path: Path) -> Model | None:
        """Another tool's model file in a form that `restore` understands, or None if it is no such file."""
        return None

    def features(self, inputs: Sequence[str], options: TrainOptions) -> Iterator[pl.DataFrame] | None:
        """Batches for `tocsin features`, or None to have the detector's `read` and `features` make them."""
        return None

    def default_method(self, dataset: Dataset, options: TrainOptions) -> str:
        """The method used without `--method`."""
        if dataset.labels is None:
            return methods.DEFAULTS["anomaly"]
        if dataset.sequences:
            # Sequences become far more columns than rows. Trees try each column, and a kernel only compares rows.
            return "kernel-ridge"
        return "lightgbm" if dataset.harmless is None else methods.DEFAULTS["classifier"]

    def contenders(self, dataset: Dataset, options: TrainOptions) -> list[str]:
        """The methods that `compare` races without `--method`."""
        if dataset.sequences:
            return ["kernel-ridge", "svm", "logistic", "naive-bayes", "knn"]
        names = [name for name, method in methods.METHODS.items() if method.task == "classifier" and not method.extra]
        unsuited = ["hybrid"] if dataset.harmless is None else []
        if len(dataset) > _MOST_ROWS_TO_COMPARE_IN_PAIRS:
            unsuited += ["knn", "kernel-ridge"]
        return [name for name in names if name not in unsuited]

    def fit(self, dataset: Dataset, options: TrainOptions) -> Fitted:
        """Learn from every row given. `options.method` is always set."""
        from tocsin.learn.predictor import Predictor

        return Predictor.fit(
            dataset,
            options.method or self.default_method(dataset, options),
            balance=options.balance,
            select=options.select,
            seed=options.seed,
            parameters=options.parameters,
        )

    def restore(self, model: Model) -> Fitted:
        """The inverse of `Fitted.to_model`."""
        from tocsin.learn.predictor import Predictor

        return Predictor.from_model(model)


def trainer_for(kind: str) -> Trainer:
    """Import the kind's trainer."""
    trainer: Trainer = kind_named(kind).module("training").TRAINER
    return trainer


@contextmanager
def recordings_of(kind: str, inputs: Sequence[str], options: TrainOptions) -> Iterator[list[Recording]]:
    """The inputs as the kind's recordings. One that cannot be opened is an error: a model must not silently lack it."""
    with Walker(options.scan.password) as walker:
        recordings, left_over = gather(walker.walk(inputs), kind)
        require_read(left_over)
        if not recordings:
            raise TocsinError(f"{', '.join(inputs)}: there is no {kind} data in it")
        yield recordings


def require_read(coverage: Iterable[Coverage]) -> list[str]:
    """Fail on the first input that could not be read, and return notes on those that were read in part."""
    notes = []
    for record in coverage:
        if record.status == "unassessed":
            raise TocsinError(f"{record.source}: {'; '.join(record.notes)}")
        if record.status == "partial":
            notes.append(f"{Path(record.source).name}: {record.skipped:,} records skipped; {'; '.join(record.notes)}")
    return notes
