"""Merging alarms into incidents."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.metrics import memory
from tocsin.detectors.metrics.series import Floats

QUIET_SAMPLES = 24
_ESCALATION = 4


@dataclass(frozen=True)
class Incident:
    """Sample numbers. `raised` is the first alarm, which may come some samples after the change began at `first`."""

    first: int
    raised: int
    worst: int
    last: int
    is_over: bool


def incidents_in(results: Floats) -> list[Incident]:
    """Alarms with little quiet between them are one incident, which lasts as long as any load that it is about."""
    alarms = np.flatnonzero(results[:, memory.STRENGTH] > 1)
    if not len(alarms):
        return []
    in_load = results[:, memory.IN_LOAD].astype(np.int64)
    # The samples after which no load is under way, or a new one has begun.
    breaks = np.flatnonzero(np.r_[in_load[1:] < np.maximum(in_load[:-1], 1), True])
    incidents: list[Incident] = []
    for burst in _bursts(alarms, results[alarms, memory.STRENGTH]):
        raised, last = int(burst[0]), int(burst[-1])
        if len(loaded := burst[in_load[burst] > 0]):
            last = max(last, int(breaks[np.searchsorted(breaks, loaded[-1])]))
        signal = int(results[raised, memory.SIGNAL])
        # A window notices a change when about half of it has changed.
        lead = memory.WINDOWS[signal if signal < memory.VIEWS else 1] // 2
        if in_load[raised] and not (incidents and incidents[-1].last >= raised):
            lead = in_load[raised] - 1
        worst = int(burst[results[burst, memory.STRENGTH].argmax()])
        is_over = len(results) - 1 - last >= QUIET_SAMPLES
        incidents.append(Incident(max(0, raised - int(lead)), raised, worst, last, is_over))
    return incidents


def _bursts(alarms: NDArray[np.intp], strengths: Floats) -> list[NDArray[np.intp]]:
    """A small thing must not hide a large one that follows it, so a far stronger alarm also begins a burst."""
    cuts: list[int] = []
    began, previous, worst = alarms[0], alarms[0], strengths[0]
    for index, (alarm, strength) in enumerate(zip(alarms.tolist(), strengths.tolist(), strict=True)):
        if alarm - previous > QUIET_SAMPLES or (strength > _ESCALATION * worst and alarm - began > memory.WINDOWS[1]):
            cuts.append(index)
            began, worst = alarm, 0
        previous, worst = alarm, max(worst, strength)
    return np.split(alarms, cuts)
