"""Counters on the Numenta Anomaly Benchmark: `python -m benchmarks.accuracy.metrics`."""

from itertools import product
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks import nab
from benchmarks.harness import SHARED
from tocsin.detectors.metrics.judges import ClassicJudge, HabitJudge
from tools.calibrate_metrics import incidents

CPU, OTHER = (nab.load(SHARED / "metrics" / folder) for folder in ("nab_cpu", "nab_other"))
MARGINS = list(product((0.02, 0.03, 0.04, 0.05), (0.04, 0.05, 0.08), (0.15, 0.2, 0.3)))
NOISE_MARGINS = [(1.3, 0.8, 0.5), (1.5, 0.7, 0.45), (2, 1, 0.6)]


def raw_scores(judge):
    return [nab.raw_score(series, incidents(series.times, series.values, judge)) for series in CPU + OTHER]


def both(scores, without=None):
    sets = (range(len(CPU)), range(len(CPU), len(scores)))
    return [nab.normalised([scores[index] for index in indexes if index != without]) for indexes in sets]


def left_out_in_turn():
    """Each series is scored with the margins that do best on all the others."""
    tried = []
    for margins, noise in product(MARGINS, NOISE_MARGINS):
        with patch.multiple(HabitJudge, MARGINS=margins, NOISE_MARGINS=noise):
            tried.append(raw_scores(HabitJudge))
    return [max(tried, key=lambda scores: sum(both(scores, index)))[index] for index in range(len(CPU + OTHER))]


def injected(judge, trials=100):
    random, caught = np.random.default_rng(1), []
    for series in CPU:
        for first in random.integers(series.probation, len(series.values) - 72, trials):
            if series.values[first : first + 72].max() <= 75:
                values = series.values[: first + 12].copy()
                values[first:] += 25
                caught.append(any(row >= first for row in incidents(series.times[: first + 12], values, judge)))
    return f"{np.mean(caught):.1%} of {len(caught)}"


def quiet(job, trials=50):
    times = np.arange(14 * 288) * 300.0
    noise = np.random.default_rng(1000).normal(0, 1.5, (trials, len(times)))
    return sum(bool(incidents(times, 10 + each + job * (times % 86_400 // 3600 == 2) * (60 + each))) for each in noise)


if __name__ == "__main__":
    print("| Method | CPU series | Other series | Added loads raised in 12 samples |\n|---|---|---|---|")
    for name, scores, loads in (
        ("Default, each series left out of tuning", left_out_in_turn(), ""),
        ("Default, as shipped", raw_scores(HabitJudge), injected(HabitJudge)),
        ("`--method hmm`", raw_scores(ClassicJudge), injected(ClassicJudge)),
    ):
        print("| {} | {:.1f} | {:.1f} | {} |".format(name, *both(scores), loads))
    for (detector,), alarms in pl.read_csv(SHARED / "metrics/nab_cpu/published_alarms.csv.gz").group_by(
        "detector", maintain_order=True
    ):
        score = nab.normalised([nab.raw_score(series, alarms.filter(series=series.name)["row"]) for series in CPU])
        print(f"| {detector}, from its published alarms | {score:.1f} | | |")
    print(f"\nOf 50 fortnights of noise, {quiet(job=False)} raise anything; with a nightly job, {quiet(job=True)}.")
