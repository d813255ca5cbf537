"""A network-wide shift, laid at the door of the hosts whose traffic grew most."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tocsin.detectors.network.judging.health import COMPARED_WINDOWS, ENTROPIES, health_curve
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import HOST, LEAST_POINTS, Sign
from tocsin.detectors.network.judging.survey import window_seconds
from tocsin.findings import Reason
from tocsin.phrases import lasting

_FULL_POINTS = 10
_MOST_POINTS = 8
_MOST_SHIFTS = 10
_FLOWS_OF_A_SURGE = 1000
# One person sitting down is a shift on a network of one, so the evidence is full only from this many hosts on.
_HOSTS_FOR_A_NETWORK = 10


def find(scene: Scene) -> Iterator[Sign]:
    weight = _FULL_POINTS * min(1, scene.survey.active_hosts / _HOSTS_FOR_A_NETWORK)
    if scene.traffic.span < 2 * COMPARED_WINDOWS * window_seconds(scene.traffic.span):
        return
    curve = health_curve(scene)
    points = np.minimum(weight * curve["abnormality"].to_numpy(), _MOST_POINTS)
    order = curve["abnormality"].to_numpy().copy()
    for _ in range(_MOST_SHIFTS):
        at = int(order.argmax())
        if not order[at] or points[at] < LEAST_POINTS:
            return
        order[max(0, at - 2 * COMPARED_WINDOWS) : at + 2 * COMPARED_WINDOWS] = 0
        before, after = (
            curve.slice(start, COMPARED_WINDOWS).mean().row(0, named=True) for start in (at - COMPARED_WINDOWS, at)
        )
        # Traffic that stops is an outage or the end of the day, with no host to look at.
        if after["flows"] > before["flows"]:
            yield from _blame(scene, at, before, after, float(points[at]))


def _blame(scene: Scene, at: int, before: dict[str, float], after: dict[str, float], points: float) -> Iterator[Sign]:
    seconds = window_seconds(scene.traffic.span)
    moment = scene.traffic.first + at * seconds
    growth = (
        scene.survey.counts["host"]
        .filter(pl.col("window").is_between(at - COMPARED_WINDOWS, at + COMPARED_WINDOWS - 1))
        .group_by("host")
        .agg(growth=(pl.when(pl.col("window") < at).then(-1).otherwise(1) * pl.col("count").cast(pl.Int64)).sum())
    )
    # A host that would have been a shift by itself is not excused by others that do the same.
    alone = max(COMPARED_WINDOWS * before["flows"], _FLOWS_OF_A_SURGE)
    culprits = growth.filter((2 * pl.col("growth") >= pl.sum("growth")) | (pl.col("growth") >= alone))
    name = max(ENTROPIES, key=lambda name: abs(after[f"{name}_entropy"] - before[f"{name}_entropy"]))
    fact = (
        f"the whole network went from {before['flows']:,.0f} to {after['flows']:,.0f} flows per {lasting(seconds)}, "
        f"and the entropy of its {ENTROPIES[name]} from {before[f'{name}_entropy']:.1f} "
        f"to {after[f'{name}_entropy']:.1f} bits"
    )
    is_then = pl.col("start").is_between(moment, moment + COMPARED_WINDOWS * seconds)
    for culprit, added in culprits.iter_rows():
        reasons = [Reason(f"{fact}; this host added {added:,} flows", points)]
        flows = (culprit == HOST) & is_then
        yield Sign("shift", culprit, None, "Network-wide shift in traffic", reasons, "T1498", "contextual", flows)
