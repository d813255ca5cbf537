"""The default method's kernel. It sees each sample once, in order, so nothing that it says depends on a later one.

The adapting part remembers every level that the value, its short median and its long mean have had, and measures how
far each new one is from the nearest. The frozen part times every stretch above the learned ceiling, and knows jobs by
their hour.
"""

import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.metrics.series import Floats
from tocsin.kernels import kernel

Ints = NDArray[np.int64]

# A view is one way to look at the latest samples: the last one, the median of 9, or the mean of 24.
WINDOWS = (1, 9, 24)
VIEWS = len(WINDOWS)
SUSTAINED = VIEWS
TAIL = 2 * max(WINDOWS)
MOST_LEVELS = 1024
MOST_LOADS = 256

# A compiled kernel takes only plain arrays, so its state is kept in arrays, and these are the places in them.
# `limits` says what counts as an alarm:
#   [view]            the smallest difference that counts, in the series' own unit
#   [SHARES + view]   the same, as a share of the range of levels seen; the larger of the two applies
#   [CEILING]         a value above this is part of a load
#   [LONGEST_LOAD]    how many samples a load may last
SHARES, CEILING, LONGEST_LOAD = VIEWS, 2 * VIEWS, 2 * VIEWS + 1
# `tally` holds counts:
#   [view]            the levels remembered for that view
#   [LOADS]           the finished loads remembered
#   [LOAD_SAMPLES]    the length of the load under way, or 0
#   [LOAD_RAISED]     1 once that load has had its alarm
#   [SEEN]            the samples of this recording so far
LOADS, LOAD_SAMPLES, LOAD_RAISED, SEEN = VIEWS, VIEWS + 1, VIEWS + 2, VIEWS + 3
# The columns of `loads`, which has a row for each finished load, and then one for the load under way.
BEGAN, SECONDS, SAMPLES = range(3)
# The columns of `results`, which has a row for each sample. SIGNAL is the view that differed most, or SUSTAINED;
# IN_LOAD is the length of the load under way.
STRENGTH, SIGNAL, OBSERVED, EXPECTED, IN_LOAD = range(5)

DAY = 86_400
_JOB_SLACK_SECONDS = 1800
_JOB_MEMORY_DAYS = 8
_WORKING_HOURS = 4 * 3600
# A job varies from run to run, so at its hour only a much larger difference counts.
_JOB_MARGINS = 6
_SHORTEST_JOB = 3
_FEW_LOADS_A_DAY = 2
_RESOLUTION = 0.002


