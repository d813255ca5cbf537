"""The one place where calibration scores and a budget of false alarms become verdicts and rates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tocsin.findings import FalseAlarms, Verdict
from tocsin.models.calibration import Calibration
from tocsin.models.modelfile import Model


@dataclass(frozen=True)
class Thresholds:
    """The lowest score of each verdict. `per` is what the rates of `calibration` are counted per.

    >>> thresholds = Thresholds.within(Calibration.fit(np.arange(1000) / 1000), 0.01, "link")
    >>> thresholds.verdict(0.995), thresholds.false_alarms(0.995)
    ('suspicious', FalseAlarms(rate=0.005, per='link'))
    """

    suspicious: float = math.inf
    malicious: float = math.inf
    calibration: Calibration | None = None
    per: str = ""
    halving: float | None = None
    """Where scores are points of evidence, how many of them halve the rate beyond the highest harmless score."""

    @classmethod
    def within(cls, calibration: Calibration, budget: float, per: str = "", halving: float | None = None) -> Thresholds:
        """Flag as much as `budget` allows.

        With `halving`, a budget below the least rate that was measured is reached by going on in such steps.
        """
        least = float(calibration.rates[-1])
        if halving and budget < least:
            cut = float(calibration.scores[-1]) + halving * math.log2(least / budget)
        else:
            cut = calibration.threshold(budget)
        return cls(cut, math.inf, calibration, per, halving)

    @classmethod
    def given(
        cls, cuts: Mapping[str, float], calibration: Calibration | None, per: str, budget: float | None
    ) -> Thresholds:
        """A model's own `cuts`, of which the user's `budget` moves the one for `suspicious`."""
        suspicious = calibration.threshold(budget) if budget and calibration else cuts.get("suspicious", math.inf)
        return cls(suspicious, max(cuts.get("malicious", math.inf), suspicious), calibration, per)

    @classmethod
    def of(cls, model: Model, per: str, budget: float | None = None) -> Thresholds:
        return cls.given(model.manifest.thresholds, model.calibration, per, budget)

    def verdict(self, score: float) -> Verdict:
        return "malicious" if score >= self.malicious else "suspicious" if score >= self.suspicious else "unflagged"

    def false_alarms(self, score: float) -> FalseAlarms | None:
        return self.each_false_alarms([score])[0]

    def each_false_alarms(self, scores: ArrayLike) -> list[FalseAlarms | None]:
        if self.calibration is None:
            return [None] * np.size(scores)
        if not self.halving:
            return [FalseAlarms(rate, self.per) for rate in self.calibration.rate(scores).tolist()]
        highest = self.calibration.scores[-1]
        beyond = np.maximum(np.asarray(scores) - highest, 0)
        rates = self.calibration.rate(np.minimum(scores, highest)) * 0.5 ** (beyond / self.halving)
        return [FalseAlarms(rate, self.per, far > 0) for rate, far in zip(rates.tolist(), beyond.tolist(), strict=True)]
