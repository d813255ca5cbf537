"""The one way of adapting, for verdicts and feeds alike: correct a frozen model, and then calibrate it again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.learning.reference import Reference, Role, Traits
from tocsin.findings import Finding
from tocsin.learn.arrays import Floats
from tocsin.learn.correction import Correction, Lesson, log_odds, probability
from tocsin.learn.data.dataset import Dataset, Fitted
from tocsin.models.calibration import Calibration
from tocsin.models.modelfile import Card, Model

BUDGET_FIGURES = {"suspicious": "false alarms asked for", "malicious": "false alarms asked for, as malicious"}
# Verdicts are rich in threats and traffic is not, so a new false alarm must cost more than a miss.
_FALSE_ALARM_COST = 8
# For each label: the weight of the whole reference, and the penalty. So no feed crowds out what the model knew.
_REHEARSAL, _PENALTY = 16, 0.002
# Fewer labels than this are restrained as firmly as so many, and therefore change less.
_FULL_LESSON = 250


class Example(NamedTuple):
    """`margin` is the log-odds by which the frozen model named `base` put it above its threshold."""

    base: str
    features: NDArray[np.float32]
    margin: float


class Batch(NamedTuple):
    features: NDArray[np.float32]
    margins: Floats

    def take(self, index: NDArray[np.bool_] | slice) -> Batch:
        return Batch(self.features[index], self.margins[index])


class Adaptation(NamedTuple):
    """There is no `calibration`, and so there are no `thresholds`, without harmless subjects that were kept apart."""

    correction: Correction
    calibration: Calibration | None
    thresholds: dict[str, float]


def budgets_of(model: Model, asked: float | None) -> dict[str, float]:
    """The false alarms that each verdict is allowed, of which the user can move those of `suspicious`."""
    figures = model.manifest.card.figures
    own = {verdict: figures[name] for verdict, name in BUDGET_FIGURES.items() if name in figures}
    return own | ({"suspicious": asked} if asked else {})


class Learner:
    """Learns a small correction on top of a frozen model."""

    kind: str
    base: str
    threshold: float
    budgets: Mapping[str, float] = {}

    def fit(self, verdicts: Batch, malicious: NDArray[np.bool_], ordinary: Batch, card: Card) -> Model:
        """An update from verdicts, to be given beside the base model."""
        correction, calibration, thresholds = self.adapt(verdicts, malicious, self.reference(), ordinary)
        update = correction.to_model(self.kind, card)
        update.calibration, update.manifest.thresholds = calibration, thresholds
        return update

    def adapt(
        self, labelled: Batch, malicious: NDArray[np.bool_], reference: Reference | None, ordinary: Batch | None = None
    ) -> Adaptation:
        """The reference and ordinary traffic are asked to keep their scores, which confines the change."""
        weights = np.where(malicious | (labelled.margins >= 0), 1, _FALSE_ALARM_COST)
        parts = [(*labelled, malicious.astype(float), weights)]
        rehearsed = [(ordinary, _FALSE_ALARM_COST * max(len(malicious) / len(ordinary.margins), 1))] if ordinary else []
        size = max(len(malicious), _FULL_LESSON)
        if reference and (is_known := reference.roles != Role.APART).any():
            rehearsed.append((self.batch_from(reference.take(is_known)), _REHEARSAL * size / is_known.sum()))
        parts += [(*batch, probability(batch.margins), np.full(len(batch.margins), each)) for batch, each in rehearsed]
        features, margins, wanted, weights = map(np.concatenate, zip(*parts, strict=True))
        correction = self._correction(
            features, Lesson(margins, wanted, weights, _PENALTY * size), bool(malicious.all())
        )
        if not reference or not (is_apart := reference.roles == Role.APART).any():
            return Adaptation(correction, None, {})
        return self._calibrated(correction, self.batch_from(reference.take(is_apart)))

    def _calibrated(self, correction: Correction, harmless: Batch) -> Adaptation:
        """Every score is moved so that the budget falls on the base model's threshold, where a margin is 0."""
        margins = harmless.margins + correction.shift(self._inputs(harmless.features))
        # The step keeps subjects that tie with the highest harmless one below the threshold, however they are rounded.
        excess = Calibration.fit(margins).threshold(self.budgets["suspicious"]) + 1e-4
        calibration = Calibration.fit(probability(margins - excess + log_odds(self.threshold)))
        thresholds = {"suspicious": self.threshold}
        if (strict := self.budgets.get("malicious")) and not calibration.shortfall(strict):
            thresholds["malicious"] = max(calibration.threshold(strict), self.threshold)
        return Adaptation(replace(correction, bias=correction.bias - excess), calibration, thresholds)

    def margins(self, update: Model | None, batch: Batch) -> Floats:
        """The margins once `update` is applied."""
        if update is None:
            return batch.margins
        return batch.margins + Correction.from_model(update).shift(self._inputs(batch.features))

    def can_compare_with(self, update: Model) -> bool:
        """Whether `margins` can apply an update that an earlier release made."""
        return True

    def batch_of(self, examples: Sequence[Example]) -> Batch:
        return Batch(np.array([each.features for each in examples]), np.array([each.margin for each in examples]))

    def batch_from(self, reference: Reference) -> Batch:
        return Batch(self.features_of(reference.traits), reference.frozen + reference.shifts - log_odds(self.threshold))

    def reference(self) -> Reference | None:
        """What the base model keeps to rehearse and to calibrate on."""
        return None

    def features_of(self, traits: Traits) -> NDArray[np.float32]:
        """For a kind that has a reference."""
        raise NotImplementedError

    def examples_of(self, findings: Sequence[Finding]) -> list[Example | None]:
        """For a kind whose findings hold all of their evidence, so that it can be read again at any time."""
        return [None] * len(findings)

    def examples_in(self, batch: Any) -> dict[str, Example]:
        """For the other kinds: by finding id, from a batch that its detector has just judged."""
        return {}

    def _correction(self, features: NDArray[np.float32], lesson: Lesson, only_threats: bool) -> Correction:
        return Correction.fit(self._inputs(features), lesson, self.base)

    def _inputs(self, features: NDArray[np.float32]) -> NDArray[Any]:
        return features.astype(np.float64)


class FeedLearner(Learner):
    """For `train --from`, whose correction becomes part of a model that stands alone."""

    def shifts(self, correction: Correction, reference: Reference) -> Floats:
        return correction.shift(self._inputs(self.features_of(reference.traits)))

    def frozen_scores(self, dataset: Dataset) -> Floats:
        """From the model as it was trained, before any adapting."""
        raise NotImplementedError

    def corrected(self, correction: Correction) -> Fitted:
        """The model as it was trained, with `correction` in the place of any earlier one."""
        raise NotImplementedError
