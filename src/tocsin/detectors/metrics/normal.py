"""What counts as a change from some normal samples, and where normal ends in a learning period."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tocsin.detectors.metrics.series import FAST_SECONDS, Floats, Series, interval_of

# Less than this is the system breathing, and in fast samples less than twice this.
_LEAST_CPU_POINTS = 5
_CEILING_DEVIATIONS = 4
_SMOOTHED_SAMPLES = 9
_ONSETS_TRIED = 5


def least_change(series: Series, values: Floats) -> float:
    """The smallest difference from the normal `values` of `series` that can matter."""
    if series.is_cpu:
        # What is not in percent is a share, or a number of cores.
        points = _LEAST_CPU_POINTS * (1 + (interval_of(series.times) < FAST_SECONDS))
        least = points if series.is_percent else points / 100
    elif series.is_percent:
        least = 1
    else:
        # A series of zeros says nothing of its scale, so it is taken for a share.
        least = 1e-9 if values.any() else _LEAST_CPU_POINTS / 100
    return max(least, abs(float(np.median(values))) / 100)


def deviation_of(values: Floats) -> float:
    """A standard deviation that outliers do not move."""
    return 1.48 * float(np.median(np.abs(values - np.median(values))))


def ceiling_of(values: Floats, least: float) -> float:
    """Above this, a sample is part of a load."""
    median = float(np.median(values))
    spread = _CEILING_DEVIATIONS * deviation_of(values)
    return median + max(spread, (float(values.max()) - median) / 5, abs(median) / 4, least)


def onset_of_load(series: Series, earliest: int) -> int | None:
    """The sample from which `series` stays above the ceiling of all before it, up to its end."""
    padded = np.pad(series.values, _SMOOTHED_SAMPLES // 2, mode="edge")
    smoothed = np.median(sliding_window_view(padded, _SMOOTHED_SAMPLES), axis=1)
    lowest_from = np.minimum.accumulate(smoothed[::-1])[::-1]
    rises = np.diff(lowest_from, prepend=lowest_from[0])
    for onset in sorted(np.argsort(rises, kind="stable")[-_ONSETS_TRIED:].tolist()):
        if onset < earliest:
            continue
        before = series.values[:onset]
        # The last few samples may be one more of the spikes that came before.
        is_spike = len(series) - onset < _SMOOTHED_SAMPLES and lowest_from[onset] <= before.max()
        if not is_spike and lowest_from[onset] > ceiling_of(before, least_change(series, before)):
            return int(onset)
    return None
