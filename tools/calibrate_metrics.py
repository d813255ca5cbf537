"""Writes the shipped false-alarm rates for counters: `python -m tools.calibrate_metrics ../shared/data/metrics`."""

import sys
from pathlib import Path

from benchmarks import nab
from tocsin.detectors.metrics import baseline, memory
from tocsin.detectors.metrics.incidents import incidents_in
from tocsin.detectors.metrics.judges import HabitJudge, learning_samples
from tocsin.detectors.metrics.series import Series
from tocsin.models.calibration import Calibration
from tocsin.models.modelfile import Card, Manifest, Model


def incidents(times, values, judge=HabitJudge):
    """The row at which each incident is raised, and its greatest strength."""
    learned = learning_samples(times)
    results = judge.learn_unvetted(Series("value", times, values).first(learned)).feed(
        times[learned:], values[learned:]
    )
    return {learned + one.raised: results[one.worst, memory.STRENGTH] for one in incidents_in(results)}


if __name__ == "__main__":
    strengths, days = [], 0.0
    for series in nab.load(Path(sys.argv[1], "nab_cpu")):
        found = incidents(series.times, series.values)
        strengths += [found[row] for row in found if not any(first <= row <= last for first, last in series.windows)]
        labelled = sum(series.times[last] - series.times[first] for first, last in series.windows)
        days += float(series.times[-1] - series.times[learning_samples(series.times)] - labelled) / 86_400
    card = Card(
        data="the 11 CPU series of the Numenta Anomaly Benchmark (MIT licence), outside their labelled windows",
        split="none: the margins were chosen on these series, so expect more false alarms on others",
        figures={"series-days": days, "false incidents per series-day": len(strengths) / days},
    )
    manifest = Manifest(kind="metrics", method=HabitJudge.method, card=card)
    Model(manifest, calibration=Calibration.fit(strengths, exposure=days)).save(baseline.SHIPPED_MODEL)
    print(card.figures)
