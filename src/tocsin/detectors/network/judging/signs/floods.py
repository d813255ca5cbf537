"""Floods: far more connections or packets at one target than it answers or is used to."""

from collections.abc import Iterator

import polars as pl

from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import (
    HAS_PAYLOAD,
    IS_TCP,
    LEAST_POINTS,
    OUTBOUND,
    Sign,
    between,
    doublings,
    ramp,
    service_filter,
    service_name,
    to_service,
)
from tocsin.findings import Reason
from tocsin.phrases import counted, lasting, size

_MINUTE = 60
_BUSY_MINUTE = 400
_BUSY_PACKETS_A_SECOND = 500
_LONG_STREAM_PACKETS = 10_000
_MOST_POINTS = 12
_MINUTES_FOR_A_HABIT = 10
_TARGET = ("dst", "proto", "dst_port")


def find(scene: Scene) -> Iterator[Sign]:
    yield from _of_connections(scene, scene.calls.filter("src_local"), outgoing=True)
    yield from _of_connections(scene, scene.calls.filter(pl.col("dst_local") | ~pl.col("src_local")), outgoing=False)
    yield from _of_packets(scene)


def _of_connections(scene: Scene, calls: pl.LazyFrame, *, outgoing: bool) -> Iterator[Sign]:
    """By one local source, or at one target from outside or from many."""
    key = ("src", *_TARGET) if outgoing else _TARGET
    busy = calls.group_by(key).agg(pl.len()).filter(pl.col("len") > _BUSY_MINUTE)
    minute = (pl.col("start") - scene.traffic.first) // _MINUTE
    minutes = (
        calls.join(busy, on=key, how="semi")
        .group_by(*key, minute=minute)
        .agg(flows=pl.len(), empty=(pl.col("failed") | IS_TCP & ~HAS_PAYLOAD).mean())
    )
    idle_mostly = 2 * pl.len() <= scene.traffic.span / _MINUTE
    at_peak = pl.col("flows") >= pl.col("flows").max() / 4
    onset = pl.col("minute").filter(at_peak).min()
    # However long a flood lasts, it cannot raise the rate from before it began.
    before = pl.when(onset >= _MINUTES_FOR_A_HABIT).then(pl.col("flows").filter(pl.col("minute") < onset).sum() / onset)
    targets = minutes.group_by(key).agg(
        peak=pl.max("flows"),
        usual=pl.when(idle_mostly).then(0).otherwise(pl.min_horizontal(before, pl.col("flows").quantile(0.25))),
        empty=pl.col("empty").filter(at_peak).mean(),
        first=onset,
        last=pl.col("minute").filter(at_peak).max(),
    )
    # Browsers and resolvers have bursts too, so answered connections count for less.
    surge = ramp(pl.col("peak") / pl.col("usual").clip(1), 4, 20) * 2 / 3
    points = 3 * doublings(pl.col("peak"), _BUSY_MINUTE) * pl.max_horizontal(ramp(pl.col("empty"), 0.3, 0.8), surge)
    floods = targets.with_columns(points=points.clip(0, _MOST_POINTS)).filter(pl.col("points") >= LEAST_POINTS)
    for row in floods.collect().iter_rows(named=True):
        target, service = row["dst"], service_name(row["proto"], row["dst_port"])
        flows = (pl.col("dst") == target) & to_service(row["proto"], row["dst_port"])
        flows &= minute.is_between(row["first"], row["last"])
        flows &= pl.col("src") == row["src"] if outgoing else pl.lit(True)
        sources = scene.flows.filter(flows)["src"].value_counts().sort("count", "src", descending=True)
        source, sent = sources.row(0)
        alone = 2 * sent > sources["count"].sum()
        if alone and scene.traffic.local[source] and not outgoing:
            continue
        origin = scene.text(source) if alone else counted(sources.height, "source")
        fact = (
            f"{row['peak']:,} connections in a minute to {service}, against a usual {row['usual']:,.0f}; "
            f"{row['empty']:.0%} carried no data"
        )
        yield Sign(
            "flood",
            source if outgoing else target,
            (target if outgoing else source) if alone else None,
            f"Flood at {scene.traffic.named(target)}" if outgoing else f"Flood from {origin}",
            [Reason(fact, row["points"])],
            "T1499",
            "collective",
            flows,
            [service_filter(row["proto"], row["dst_port"])],
        )


def _of_packets(scene: Scene) -> Iterator[Sign]:
    """Streams of video and logs are one-way too, but keep to hundreds of packets a second, and fill them."""
    one_way = (pl.col("dst_packets") * 100 < pl.col("src_packets")) & (pl.col("src_packets") > 1000)
    # A sender that TCP lets go on is being acknowledged, however seldom.
    one_way &= ~(IS_TCP & HAS_PAYLOAD & (pl.col("dst_packets") > 1))
    pairs = (
        scene.calls.filter(one_way)
        .group_by("src", "dst")
        .agg(
            pl.sum("src_bytes"),
            pl.first("src_local", "dst_local"),
            # Flows that run side by side add to the rate.
            duration=pl.min_horizontal(
                pl.sum("duration"), (pl.col("start") + pl.col("duration")).max() - pl.min("start")
            ),
            packets=pl.col("src_packets").cast(pl.Int64).sum(),
            fastest=(pl.col("src_packets") / pl.col("duration").clip(2)).max(),
        )
    )
    rate = pl.max_horizontal("fastest", pl.col("packets") / pl.col("duration").clip(2))
    empty = pl.col("src_bytes") <= 64 * pl.col("packets")
    points = 2 * doublings(rate * (1 + 4 * empty), _BUSY_PACKETS_A_SECOND)
    # Nothing ordinary sends that fast across the Internet for long without hearing back.
    lasting_on = OUTBOUND * ramp(points, 0, 2) * doublings(pl.col("packets"), _LONG_STREAM_PACKETS).clip(0, 4)
    points = (points + lasting_on).clip(0, _MOST_POINTS)
    for row in (
        pairs.with_columns(points=points).filter(pl.col("points") >= LEAST_POINTS).collect().iter_rows(named=True)
    ):
        src, dst = row["src"], row["dst"]
        outgoing = scene.traffic.local[src]
        fact = f"{row['packets']:,} packets ({size(row['src_bytes'])}) in {lasting(row['duration'])}, hardly answered"
        yield Sign(
            "flood",
            src if outgoing else dst,
            dst if outgoing else src,
            f"Flood at {scene.traffic.named(dst)}" if outgoing else f"Flood from {scene.text(src)}",
            [Reason(fact, row["points"])],
            "T1498",
            "point",
            between(src, dst) & one_way,
        )
