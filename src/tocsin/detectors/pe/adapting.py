"""Learning from verdicts on programs."""

from dataclasses import replace

import msgspec
import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.learning.adapting import Batch, Example, Learner
from tocsin.detectors.pe.detector import Sighting
from tocsin.ember.verdict import FINE_TUNED, TrainedModel, VerdictModel, correction_features
from tocsin.findings import stable_id
from tocsin.learn.arrays import Floats
from tocsin.learn.correction import log_odds
from tocsin.models.modelfile import Card, Model


def learner_for(model: VerdictModel) -> Learner:
    if isinstance(model, TrainedModel) and model.saved.manifest.method == "mlp":
        return FineTuner(model)
    return ProgramLearner(model)


class ProgramLearner(Learner):
    kind = "pe"

    def __init__(self, model: VerdictModel) -> None:
        self.base, self.threshold, self._model = model.name, model.thresholds["suspicious"], model

    def examples_in(self, batch: Sighting) -> dict[str, Example]:
        if not (program := batch.specimen.program):
            return {}
        row, score = batch.measured(self._model, program.record)
        margin = float(log_odds(score) - log_odds(self.threshold))
        return {stable_id(self.kind, program.record.sha256): Example(self.base, row[0], margin)}

    def _inputs(self, features: NDArray[np.float32]) -> Floats:
        return correction_features(features)


class FineTuner(ProgramLearner):
    """The user's own neural network is fine-tuned instead, always from its original weights."""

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
        card.notes += [f"{FINE_TUNED} {self.base}, whose thresholds it keeps; its false alarms are unknown"]
        return Model(
            msgspec.structs.replace(original.manifest, card=card), original.arrays, blobs, original.calibration
        )

    def margins(self, update: Model | None, batch: Batch) -> Floats:
        if update is None:
            return batch.margins
        return log_odds(type(self._predictor).from_model(update).predict(batch.features).scores) - log_odds(
            self.threshold
        )
