"""Sending far more than the host usually does, to one peer or in one flow."""

from collections.abc import Iterator

import polars as pl

from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import (
    IS_MEDIA,
    LEAST_POINTS,
    UNUSUAL_PORT,
    Sign,
    between,
    doublings,
    ramp,
)
from tocsin.findings import Reason
from tocsin.phrases import counted, lasting, size

# A mail with photos is this large, so less is never an incident.
_ORDINARY_BYTES = 4_000_000
_FLOWS_FOR_A_HABIT = 50


def find(scene: Scene) -> Iterator[Sign]:
    # A flood is one-way, and has its own sign.
    calls = scene.calls.filter(
        "src_local", ~pl.col("failed"), ~IS_MEDIA, ~(pl.col("src").is_in(scene.survey.file_sharers) & UNUSUAL_PORT)
    )
    totals = calls.group_by("src", "dst").agg(sent=pl.sum("src_bytes"))
    senders = totals.filter(pl.col("sent") > _ORDINARY_BYTES).collect()["src"].unique()
    if senders.is_empty():
        return
    calls = calls.filter(pl.col("src").is_in(senders.implode()))
    pairs = calls.group_by("src", "dst").agg(
        pl.col("dst_local").first(),
        sent=pl.sum("src_bytes"),
        received=pl.sum("dst_bytes"),
        # A call or a remote desktop gets back about as much as it sends.
        largest=(pl.col("src_bytes") * (pl.col("src_bytes") > 2 * pl.col("dst_bytes"))).max(),
        flows=pl.len(),
        span=(pl.col("start") + pl.col("duration")).max() - pl.min("start"),
    )
    yield from _uploads(scene, collected := pairs.collect())
    yield from _outsized_flows(scene, calls, collected)


def _uploads(scene: Scene, pairs: pl.DataFrame) -> Iterator[Sign]:
    pairs = pairs.filter(~pl.col("dst_local"))
    # Other large one-sided transfers set no standard, or an upload split among peers would excuse itself.
    is_ordinary = (pl.col("sent") <= _ORDINARY_BYTES) | (pl.col("sent") <= 2 * pl.col("received"))
    pairs = pairs.with_columns(usual=(pl.col("sent") * is_ordinary).top_k(3).min().over("src"))
    if scene.habits:
        pairs = pairs.with_columns(usual=scene.habits.most_sent(pairs["src"]).fill_null(pairs["usual"]))
    lopsided = ramp(pl.col("sent") / pl.col("received").clip(1), 2, 10)
    points = 1.5 * doublings(pl.col("sent") / pl.col("usual").clip(_ORDINARY_BYTES), 1) * lopsided
    for row in (
        pairs.with_columns(points=points.clip(0, 10)).filter(pl.col("points") >= LEAST_POINTS).iter_rows(named=True)
    ):
        fact = f"sent {size(row['sent'])} and received {size(row['received'])} within {lasting(row['span'])}"
        if row["usual"]:
            fact += f"; the host's usual large upload to one peer is {size(row['usual'])}"
        title = f"Unusual upload to {scene.traffic.named(row['dst'])}"
        reasons = [Reason(fact, row["points"])]
        yield Sign(
            "upload", row["src"], row["dst"], title, reasons, "T1048", "contextual", between(row["src"], row["dst"])
        )


def _outsized_flows(scene: Scene, calls: pl.LazyFrame, pairs: pl.DataFrame) -> Iterator[Sign]:
    # Large flows are left out of the standard, or enough of them would excuse one another.
    ordinary = calls.filter(pl.col("src_bytes") <= _ORDINARY_BYTES)
    habit = ordinary.group_by("src").agg(usual=pl.col("src_bytes").quantile(0.98), all_flows=pl.len()).collect()
    pairs = pairs.join(habit, on="src").filter(pl.col("all_flows") >= _FLOWS_FOR_A_HABIT)
    # Copying a large file to a local server is everyday work.
    floor = pl.when("dst_local").then(8 * _ORDINARY_BYTES).otherwise(_ORDINARY_BYTES)
    points = doublings(pl.col("largest") / pl.max_horizontal(floor, 20 * pl.col("usual")), 1)
    for row in (
        pairs.with_columns(points=points.clip(0, 8)).filter(pl.col("points") >= LEAST_POINTS).iter_rows(named=True)
    ):
        fact = (
            f"one flow sent {size(row['largest'])}; 98% of the host's {counted(row['all_flows'], 'ordinary flow')} "
            f"sent {size(row['usual'])} or less"
        )
        yield Sign(
            "outsized",
            row["src"],
            row["dst"],
            f"Outsized flow to {scene.traffic.named(row['dst'])}",
            [Reason(fact, row["points"])],
            "T1074" if row["dst_local"] else "T1048",
            "point",
            between(row["src"], row["dst"]) & (pl.col("src_bytes") == row["largest"]),
        )
