"""Whether recent scores still look like those of training."""

from collections import deque
from collections.abc import Iterable
from typing import Literal

import msgspec
import numpy as np

# A harmless subject's false-alarm rate is spread evenly from 0 to 1, so the expected shares follow from the edges.
_EDGES = np.array([0, 0.01, 0.1, 0.3, 0.6, 1])
_RECENT = 5000
_FEWEST = 200
# The customary mark of a large shift in the population stability index.
_LARGE_SHIFT = 0.25


class Drift(msgspec.Struct):
    """Shares of recent results in five bands, the most suspicious first, beside those of harmless training data."""

    state: Literal["unknown", "steady", "higher", "lower"]
    results: int
    index: float
    expected: list[float]
    observed: list[float]


class DriftMonitor:
    """Holds nothing but the latest false-alarm rates, in memory."""

    def __init__(self) -> None:
        self._rates: deque[float] = deque(maxlen=_RECENT)

    def add(self, rates: Iterable[float]) -> None:
        self._rates.extend(rates)

    def drift(self) -> Drift:
        counts, expected = np.histogram(self._rates.copy(), _EDGES)[0], np.diff(_EDGES)
        observed = (counts + expected) / (counts.sum() + 1)
        index = float((observed - expected) @ np.log(observed / expected))
        rose = observed[:2].sum() > expected[:2].sum()
        state: Literal["unknown", "steady", "higher", "lower"]
        state = (
            "unknown" if counts.sum() < _FEWEST else "steady" if index < _LARGE_SHIFT else "higher" if rose else "lower"
        )
        return Drift(state, int(counts.sum()), index, expected.tolist(), observed.tolist())
