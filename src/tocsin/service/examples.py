"""Links and programs as the features that can be learned from, and the two ways of learning from them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from tocsin.learn.arrays import Floats
from tocsin.learn.correction import Correction, log_odds, probability
from tocsin.learn.modelfile import Card, Model
from tocsin.scanner.scanner import Scanner

if TYPE_CHECKING:
    from tocsin.detectors.pe.record import Record
    from tocsin.detectors.pe.verdict import TrainedModel, VerdictModel
    from tocsin.detectors.url.detector import LinkDetector

KINDS = ("url", "pe")
# Verdicts are rich in threats and traffic is not, so a new false alarm must cost more than a miss.
_FALSE_ALARM_COST = 8


class Example(NamedTuple):
    """`margin` is the log-odds by which the frozen model named `base` put it above its threshold."""

    base: str
    features: NDArray[np.float32]
    margin: float


class Batch(NamedTuple):
    features: NDArray[np.float32]
    margins: Floats

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Batch:
        return cls(np.array([each.features for each in examples]), np.array([each.margin for each in examples]))


class Learner(ABC):
    """Learns a small correction on top of a frozen model."""

    kind: str
    base: str
    threshold: float

    def fit(self, verdicts: Batch, malicious: NDArray[np.bool_], ordinary: Batch, card: Card) -> Model:
        """Ordinary traffic is asked to keep the scores that it has, which confines the change to what was corrected."""
        features = np.concatenate([verdicts.features, ordinary.features])
        margins = np.concatenate([verdicts.margins, ordinary.margins])
        wanted = np.concatenate([malicious.astype(float), probability(ordinary.margins)])
        anchor = _FALSE_ALARM_COST * max(len(malicious) / len(ordinary.margins), 1)
        weights = np.concatenate(
            [
                np.where(malicious | (verdicts.margins >= 0), 1, _FALSE_ALARM_COST),
                np.full(len(ordinary.margins), anchor),
            ]
        )
        return Correction.fit(self._inputs(features), margins, wanted, weights, self.base).to_model(self.kind, card)

    def margins(self, update: Model | None, batch: Batch) -> Floats:
        """The margins once `update` is applied."""
        if update is None:
            return batch.margins
        return batch.margins + Correction.from_model(update).shift(self._inputs(batch.features))

    @abstractmethod
    def _inputs(self, features: NDArray[np.float32]) -> Floats: ...


class LinkLearner(Learner):
    kind = "url"

    def __init__(self, detector: LinkDetector, model: Any) -> None:
        self.base, self.threshold, self._model = detector.model.name, detector.thresholds.suspicious, model

    def examples(self, urls: Sequence[str]) -> list[Example | None]:
        from tocsin.detectors.url.link import parse_or_none

        links = list(map(parse_or_none, urls))
        reading = self._model.read(list(filter(None, links)))
        found = zip(reading.correction_features(), (reading.log_odds - log_odds(self.threshold)).tolist(), strict=True)
        return [Example(self.base, *next(found)) if link else None for link in links]

    def _inputs(self, features: NDArray[np.float32]) -> Floats:
        return features.astype(np.float64)


class ProgramLearner(Learner):
    kind = "pe"

    def __init__(self, model: VerdictModel) -> None:
        self.base, self.threshold, self._model = model.name, model.thresholds["suspicious"], model

    def example(self, record: Record) -> Example:
        row = self._model.features.vectorise([record])
        return Example(self.base, row[0], float(log_odds(self._model.score(row)) - log_odds(self.threshold)))

    def _inputs(self, features: NDArray[np.float32]) -> Floats:
        from tocsin.detectors.pe.verdict import correction_features

        return correction_features(features)


class NetworkLearner(ProgramLearner):
    """The user's own network is fine-tuned instead, always from its original weights."""

    def __init__(self, model: TrainedModel) -> None:
        super().__init__(model)
        self._original, self._predictor = model.saved, model.predictor

    def fit(self, verdicts: Batch, malicious: NDArray[np.bool_], ordinary: Batch, card: Card) -> Model:
        from tocsin.learn.neural.fine_tuning import fine_tuned

        predictor, original = self._predictor, self._original
        harmless = predictor.classes.index(predictor.harmless or "")
        network = fine_tuned(
            predictor.estimator, predictor.matrix(verdicts.features), malicious, harmless, self.threshold
        )
        blobs = replace(predictor, estimator=network).to_model(self.kind).blobs
        card.notes += [f"fine-tuned from {self.base}, whose thresholds and false-alarm rates it keeps"]
        return Model(
            msgspec.structs.replace(original.manifest, card=card), original.arrays, blobs, original.calibration
        )

    def margins(self, update: Model | None, batch: Batch) -> Floats:
        if update is None:
            return batch.margins
        return log_odds(type(self._predictor).from_model(update).predict(batch.features).scores) - log_odds(
            self.threshold
        )


def link_learner(scanner: Scanner) -> LinkLearner | None:
    """None for a model that cannot be corrected."""
    detector: Any = scanner.assessor.detector("url")
    network = getattr(detector.judge, "model", None)
    return network and LinkLearner(detector, network)


def program_learner(scanner: Scanner) -> ProgramLearner | None:
    """None where there is no model."""
    from tocsin.detectors.pe.verdict import TrainedModel

    detector: Any = scanner.assessor.detector("pe")
    if isinstance(model := detector.verdicts, str):
        return None
    is_network = isinstance(model, TrainedModel) and model.saved.manifest.method == "mlp"
    return NetworkLearner(model) if is_network else ProgramLearner(model)
