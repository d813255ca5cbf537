"""Learning from verdicts on mail."""

import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.learning.adapting import Example, Learner
from tocsin.detectors.mail import KIND
from tocsin.detectors.mail.judging.examine import Examined
from tocsin.detectors.mail.judging.model import SIGNS, as_rows
from tocsin.detectors.mail.judging.report import message_id
from tocsin.learn.correction import log_odds
from tocsin.learn.data.dataset import Fitted

if TYPE_CHECKING:
    from tocsin.detectors.mail.detector import Messages

_SLOTS = 1024
_MOST_SITES = 5


def correction_features(messages: Sequence[Examined]) -> NDArray[np.float32]:
    """The signs, and hashes of the sender and of the links' sites, from which no message can be read back."""
    slots = np.zeros((len(messages), _SLOTS), np.float32)
    for row, each in zip(slots, messages, strict=True):
        sites = list(dict.fromkeys(judged.link.site for judged in each.links))[:_MOST_SITES]
        # With whether it is proven, so that a cleared sender's name is of no use to a forger.
        sender, is_proven = each.envelope.sender, each.envelope.is_aligned
        for fact in (f"{sender.address} {is_proven}", f"{sender.site} {is_proven}", *sites):
            row[zlib.crc32(fact.encode()) % _SLOTS] = 1
    return np.hstack([as_rows([each.signs for each in messages]), slots], dtype=np.float32)


class MailLearner(Learner):
    kind = KIND.name

    def __init__(self, base: str, threshold: float, model: Fitted) -> None:
        self.base, self.threshold, self._model = base, threshold, model

    def examples_in(self, batch: "Messages") -> dict[str, Example]:
        features = correction_features(batch.messages)
        margins = log_odds(self._model.predict(features[:, : len(SIGNS)]).scores) - log_odds(self.threshold)
        rows = zip(batch.messages, features, margins.tolist(), strict=True)
        return {message_id(each): Example(self.base, row, margin) for each, row, margin in rows}
