"""The Numenta Anomaly Benchmark's labelled series and its standard score (Lavin and Ahmad 2015)."""

import gzip
import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

FALSE_ALARM_COST = 0.11


@dataclass
class Labelled:
    name: str
    path: Path
    times: np.ndarray
    values: np.ndarray
    windows: list[tuple[int, int]]
    """First and last row."""

    @property
    def probation(self) -> int:
        return min(math.floor(0.15 * len(self.values)), 750)


def load(folder: Path) -> list[Labelled]:
    (labels,) = folder.glob("windows.json*")
    windows = json.loads(gzip.decompress(labels.read_bytes()) if labels.suffix == ".gz" else labels.read_bytes())
    series = []
    for name, spans in sorted(windows.items()):
        table = pl.read_csv(folder / f"{name}.gz", try_parse_dates=True, schema_overrides={"value": pl.Float64})
        times = table["timestamp"].to_numpy()
        inside = [
            np.flatnonzero((times >= np.datetime64(first)) & (times <= np.datetime64(last))) for first, last in spans
        ]
        seconds = table["timestamp"].dt.epoch("s").to_numpy().astype(float)
        rows = [(int(each[0]), int(each[-1])) for each in inside]
        series.append(Labelled(name, folder / f"{name}.gz", seconds, table["value"].to_numpy(writable=True), rows))
    return series


def _sigmoid(position: float) -> float:
    return -1.0 if position > 3 else 2 / (1 + math.exp(5 * position)) - 1


def raw_score(series: Labelled, alarms) -> tuple[float, int]:
    """The points for alarms at these rows, and the number of windows that count."""
    windows = [window for window in series.windows if window[1] >= series.probation]
    best = dict.fromkeys(windows, -1.0)
    false = 0.0
    for row in (row for row in alarms if row >= series.probation):
        first, last = next((window for window in reversed(series.windows) if window[0] <= row), (None, None))
        if first is None:
            false -= FALSE_ALARM_COST
        elif row <= last:
            best[first, last] = max(best[first, last], _sigmoid(-(last - row + 1) / (last - first + 1)) / _sigmoid(-1))
        else:
            false += FALSE_ALARM_COST * _sigmoid((row - last) / (last - first))
    return false + sum(best.values()), len(windows)


def normalised(raw_scores) -> float:
    """0 for no alarms and 100 for a perfect detector."""
    points, windows = map(sum, zip(*raw_scores, strict=True))
    return 100 * (points + windows) / (2 * windows)