@kernel
def view(values: Floats, end: int, window: int, scratch: Floats) -> float:
    """The value, median or mean of the `window` samples up to `end`."""
    if window != WINDOWS[1]:
        total = 0.0
        for back in range(window):
            total += values[end - back]
        return total / window
    for count in range(window):
        value, place = values[end - count], count
        while place and scratch[place - 1] > value:
            scratch[place] = scratch[place - 1]
            place -= 1
        scratch[place] = value
    return float(scratch[window // 2])


@kernel
def _place(levels: Floats, count: int, value: float) -> int:
    low, high = 0, count
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if levels[middle] < value else (low, middle)
    return low


@kernel
def _nearest(levels: Floats, count: int, value: float) -> float:
    place = _place(levels, count, value)
    below, above = levels[max(place - 1, 0)], levels[min(place, count - 1)]
    return float(below if abs(value - below) <= abs(above - value) else above)


@kernel
def _remember(levels: Floats, count: int, value: float) -> int:
    if count and abs(value - _nearest(levels, count, value)) <= _RESOLUTION * (levels[count - 1] - levels[0]):
        return count
    if count == len(levels):
        # Full of levels that were distinct only while the range was smaller.
        kept = 1
        for index in range(1, count):
            if levels[index] - levels[kept - 1] > _RESOLUTION * (levels[count - 1] - levels[0]) or index == count - 1:
                levels[kept] = levels[index]
                kept += 1
        count = min(kept, count - 1)
    place = _place(levels, count, value)
    for index in range(count, place, -1):
        levels[index] = levels[index - 1]
    levels[place] = value
    return count + 1


@kernel
def _job_samples(loads: Floats, count: int, time: float, reach: float) -> float:
    """The length of the longest load at this hour on an earlier day: beginning then, or running within `reach`."""
    longest = 0.0
    for load in range(count):
        slack = max(_JOB_SLACK_SECONDS, loads[load, SECONDS] / 4)
        since = time - loads[load, BEGAN] + slack
        if since >= _JOB_MEMORY_DAYS * DAY:
            continue
        days, running = since // DAY, loads[load, SECONDS] + reach if reach else 0.0
        # Monday's working hours were last seen on Friday.
        is_due = days == 1 or days == 7 or (2 <= days <= 3 and loads[load, SECONDS] >= _WORKING_HOURS)
        if is_due and since % DAY <= running + 2 * slack:
            longest = max(longest, loads[load, SAMPLES])
    return longest


@kernel
def _is_job_hour(loads: Floats, count: int, time: float, reach: float) -> bool:
    """Where spikes come at all hours, one that came at this hour yesterday was chance."""
    are_few = count <= _FEW_LOADS_A_DAY * ((time - loads[0, BEGAN]) // DAY + 1)
    return _job_samples(loads, count, time, reach) >= (1 if are_few else _SHORTEST_JOB)


@kernel
def _end_load(loads: Floats, tally: Ints, time: float) -> None:
    count = tally[LOADS]
    loads[count, SECONDS], loads[count, SAMPLES] = time - loads[count, BEGAN], tally[LOAD_SAMPLES]
    tally[LOAD_SAMPLES], tally[LOAD_RAISED] = 0, 0
    if count < len(loads) - 1:
        tally[LOADS] += 1
        return
    # Make room by dropping the one that matters least: a stale one, or else the shortest.
    least, least_worth = count, loads[count, SAMPLES]
    for load in range(count):
        worth = loads[load, SAMPLES] * (time - loads[load, BEGAN] < _JOB_MEMORY_DAYS * DAY)
        if worth <= least_worth:
            least, least_worth = load, worth
    for column in range(3):
        loads[least, column] = loads[count, column]


@kernel
def advance(
    times: Floats, values: Floats, levels: Floats, loads: Floats, tally: Ints, limits: Floats, results: Floats
) -> None:
    """Judge and then remember each sample. `times` and `values` begin with the `TAIL` samples before those."""
    scratch = np.empty(WINDOWS[1])
    for row in range(len(results)):
        at, result = TAIL + row, results[row]
        tally[SEEN] += 1
        for signal in range(VIEWS):
            window, known = WINDOWS[signal], levels[signal]
            # A window is compared only with those that ended before it began.
            if tally[SEEN] >= 2 * window:
                tally[signal] = _remember(known, tally[signal], view(values, at - window, window, scratch))
            if not tally[signal] or tally[SEEN] < window:
                continue
            observed = view(values, at, window, scratch)
            expected = _nearest(known, tally[signal], observed)
            margin = limits[SHARES + signal] * (known[tally[signal] - 1] - known[0])
            strength = abs(observed - expected) / max(margin, limits[signal])
            if strength > 1 and _is_job_hour(loads, tally[LOADS], times[at], times[at] - times[at - window]):
                strength = min(strength, abs(observed - expected) / max(_JOB_MARGINS * margin, limits[signal]))
            if strength > result[STRENGTH]:
                result[STRENGTH], result[SIGNAL], result[OBSERVED], result[EXPECTED] = (
                    strength,
                    signal,
                    observed,
                    expected,
                )

        if values[at] <= limits[CEILING]:
            # One dip does not end a long load.
            if tally[LOAD_SAMPLES] and (tally[LOAD_SAMPLES] < WINDOWS[1] or values[at - 1] <= limits[CEILING]):
                _end_load(loads, tally, times[at])
        else:
            if not tally[LOAD_SAMPLES]:
                loads[tally[LOADS], BEGAN] = times[at]
            tally[LOAD_SAMPLES] += 1
            if not tally[LOAD_RAISED] and tally[LOAD_SAMPLES] > limits[LONGEST_LOAD]:
                job = _job_samples(loads, tally[LOADS], loads[tally[LOADS], BEGAN], 0.0)
                allowed = max(limits[LONGEST_LOAD], 1.5 * job)
                if tally[LOAD_SAMPLES] > allowed and result[STRENGTH] <= 1:
                    result[STRENGTH], result[SIGNAL] = tally[LOAD_SAMPLES] / allowed, SUSTAINED
                    result[OBSERVED], result[EXPECTED] = tally[LOAD_SAMPLES], allowed
            if result[STRENGTH] > 1:
                tally[LOAD_RAISED] = 1
        result[IN_LOAD] = tally[LOAD_SAMPLES]
