"""A recording's series, and the choice of which to judge."""

import importlib
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np

from tocsin.detectors.base import Recording
from tocsin.detectors.metrics import CounterOptions
from tocsin.detectors.metrics.series import Series
from tocsin.errors import InputError
from tocsin.options import ScanOptions

_NAMES_LISTED = 4
# One file's last sample may be measured again as the next one's first.
_SAMPLES_AT_A_SEAM = 2


def read_series(recording: Recording, options: ScanOptions) -> list[Series]:
    """The CPU's series where there are any, or else all; `options.of(CounterOptions).counters` chooses others."""
    pieces: dict[tuple[str, bool], list[Series]] = {}
    for part in recording.parts:
        with part.reading():
            for series in importlib.import_module(f"{__package__}.formats.{part.format}").read(part, options):
                if len(series):
                    name = series.name
                    # One file may give two series one name; two files that do are joined below.
                    while any(piece.source == part.source.name for piece in pieces.get((name, series.zoned), ())):
                        name += "'"
                    pieces.setdefault((name, series.zoned), []).append(
                        replace(series, name=name, source=part.source.name)
                    )
    everything = [series for alike in pieces.values() for series in _joined(alike)]
    readable = [part for part in recording.parts if part.coverage.status != "unassessed"]
    if not everything:
        for part in readable:
            part.coverage.refuse(next(iter(part.coverage.notes), "it has no numeric samples"))
        return []
    chosen = _choose(everything, options.of(CounterOptions).counters)
    share = "" if len(chosen) == len(everything) else f" ({len(chosen)} of {len(everything)}; --counter chooses others)"
    for part in readable:
        part.coverage.note(f"series chosen: {listed(chosen)}{share}")
    return chosen


def listed(series: list[Series]) -> str:
    more = f" and {len(series) - _NAMES_LISTED} more" if len(series) > _NAMES_LISTED else ""
    return ", ".join(one.name for one in series[:_NAMES_LISTED]) + more


def _choose(everything: list[Series], wanted: tuple[str, ...]) -> list[Series]:
    if wanted:
        if named := [one for one in everything if any(text.casefold() in one.name.casefold() for text in wanted)]:
            return named
        raise InputError(f"no series has {' or '.join(map(repr, wanted))} in its name; there are {listed(everything)}")
    cpu = [one for one in everything if one.is_cpu]
    return [one for one in cpu if not one.is_detail] or cpu or everything


def _joined(pieces: list[Series]) -> list[Series]:
    """Files that follow or repeat each other are one series. Those that disagree are of machines with one name."""
    machines: list[Series] = []
    for piece in sorted(pieces, key=lambda piece: piece.times[0]):
        fitting = [index for index, machine in enumerate(machines) if _agree(machine, piece)]
        if not fitting:
            machines.append(piece)
            continue
        # Where it could go on from several, only the files' names tell: web-02 follows web-01, not db-01.
        index = max(fitting, key=lambda index: SequenceMatcher(None, machines[index].source, piece.source).ratio())
        earlier = machines[index]
        is_new = piece.times > earlier.times.max()
        machines[index] = replace(
            earlier, times=np.r_[earlier.times, piece.times[is_new]], values=np.r_[earlier.values, piece.values[is_new]]
        )
    return [replace(machine, has_namesake=len(machines) > 1) for machine in machines]


def _agree(earlier: Series, later: Series) -> bool:
    """Whether `earlier` already has the samples that `later` has of the same time."""
    shared = later.times <= earlier.times.max()
    if shared.sum() <= _SAMPLES_AT_A_SEAM:
        return True
    known = set(zip(earlier.times.tolist(), earlier.values.round(2).tolist(), strict=True))
    samples = zip(later.times[shared].tolist(), later.values[shared].round(2).tolist(), strict=True)
    return sum(sample not in known for sample in samples) <= _SAMPLES_AT_A_SEAM
