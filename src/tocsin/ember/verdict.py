"""Models that say whether a program is malicious, from its raw features."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from tocsin.ember import published
from tocsin.ember.features.columns import FeatureSet, Matrix
from tocsin.ember.features.compact import COMPACT
from tocsin.ember.features.ember import EMBER2024
from tocsin.ember.features.record import Record, is_library
from tocsin.errors import TocsinError
from tocsin.findings import FalseAlarms, Reason, Verdict
from tocsin.intake.source import Source
from tocsin.learn.arrays import Floats, in_batches
from tocsin.learn.correction import Correction, log_odds, probability
from tocsin.learn.data.dataset import Predictions, Rows
from tocsin.learn.trees.booster import Booster
from tocsin.learn.trees.lightgbm_text import checked_booster
from tocsin.learn.trees.shapley import TreeExplainer
from tocsin.models.calibration import Calibration
from tocsin.models.modelfile import Manifest, Model
from tocsin.models.thresholds import Thresholds

_FEATURE_SETS = {features.name: features for features in (EMBER2024, COMPACT)}
# At the customary 0.5, the published model flags half of all ordinary executables.
EMBER_THRESHOLDS = {"suspicious": 0.9, "malicious": 0.98}
FINE_TUNED = "fine-tuned from"
"""How a note on the card of such a model begins."""
_MOST_REASONS = 5
_COLUMNS_TO_TRY = 30


def feature_set(name: str) -> FeatureSet:
    if name not in _FEATURE_SETS:
        raise TocsinError(f"programs have no feature set {name!r}; choose from {', '.join(_FEATURE_SETS)}")
    return _FEATURE_SETS[name]


def correction_features(rows: Matrix) -> Floats:
    """Sizes and counts span many magnitudes, which a linear correction cannot."""
    return np.asarray(np.arcsinh(rows), np.float64)


class Judgement(NamedTuple):
    score: float
    verdict: Verdict
    false_alarms: FalseAlarms | None
    reasons: list[Reason]
    label: str | None


class Measured(NamedTuple):
    """A program's row, and its score before any correction."""

    row: Matrix
    score: float


class VerdictModel(ABC):
    name: str
    features: FeatureSet
    thresholds: dict[str, float]
    correction: Correction | None = None
    is_fine_tuned = False

    @abstractmethod
    def score(self, row: Matrix) -> float: ...

    @abstractmethod
    def _shares(self, row: Matrix, flagged: bool) -> Iterable[tuple[int, float]]:
        """Columns and their shares of the evidence, strongest first."""

    @abstractmethod
    def _calibration(self, record: Record) -> tuple[Calibration | None, str]:
        """The harmless scores of programs like this one, and what to call such a program."""

    def _label(self, row: Matrix, flagged: bool) -> str | None:
        return None

    def measure(self, record: Record) -> Measured:
        row = self.features.vectorise([record])
        return Measured(row, self.score(row))

    def judge(
        self, record: Record, budget: float | None, explain_unflagged: bool, measured: Measured | None = None
    ) -> Judgement:
        """`budget` replaces the model's own threshold for `suspicious`."""
        row, score = measured or self.measure(record)
        if self.correction:
            score = float(probability(log_odds(score) + self.correction.shift(correction_features(row))[0]))
        thresholds = Thresholds.given(self.thresholds, *self._calibration(record), budget)
        if self.correction or self.is_fine_tuned:  # No harmless programs are kept to measure the rates on again.
            thresholds = replace(thresholds, calibration=None)
        flagged = score >= thresholds.suspicious
        shares: dict[str, float] = {}
        if flagged or explain_unflagged:
            for column, share in self._shares(row, flagged):
                if text := self.features.describe(record, column, float(row[0, column])):
                    shares[text] = shares.get(text, 0) + share
                if len(shares) == _MOST_REASONS:
                    break
        strongest = sorted(shares, key=lambda text: -abs(shares[text]))
        reasons = [Reason(text[0].upper() + text[1:], round(shares[text], 4)) for text in strongest]
        label = self._label(row, flagged)
        return Judgement(score, thresholds.verdict(score), thresholds.false_alarms(score), reasons, label)


