"""The methods. A judge learns from normal samples and is then fed the rest, all at once or one at a time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.metrics import memory
from tocsin.detectors.metrics.normal import ceiling_of, deviation_of, least_change, onset_of_load
from tocsin.detectors.metrics.series import FAST_SECONDS, Floats, Series, interval_of
from tocsin.detectors.metrics.states import LoadStates
from tocsin.errors import TocsinError
from tocsin.models.calibration import Calibration

Arrays = dict[str, NDArray[Any]]

UNLIKELY = memory.SUSTAINED + 1
_LEARNING_SAMPLES = 150
_SLOW_LEARNING_SECONDS = 26 * 3600
_USUAL = (0.05, 0.5, 0.95)


def learning_samples(times: Floats, seconds: float | None = None) -> int:
    """How many samples the learning period has. A day and a bit lets it see the nightly jobs."""
    interval = interval_of(times)
    if seconds is not None:
        return max(int(np.ceil(seconds / interval)), memory.TAIL + 1)
    if interval < FAST_SECONDS:
        return _LEARNING_SAMPLES
    return max(_LEARNING_SAMPLES, int(np.ceil(_SLOW_LEARNING_SECONDS / interval)))


class Judge(ABC):
    """`arrays` is all that it knows, and is what a model file holds."""

    method: ClassVar[str]
    FEWEST_SAMPLES: ClassVar[int] = 3

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = {name: np.array(array) for name, array in arrays.items()}
        self.states = LoadStates.from_arrays(arrays)
        self._tail = np.zeros((2, memory.TAIL))
        self._fed = 0

    @classmethod
    def learn(cls, normal: Sequence[Series], false_alarms: float | None = None) -> Self:
        """The judge goes on from the end of the last of `normal`."""
        values = np.concatenate([one.values for one in normal])
        judge = cls(LoadStates.learn(normal).to_arrays() | {"usual": np.quantile(values, _USUAL)})
        judge._learn(normal, false_alarms)
        return judge

    @classmethod
    def learn_unvetted(cls, early: Series) -> Self:
        """From the start of a recording, which nobody has vouched for. A load that outlasts it is not learned."""
        onset = onset_of_load(early, cls.FEWEST_SAMPLES)
        judge = cls.learn([early.first(onset or len(early))])
        if onset:
            judge.feed(early.times[onset:], early.values[onset:])
        judge._begin_judging(early)
        return judge

    def feed(self, times: Floats, values: Floats) -> Floats:
        """A result row for each sample, as in `memory`. A strength above 1 is an alarm."""
        times, values = joined = np.hstack([self._tail, [times, values]])
        results = np.zeros((len(values) - memory.TAIL, 5))
        self._judge(times, values, results)
        self._tail, self._fed = joined[:, -memory.TAIL :].copy(), self._fed + len(results)
        return results

    def restart(self) -> None:
        """What is fed next is another recording."""
        self._fed = 0

    def resume(self, times: Floats, values: Floats) -> None:
        """What is fed next follows these samples, which it has already judged."""
        self._tail, self._fed = np.hstack([self._tail, [times, values]])[:, -memory.TAIL :], len(times)

    def accepting(self, recent: Series) -> Judge:
        """A judge for which `recent` is the new normal."""
        return self.learn([recent])

    def _begin_judging(self, early: Series) -> None:  # noqa: B027
        """Called once, after the learning period `early` has been fed."""

    @abstractmethod
    def _learn(self, normal: Sequence[Series], false_alarms: float | None) -> None: ...

    @abstractmethod
    def _judge(self, times: Floats, values: Floats, results: Floats) -> None: ...


class HabitJudge(Judge):
    method = "habits"

    # A level is new if it is this share of its view's range from every level seen.
    MARGINS = (0.02, 0.04, 0.15)
    # Noise sets records too, but hardly ever by this many standard deviations of a sample.
    NOISE_MARGINS = (1.3, 0.8, 0.5)
    SHORTEST_LOAD, LONGEST_LOAD = 10, 36

    def _learn(self, normal: Sequence[Series], false_alarms: float | None) -> None:
        values = np.concatenate([one.values for one in normal])
        is_fast = interval_of(normal[0].times) < FAST_SECONDS
        least = least_change(normal[0], values)
        # Neighbouring samples show the noise without the daily swing. The factor makes it a standard deviation.
        noise = min(deviation_of(values), 1.05 * float(np.median(np.abs(np.diff(values)))))
        margins = [max(least, deviations * noise) for deviations in self.NOISE_MARGINS]
        if is_fast:
            margins[0] = np.inf
        self.arrays |= {
            "levels": np.zeros((memory.VIEWS, memory.MOST_LEVELS)),
            "loads": np.zeros((memory.MOST_LOADS, 3)),
            "tally": np.zeros(memory.SEEN + 1, np.int64),
            "limits": np.array([*margins, *self.MARGINS, ceiling_of(values, least), np.inf]),
        }
        longest = 0.0
        for one in normal:
            self.restart()
            longest = max(longest, self.feed(one.times, one.values)[:, memory.IN_LOAD].max())
        self.arrays["limits"][memory.LONGEST_LOAD] = np.clip(1.5 * longest, self.SHORTEST_LOAD, self.LONGEST_LOAD)

    def _begin_judging(self, early: Series) -> None:
        tally, loads = self.arrays["tally"], self.arrays["loads"]
        # Nobody heard an alarm in the learning period, so the load under way has yet to raise one.
        tally[memory.LOAD_RAISED] = 0
        if not (tally[memory.LOAD_SAMPLES] and tally[memory.LOADS]):
            return
        # If the recording began in the middle of yesterday's run of this job, that run began as early as today's.
        first, missed = loads[0], early.times[0] - (loads[tally[memory.LOADS], memory.BEGAN] - memory.DAY)
        ran_at_this_hour = early.times[0] <= early.times[-1] - memory.DAY <= first[memory.BEGAN] + first[memory.SECONDS]
        if first[memory.BEGAN] == early.times[0] and ran_at_this_hour and missed > 0:
            first += (-missed, missed, missed / interval_of(early.times))

    def restart(self) -> None:
        super().restart()
        self.arrays["tally"][memory.LOAD_SAMPLES :] = 0

    def accepting(self, recent: Series) -> Judge:
        """Only the frozen part moves, so the jobs that it knows stay known."""
        usual = np.quantile(recent.values, _USUAL)
        self.arrays["limits"][memory.CEILING] += usual[1] - self.arrays["usual"][1]
        self.arrays["usual"] = usual
        self.arrays["tally"][[memory.LOAD_SAMPLES, memory.LOAD_RAISED]] = 0
        return self

    def _judge(self, times: Floats, values: Floats, results: Floats) -> None:
        levels, loads, tally, limits = (self.arrays[name] for name in ("levels", "loads", "tally", "limits"))
        # They may come from a model file, and the kernel trusts them.
        shapes = (
            (memory.VIEWS, memory.MOST_LEVELS),
            (memory.MOST_LOADS, 3),
            (memory.SEEN + 1,),
            (memory.LONGEST_LOAD + 1,),
        )
        if (levels.shape, loads.shape, tally.shape, limits.shape) != shapes or not (
            tally.min() >= 0 and tally[: memory.VIEWS].max() <= memory.MOST_LEVELS and tally[memory.LOADS] < len(loads)
        ):
            raise TocsinError("damaged model file: its tables have impossible sizes")
        memory.advance(times, values, levels, loads, tally, limits, results)


class ClassicJudge(Judge):
    """Each window's forward log-likelihood under the three-state model, against a threshold."""

    method = "hmm"
    WINDOW = FEWEST_SAMPLES = 10
    FALSE_ALARMS = 0.001

    def _learn(self, normal: Sequence[Series], false_alarms: float | None) -> None:
        surprise = np.concatenate([self._surprise(one.values) for one in normal])
        # The model has seen these windows, so others will be a little less likely: allow half as much again.
        threshold = 1.5 * Calibration.fit(surprise).threshold(false_alarms or self.FALSE_ALARMS) + 1
        self.arrays["threshold"] = np.array([threshold])
        self.feed(normal[-1].times, normal[-1].values)

    def _surprise(self, values: Floats) -> Floats:
        return -self.states.model.window_log_likelihoods(self.states.symbols(values), self.WINDOW)

    def _judge(self, times: Floats, values: Floats, results: Floats) -> None:
        surprise, (threshold,) = self._surprise(values[memory.TAIL - self.WINDOW + 1 :]), self.arrays["threshold"]
        surprise[: max(0, self.WINDOW - 1 - self._fed)] = 0
        results[:, memory.STRENGTH], results[:, memory.SIGNAL] = surprise / threshold, UNLIKELY
        results[:, memory.OBSERVED], results[:, memory.EXPECTED] = -surprise, -threshold


JUDGES: dict[str, type[Judge]] = {judge.method: judge for judge in (HabitJudge, ClassicJudge)}
