"""Learning from analysts' verdicts: subjects as features that can be kept, and a correction fitted to them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.findings import Finding
from tocsin.learn.arrays import Floats
from tocsin.learn.correction import Correction, probability
from tocsin.models.modelfile import Card, Model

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


class Learner:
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

    def examples_of(self, findings: Sequence[Finding]) -> list[Example | None]:
        """For a kind whose findings hold all of their evidence, so that it can be read again at any time."""
        return [None] * len(findings)

    def examples_in(self, batch: Any) -> dict[str, Example]:
        """For the other kinds: by finding id, from a batch that its detector has just judged."""
        return {}

    def _inputs(self, features: NDArray[np.float32]) -> Floats:
        return features.astype(np.float64)
