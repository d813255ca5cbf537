"""What programs and traces share in using a family model: training it, and putting its answer into words."""

from collections.abc import Sequence
from itertools import compress
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tocsin.detectors.learning.labels import harmless_label
from tocsin.detectors.learning.trainer import TrainOptions
from tocsin.findings import FalseAlarms, Reason, Verdict
from tocsin.learn.arrays import Floats
from tocsin.learn.data.dataset import Dataset
from tocsin.learn.data.samples import Sample, dataset_of
from tocsin.learn.families import UNKNOWN, FamilyModel, Neighbour, Pattern, Recipe
from tocsin.learn.sequences.bags import Bag, hexadecimal
from tocsin.models.modelfile import Model
from tocsin.models.thresholds import Thresholds

if TYPE_CHECKING:
    import polars as pl

# The methods that suit thousands of sparse columns.
# Methods that try each of 30,000 patterns at every step take minutes, so they race only when named.
CONTENDERS = ["svm", "kernel-ridge", "logistic", "forest", "knn", "nearest"]
_BYTE_PATTERNS_SHOWN = 100
_LONGEST_PATTERN = 160
_LONGEST_NAME = 32


def labelled_dataset(samples: Sequence[Sample], labels: Sequence[str], normal: str | None, notes: list[str]) -> Dataset:
    """Of the samples that have a label, or of all if none has. A label keeps the letter case that it first had."""
    spellings = {label.lower(): label for label in reversed(labels)}
    if kept := [spellings[label.lower()] for label in labels if label]:
        dataset = dataset_of(list(compress(samples, labels)), kept, harmless_label(np.array(kept), normal))
        if unlabelled := len(labels) - len(kept):
            notes = [*notes, f"{unlabelled:,} samples without a label were left out"]
    else:
        dataset = dataset_of(samples, None, None)
    caveats, counts = np.unique([note for sample in dataset.rows for note in sample.notes], return_counts=True)
    dataset.notes = notes + [f"{count:,} of the samples: {note}" for note, count in zip(caveats, counts, strict=True)]
    return dataset


def fit_families(dataset: Dataset, options: TrainOptions) -> FamilyModel:
    views, method = tuple(dataset.rows[0].views), options.method or CONTENDERS[0]
    recipe = Recipe(views, method, options.select, options.balance, options.seed, options.parameters)
    return FamilyModel.fit(dataset, recipe)


def sample_frame(samples: Sequence[Sample]) -> pl.DataFrame:
    """One row a sample: a view's tokens are a column of text, and its measures a column each."""
    import polars as pl

    rows = []
    for sample in samples:
        row: dict[str, Any] = {"subject": sample.name}
        for view, observation in sample.views.items():
            if isinstance(bag := observation.sequence, Bag):
                longest = np.flatnonzero(bag.keys >> 48)
                commonest = longest[np.argsort(-bag.counts[longest].astype(int), kind="stable")[:_BYTE_PATTERNS_SHOWN]]
                row[view] = " ".join(hexadecimal(key) for key in bag.keys[commonest].tolist())
            elif text := observation.sequence or observation.terms:
                row[view] = text
            row |= {f"{view}.{name}": float(value) for name, value in observation.measures.items()}
        rows.append(row)
    return pl.DataFrame(rows, infer_schema_length=None)


class FamilyVerdict(NamedTuple):
    score: float
    verdict: Verdict
    title: str
    reasons: list[Reason]
    false_alarms: FalseAlarms | None
    details: dict[str, Any]


def _in_words(pattern: Pattern, sample: Sample) -> str:
    if pattern.part == "measures":
        value = sample.views[pattern.view].measures.get(pattern.name, 0)
        return f"In the {pattern.view} view, {pattern.name} is {value:.4g}"
    name = pattern.name if len(pattern.name) <= _LONGEST_PATTERN else pattern.name[:_LONGEST_PATTERN] + "…"
    return f"Its call graph has {name}" if pattern.view == "callgraph" else f"Its {pattern.view} include {name}"


def _briefly(neighbour: Neighbour) -> str:
    """`details` has the whole name."""
    name = PurePath(neighbour.name).name
    shown = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
    return f"{shown} ({neighbour.family}, {neighbour.likeness:.0%} alike)"


class FamilyJudge:
    """A model with a harmless class flags by its threshold. One without flags whatever it can name."""

    def __init__(self, model: Model, unit: str, budget: float | None) -> None:
        self._thresholds = Thresholds.of(model, unit, budget)
        self._families = FamilyModel.from_model(model)
        self.name, self.views = model.name, self._families.views

    @property
    def knows_harmless(self) -> bool:
        return self._thresholds.calibration is not None

    def unfamiliar_share(self, sample: Sample) -> float:
        """The share of a sample's distinct tokens that training never saw."""
        parts = self._families.encoder.parts_ if self._families.encoder else []
        for view, part, miner in parts:
            if (
                part == "sequence"
                and isinstance(text := sample.views[view].sequence, str)
                and (tokens := set(text.split()))
            ):
                return len(tokens.difference(miner.tokens_)) / len(tokens)
        return 0.0

    def judge(self, samples: Sequence[Sample], explain_unflagged: bool) -> list[FamilyVerdict]:
        predictions = self._families.predict(samples)
        assert predictions.probabilities is not None
        outputs = zip(samples, predictions.scores.tolist(), predictions.probabilities, strict=True)
        verdicts = [self._verdict(*output) for output in outputs]
        shown = [at for at, each in enumerate(verdicts) if explain_unflagged or each.verdict != "unflagged"]
        for at, patterns in zip(shown, self._families.patterns([samples[at] for at in shown]), strict=True):
            reasons = [Reason(_in_words(each, samples[at]), round(each.share, 4)) for each in patterns]
            verdicts[at] = verdicts[at]._replace(reasons=[*reasons[:2], *verdicts[at].reasons, *reasons[2:]])
        return verdicts

    def _verdict(self, sample: Sample, score: float, probabilities: Floats) -> FamilyVerdict:
        """Without the patterns behind it, which are found faster for many samples at once."""
        predictor = self._families.predictor
        harmless = predictor.harmless
        naming = self._families.name(sample, probabilities, [each for each in predictor.classes if each != harmless])
        label, confidence, rate = naming.family, naming.confidence, None
        flagged = label != UNKNOWN
        if self.knows_harmless:
            flagged, rate = score >= self._thresholds.suspicious, self._thresholds.false_alarms(score)
            label, confidence = (label, confidence) if flagged else (str(harmless), 1 - score)
        nearest = ", ".join(map(_briefly, naming.neighbours))
        reasons = [Reason(f"Nearest known: {nearest}", 0.0)] if nearest else []
        if label == UNKNOWN:
            title = f"Of no known family; {naming.likeliest} comes closest"
        else:
            title = (
                f"Resembles the {self._thresholds.per}s labelled {label}, with {min(confidence, 0.99):.0%} confidence"
            )
        details = {
            "label": label,
            "likeliest": naming.likeliest,
            "confidence": confidence,
            "nearest": [neighbour._asdict() for neighbour in naming.neighbours],
        }
        return FamilyVerdict(score, "suspicious" if flagged else "unflagged", title, reasons, rate, details)
