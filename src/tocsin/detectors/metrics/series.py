"""The one type that every format of counters is turned into."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Sampled faster than this, a single sample is a blip, and a recording is not expected to hold a whole day.
FAST_SECONDS = 30
_SAMPLES_TO_TELL_PACE = 30


@dataclass
class Series:
    """Samples in the order in which they were taken. `times` are seconds since 1970, and no value is missing.

    `processes` has a column of CPU use for each process, and a row for each sample.
    """

    name: str
    times: Floats
    values: Floats
    zoned: bool = True
    host: str = ""
    is_cpu: bool = False
    is_percent: bool = False
    # Single cores and processes, which are judged only on request or where there is no total.
    is_detail: bool = False
    processes: pl.DataFrame = field(default_factory=pl.DataFrame)
    source: str = ""
    # Another machine in the same recording has this name too.
    has_namesake: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def first(self, samples: int) -> Series:
        return replace(self, times=self.times[:samples], values=self.values[:samples])

    def moment(self, sample: int) -> datetime:
        return datetime(1970, 1, 1, tzinfo=UTC if self.zoned else None) + timedelta(seconds=float(self.times[sample]))


def interval_of(times: Floats) -> float:
    """From the first samples only, so that it is the same however long the recording goes on."""
    steps = np.diff(times[:_SAMPLES_TO_TELL_PACE])
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0


def series_of(
    name: str, times: pl.Series, values: pl.Series, processes: pl.DataFrame | None = None, **facts: bool | str
) -> Series:
    """From datetimes and numbers with nulls, in any order."""
    frame = pl.DataFrame({"time": times.dt.epoch("us") / 1e6, "value": values.cast(pl.Float64)}).with_row_index("row")
    frame = _in_order(
        frame.filter(pl.col("time").is_not_null(), pl.col("value").is_finite(), pl.col("value").abs() < 1e100)
    )
    return Series(
        name,
        frame["time"].to_numpy(writable=True),
        frame["value"].to_numpy(writable=True),
        zoned=times.dtype != pl.Datetime("us"),
        processes=pl.DataFrame() if processes is None or not processes.width else processes[frame["row"]],
        **facts,  # type: ignore[arg-type]
    )


def _in_order(frame: pl.DataFrame) -> pl.DataFrame:
    """Sorted by time, except where the clock was put back; a row that is there twice counts once."""
    step = pl.col("time").diff()
    if not frame.select((step <= 0).any()).item():
        return frame
    frame = frame.unique(["time", "value"], keep="first", maintain_order=True)
    back = frame.select(step.filter(step < 0))["time"]
    # A clock goes back by an hour at most, and seldom. Anything else is a file that was shuffled, reversed or joined.
    is_clock_change = (back >= -3660).all() and len(back) <= 1 + frame.height // 500
    return frame if is_clock_change else frame.sort("time", maintain_order=True)