def _checked_text(path: Path, content: bytes) -> bytes:
    if not content.startswith(b"tree"):
        raise TocsinError(f"{path}: it is neither a model from `tocsin train` nor a LightGBM text model")
    try:
        booster = checked_booster(content.decode(errors="replace"))
    except TocsinError as error:
        raise TocsinError(f"{path}: {error}") from error
    if (booster.width, booster.outputs) != (len(EMBER2024.columns), 1):
        raise TocsinError(
            f"{path}: it is not a two-class model of the 2,568 EMBER2024 columns; "
            "for EMBER 2017 or 2018, train on the data with `tocsin train pe`"
        )
    return booster.text()


class EmberModel(VerdictModel):
    """A LightGBM text model over the EMBER2024 columns."""

    features = EMBER2024
    thresholds = EMBER_THRESHOLDS

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self._content = content = content or Source(str(path), path).read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        self._text = content if digest == published.SHA256 else _checked_text(path, content)
        self._booster = Booster(self._text)
        self.name = f"{published.NAME if digest == published.SHA256 else path.stem} {digest[:12]}"
        self._calibrations = {}
        if digest == published.SHA256:
            measured = msgspec.json.decode((resources.files(__package__) / "benign_scores.json").read_bytes())
            self._calibrations = {unit: Calibration.fit(scores) for unit, scores in measured.items()}

    @cached_property
    def _explainer(self) -> TreeExplainer:
        return TreeExplainer(self._text.decode())

    def score(self, row: Matrix) -> float:
        return float(self.predict(row).scores[0])

    def predict(self, rows: Rows) -> Predictions:
        return Predictions(
            in_batches(lambda batch: self._booster.probabilities(np.asarray(batch, np.float32))[:, 0], rows)
        )

    def importances(self) -> dict[str, float]:
        """Each column's share of the gain, highest first."""
        gains = self._booster.gains()
        return {self.features.columns[at]: float(gains[at] / gains.sum()) for at in np.argsort(-gains, kind="stable")}

    def to_model(self, kind: str) -> Model:
        manifest = Manifest(kind=kind, method=self.name, features=self.features.name, thresholds=self.thresholds)
        manifest.settings["reading"] = {"features": self.features.name}
        return Model(manifest, blobs={"lightgbm": self._content})

    def _shares(self, row: Matrix, flagged: bool) -> Iterable[tuple[int, float]]:
        """SHAP values toward the verdict that was given. Those that speak for the program are negative."""
        side = 1 if flagged else -1
        values = np.maximum(side * self._explainer.contributions(row)[0], 0)
        strongest = np.argsort(-values, kind="stable")[:_COLUMNS_TO_TRY]
        return [(int(column), float(side * values[column] / values.sum())) for column in strongest if values[column]]

    def _calibration(self, record: Record) -> tuple[Calibration | None, str]:
        unit = "DLL" if is_library(record) else "executable"
        return self._calibrations.get(unit), unit


class TrainedModel(VerdictModel):
    """A model from `tocsin train pe`."""

    def __init__(self, model: Model) -> None:
        from tocsin.learn.predictor import Predictor

        self.predictor = Predictor.from_model(model)
        self.saved = model
        self.is_fine_tuned = any(note.startswith(FINE_TUNED) for note in model.manifest.card.notes)
        self.name, self.thresholds = model.name, model.manifest.thresholds
        self.features = feature_set(model.manifest.features)
        self._column_numbers = {name: number for number, name in enumerate(self.features.columns)}

    def score(self, row: Matrix) -> float:
        return float(self.predictor.predict(row).scores[0])

    def _shares(self, row: Matrix, flagged: bool) -> Iterable[tuple[int, float]]:
        (contributions,) = self.predictor.explain(row, top=_COLUMNS_TO_TRY)
        return [(self._column_numbers[each.column], each.share) for each in contributions]

    def _calibration(self, record: Record) -> tuple[Calibration | None, str]:
        return self.saved.calibration, "program"

    def _label(self, row: Matrix, flagged: bool) -> str | None:
        if not self.predictor.classes:
            return None
        return str(self.predictor.predict(row).labels(self.predictor.harmless, np.array([flagged]))[0])
