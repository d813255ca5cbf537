"""Learning from verdicts on mail, and from feeds of it."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.learning.adapting import Example, FeedLearner, Learner, budgets_of
from tocsin.detectors.learning.reference import Reference, Traits
from tocsin.detectors.mail import KIND
from tocsin.detectors.mail.judging.examine import Examined
from tocsin.detectors.mail.judging.model import SIGNS, SignModel, as_rows
from tocsin.detectors.mail.judging.report import message_id
from tocsin.learn.arrays import Floats
from tocsin.learn.correction import Correction, Lesson, log_odds
from tocsin.learn.data.dataset import Dataset, Fitted
from tocsin.models.modelfile import Model
from tocsin.models.thresholds import Thresholds

if TYPE_CHECKING:
    from tocsin.detectors.mail.detector import Messages

_SLOTS = 1024
_MOST_SITES = 5
_FULL_STRENGTH = 60_000
TRAITS = (*SIGNS, "sender", "sender's site", *(f"site {number}" for number in range(_MOST_SITES)))


def traits_of(messages: Sequence[Examined]) -> Traits:
    """The signs, and hashes of the sender and of the links' sites, from which no message can be read back."""
    slots = np.zeros((len(messages), len(TRAITS) - len(SIGNS)), np.uint16)
    for row, each in zip(slots, messages, strict=True):
        sites = list(dict.fromkeys(judged.link.site for judged in each.links))[:_MOST_SITES]
        # With whether it is proven, so that a cleared sender's name is of no use to a forger.
        sender, is_proven = each.envelope.sender, each.envelope.is_aligned
        facts = f"{sender.address} {is_proven}", f"{sender.site} {is_proven}", *sites
        row[: len(facts)] = [1 + zlib.crc32(fact.encode()) % _SLOTS for fact in facts]
    return np.hstack([(as_rows([each.signs for each in messages]) * _FULL_STRENGTH).round().astype(np.uint16), slots])


def correction_features(traits: Traits) -> NDArray[np.float32]:
    slots = np.zeros((len(traits), 1 + _SLOTS), np.float32)
    np.put_along_axis(slots, traits[:, len(SIGNS) :].astype(np.intp), 1, axis=1)
    return np.hstack([traits[:, : len(SIGNS)] / _FULL_STRENGTH, slots[:, 1:]], dtype=np.float32)


class MailLearner(Learner):
    kind = KIND.name

    def __init__(self, saved: Model, model: Fitted, budget: float | None) -> None:
        self.base, self.threshold = saved.name, Thresholds.of(saved, "", budget).suspicious
        self.budgets, self._saved, self._model = budgets_of(saved, budget), saved, model

    def reference(self) -> Reference | None:
        return Reference.within(self._saved, TRAITS)

    def features_of(self, traits: Traits) -> NDArray[np.float32]:
        return correction_features(traits)

    def examples_in(self, batch: Messages) -> dict[str, Example]:
        features = correction_features(traits_of(batch.messages))
        margins = log_odds(self._model.predict(features[:, : len(SIGNS)]).scores) - log_odds(self.threshold)
        rows = zip(batch.messages, features, margins.tolist(), strict=True)
        return {message_id(each): Example(self.base, row, margin) for each, row, margin in rows}

    def _correction(self, features: NDArray[np.float32], lesson: Lesson, only_threats: bool) -> Correction:
        """As in the model itself, no sign ever counts for a message."""
        return Correction.fit(features, lesson, self.base, rising=len(SIGNS))


class MailFeedLearner(MailLearner, FeedLearner):
    """A feed's senders will not write again, so it only changes the weights of the signs."""

    def __init__(self, saved: Model, budget: float | None) -> None:
        model = SignModel.from_model(saved)
        super().__init__(saved, model, budget)
        self._frozen = model.frozen or model

    def features_of(self, traits: Traits) -> NDArray[np.float32]:
        return (traits[:, : len(SIGNS)] / _FULL_STRENGTH).astype(np.float32)

    def frozen_scores(self, dataset: Dataset) -> Floats:
        return self._frozen.predict(dataset.rows).scores

    def corrected(self, correction: Correction) -> SignModel:
        frozen = self._frozen
        return SignModel(frozen.weights + correction.weights, frozen.bias + float(correction.bias[0]), frozen)

    def _correction(self, features: NDArray[np.float32], lesson: Lesson, only_threats: bool) -> Correction:
        correction = super()._correction(features, lesson, only_threats)
        return replace(correction, low=np.zeros(len(SIGNS)), high=np.ones(len(SIGNS)))
