"""Thresholds and false-alarm rates, from the scores of harmless evidence that training did not see."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Thresholds lie in the tail, so that is kept whole and the body is thinned.
_TAIL_POINTS = 2000
_BODY_POINTS = 1000
# A rate measured from fewer false alarms than this can easily be wrong by a factor of two.
_ALARMS_FOR_SUPPORT = 5


@dataclass(frozen=True)
class Calibration:
    """How often harmless evidence scores at least so high.

    >>> calibration = Calibration.fit(np.arange(1000) / 1000)
    >>> float(calibration.rate(calibration.threshold(0.01)))
    0.01
    """

    scores: NDArray[np.float64]
    """Distinct harmless scores, ascending."""
    rates: NDArray[np.float64]
    """False alarms per unit of exposure at or above each of `scores`."""
    exposure: float
    """How much harmless evidence stands behind the rates: rows, links or host-days."""

    @classmethod
    def fit(
        cls, harmless: ArrayLike, *, weights: ArrayLike | None = None, exposure: float | None = None
    ) -> Calibration:
        """Count `harmless` scores per row, or per `exposure` (such as host-days) where that is given."""
        values = np.asarray(harmless, dtype=np.float64).ravel()
        if not values.size or not np.isfinite(values).all():
            raise ValueError("calibration needs at least one harmless score, and only finite ones")
        mass = np.ones(values.size) if weights is None else np.asarray(weights, dtype=np.float64)
        scores, position = np.unique(values, return_inverse=True)
        at_or_above = np.bincount(position, mass / mass.mean())[::-1].cumsum()[::-1]
        kept = np.arange(scores.size)
        if scores.size > _TAIL_POINTS + _BODY_POINTS:
            ranks = np.geomspace(_TAIL_POINTS, scores.size, _BODY_POINTS).round().astype(np.int64)
            kept = np.union1d(scores.size - ranks, kept[-_TAIL_POINTS:])
        total = float(values.size if exposure is None else exposure)
        return cls(scores[kept], at_or_above[kept] / total, total)

    def rate(self, scores: ArrayLike) -> NDArray[np.float64]:
        """The false-alarm rate at each score. Above every harmless score it is the lowest measurable, never zero."""
        position = np.searchsorted(self.scores, scores, side="left")
        return np.asarray(np.append(self.rates, min(self.rates[-1], 1 / self.exposure))[position])

    def threshold(self, rate: float) -> float:
        """The lowest cut at which flagging `score >= cut` stays within `rate`, halfway between harmless scores."""
        first = int(np.searchsorted(-self.rates, -rate * (1 + 1e-9), side="left"))
        if first == 0:
            return float(self.scores[0])
        below = float(self.scores[first - 1])
        above = float(self.scores[first]) if first < self.scores.size else below
        return max((below + above) / 2, math.nextafter(below, math.inf))

    def shortfall(self, rate: float, unit: str = "harmless rows") -> str | None:
        """A warning for the user if there is too little data to support `rate`."""
        needed = math.ceil(_ALARMS_FOR_SUPPORT / rate)
        if self.exposure >= needed:
            return None
        return (
            f"too little data to support a false-alarm rate of {rate:g}: {self.exposure:,.0f} {unit} were held back "
            f"and about {needed:,} are needed, so the real rate may be higher"
        )
