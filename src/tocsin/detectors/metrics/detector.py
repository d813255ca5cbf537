"""The detector for counters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tocsin.detectors import method_for
from tocsin.detectors.base import Detector, Recording
from tocsin.detectors.metrics import KIND, CounterOptions, baseline, memory, states
from tocsin.detectors.metrics.incidents import incidents_in
from tocsin.detectors.metrics.judges import JUDGES, HabitJudge, Judge, learning_samples
from tocsin.detectors.metrics.reading import listed, read_series
from tocsin.detectors.metrics.report import finding_for
from tocsin.detectors.metrics.series import FAST_SECONDS, Floats, Series, interval_of
from tocsin.findings import Coverage, Finding
from tocsin.models import choice, modelfile
from tocsin.models.thresholds import Thresholds
from tocsin.options import ScanOptions
from tocsin.phrases import counted, lasting

# Beyond this share of a series, its learning period is too much to leave unmentioned in the status.
_MOST_LEARNED = 0.8
_FULL_LOAD_PERCENT = 90


@dataclass
class Watched:
    """A series, and the judge that has learned from the baseline or from its first `learned` samples."""

    series: Series
    judge: Judge
    learned: int

    def results(self) -> Floats:
        later = slice(self.learned, None)
        judged = self.judge.feed(self.series.times[later], self.series.values[later])
        return np.vstack([np.zeros((self.learned, judged.shape[1])), judged])


class MetricsDetector(Detector[Watched]):
    def __init__(self, options: ScanOptions) -> None:
        super().__init__(options)
        self._judge_class = JUDGES[method_for(KIND, options.method) or HabitJudge.method]
        self._baseline = choice.chosen(options.models, KIND.name)
        self._shipped = modelfile.load(baseline.SHIPPED_MODEL)

    def read(self, recording: Recording) -> Iterator[Watched]:
        chosen = read_series(recording, self.options)
        parts = [part for part in recording.parts if part.coverage.status != "unassessed"]
        too_short = []
        for series in chosen:
            if (watched := self.prepare(series, alone=len(chosen) == 1)) is None:
                too_short.append(series)
                continue
            for part in parts:
                part.coverage.note(self._learning_note(watched))
                _count_unjudged(watched, part.coverage)
            yield watched
        if too_short:
            longest = max(too_short, key=len)
            needed = learning_samples(longest.times, self.options.of(CounterOptions).learn)
            cause = (
                f"too little data: {counted(len(longest), 'sample')}, where learning alone takes {needed:,} "
                f"({lasting(needed * interval_of(longest.times))}); record for longer, or pass --model or --learn"
            ) + (f"; not judged: {listed(too_short)}" * (len(too_short) < len(chosen)))
            for part in parts:
                (part.coverage.refuse if len(too_short) == len(chosen) else part.coverage.fall_short)(cause)

    def prepare(self, series: Series, *, alone: bool = True, learned: int | None = None) -> Watched | None:
        """None if there is no baseline for the series and nothing would be left after learning from it."""
        if self._baseline and (judge := baseline.judge_for(series, self._baseline, alone=alone)):
            return Watched(series, judge, 0)
        learned = learned or learning_samples(series.times, self.options.of(CounterOptions).learn)
        if len(series) <= learned:
            return None
        return Watched(series, self._judge_class.learn_unvetted(series.first(learned)), learned)

    def findings(self, batch: Watched) -> list[Finding]:
        results = batch.results()
        credentials = self.credentials(batch.judge, interval_of(batch.series.times))
        found = [finding_for(one, batch.series, results, batch.judge, *credentials) for one in incidents_in(results)]
        if budget := KIND.budget(self.options):
            # The margins are fixed, so a budget can only leave out the incidents that are too common for it.
            found = [one for one in found if not one.false_alarms or one.false_alarms.rate <= budget]
        return sorted(found, key=lambda finding: -finding.score)

    def credentials(self, judge: Judge, interval: float) -> tuple[str, Thresholds]:
        """The model's name, and its false-alarm rates where they were measured: the default method on slow samples."""
        is_measured = isinstance(judge, HabitJudge) and interval >= FAST_SECONDS
        name = self._baseline.name if self._baseline else f"metrics-{judge.method} {self._shipped.digest[:12]}"
        return name, Thresholds(calibration=self._shipped.calibration if is_measured else None, per=KIND.unit)

    def features(self, batch: Watched) -> pl.DataFrame:
        series = batch.series
        micros = pl.Series((series.times * 1e6).round().astype(np.int64))
        return pl.DataFrame(
            {
                "source": series.source,
                "series": series.name,
                "time": micros.cast(pl.Datetime("us", "UTC" if series.zoned else None)),
                "value": series.values,
                "symbol": batch.judge.states.symbols(series.values),
                "state": pl.Series(states.NAMES).gather(batch.judge.states.states(series.values)),
                "learning": np.arange(len(series)) < batch.learned,
                "strength": batch.results()[:, memory.STRENGTH],
            }
        )

    def _learning_note(self, watched: Watched) -> str:
        if not watched.learned:
            return "judged against the baseline given"
        span = lasting(watched.learned * interval_of(watched.series.times))
        lacking = "the baseline lacks a series; " if self._baseline else ""
        return f"{lacking}the first {watched.learned:,} samples ({span}) were the learning period, and were not judged"


def _count_unjudged(watched: Watched, coverage: Coverage) -> None:
    series, learned = watched.series, watched.learned
    if learned > _MOST_LEARNED * len(series):
        coverage.leave_unjudged(learned, f"samples of {series.name} in the learning period", series.host or None)
    elif learned and series.is_cpu and series.is_percent and watched.judge.arrays["usual"][1] >= _FULL_LOAD_PERCENT:
        coverage.fall_short(
            f"{series.name} was at full load while it was learned, so a miner would look normal; "
            "pass a baseline from a normal time with --model"
        )


DETECTOR = MetricsDetector
