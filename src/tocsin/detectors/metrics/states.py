"""Light, medium and heavy load: the three-state hidden Markov model of a series."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.metrics.series import Floats, Series
from tocsin.learn.sequences.hmm import HiddenMarkovModel, Symbols

SYMBOLS = 12
NAMES = ("light", "medium", "heavy")

_OFF_BAND = 1e-3
_STAYING = 0.9
_MOST_MISSING = 12


def _untrained() -> HiddenMarkovModel:
    """Each state begins on its own third of the scale, so that its name stays true."""
    count = len(NAMES)
    emissions = np.repeat(np.eye(count), SYMBOLS // count, axis=1) + _OFF_BAND
    transitions = np.where(np.eye(count), _STAYING, (1 - _STAYING) / (count - 1))
    return HiddenMarkovModel(np.full(count, 1 / count), transitions, emissions / emissions.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class LoadStates:
    """`scale` is the range of values that the symbols divide evenly."""

    scale: Floats
    model: HiddenMarkovModel

    @classmethod
    def learn(cls, normal: Sequence[Series]) -> LoadStates:
        low, high = min(one.values.min() for one in normal), max(one.values.max() for one in normal)
        could_be_percent = low >= 0 and high <= 100 and (high > 1 or normal[0].is_percent)
        # Leave room above, so that more than ever seen is a symbol of its own.
        scale = np.array([0.0, 100.0] if could_be_percent else [min(low, 0), high + (high - min(low, 0) or 1) / 2])
        untrained = cls(scale, _untrained())
        model = untrained.model.fitted([untrained._with_gaps(one) for one in normal])
        # A window may begin anywhere, so it starts from where the chain spends its time.
        settled = np.linalg.matrix_power(model.transitions, 4096).mean(axis=0)
        return cls(scale, HiddenMarkovModel(settled, model.transitions, model.emissions))

    def symbols(self, values: Floats) -> Symbols:
        low, high = self.scale
        return np.asarray(np.clip((values - low) / (high - low) * SYMBOLS, 0, SYMBOLS - 1), np.int8)

    def states(self, values: Floats) -> Symbols:
        return self.model.states(self.symbols(values))

    def _with_gaps(self, series: Series) -> Symbols:
        """Missing samples stand in for a gap, so that no transition is counted across it."""
        steps = np.diff(series.times)
        missing = (steps / max(float(np.median(steps)), 1e-6) - 0.5).clip(0, _MOST_MISSING).astype(np.int64)
        return np.insert(self.symbols(series.values), np.repeat(np.arange(1, len(series)), missing), -1)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"scale": self.scale, **vars(self.model)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> LoadStates:
        return cls(arrays["scale"], HiddenMarkovModel(arrays["start"], arrays["transitions"], arrays["emissions"]))
