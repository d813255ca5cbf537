"""Scans: one source failing against many addresses or many ports."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from tocsin.detectors.network.judging import services
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import (
    HAS_PAYLOAD,
    IS_PING,
    IS_UDP,
    LEAST_POINTS,
    MIDSTREAM,
    MOST_POINTS_FOR_FAILING_FROM_OUTSIDE,
    UNUSUAL_PORT,
    Sign,
    between,
    doublings,
    ramp,
    service_filter,
    service_name,
    to_service,
)
from tocsin.findings import Reason
from tocsin.phrases import counted, lasting

_SLOW_SECONDS_PER_PROBE = 30
_MOST_POINTS = 12
# A reply that came too late for the sensor looks like a new flow from a service to a high port.
_LATE_REPLY = (IS_UDP | MIDSTREAM) & pl.col("src_port").is_in([*services.EVERYDAY, *services.HOUSEKEEPING])
_TRACEROUTE = IS_UDP & pl.col("dst_port").is_between(*services.TRACEROUTE)
_SPAN = (pl.col("start").max() - pl.col("start").min()).alias("span")
_TALKED = (HAS_PAYLOAD & ~pl.col("failed")).any().alias("talked")
# Only a real exchange speaks against a scan. A probe that found an open port does not.
_MOSTLY_FAILED = ramp(pl.col("failed") / (pl.col("failed") + pl.col("talked")), 0.3, 0.7)


def find(scene: Scene) -> Iterator[Sign]:
    calls = scene.calls.filter(
        ~(_LATE_REPLY & UNUSUAL_PORT) & ~_TRACEROUTE, pl.col("dst_port") != services.UPDATE_PEERS
    )
    calls = calls.filter(~(pl.col("src").is_in(scene.survey.file_sharers) & UNUSUAL_PORT & ~pl.col("dst_local")))
    yield from _horizontal(scene, calls)
    yield from _vertical(scene, calls)


def _horizontal(scene: Scene, calls: pl.LazyFrame) -> Iterator[Sign]:
    """Only local sources: every scanner on the Internet sweeps every network."""
    key = ("src", "proto", "dst_port")
    subnet = pl.lit(pl.Series(scene.traffic.addresses.subnets())).gather(pl.col("dst"))
    local = calls.filter("src_local")
    many = local.filter("failed").group_by(key).agg(pl.len()).filter(pl.col("len") >= 8)
    targets = (
        local.join(many, on=key, how="semi")
        .group_by(*key, "dst")
        .agg(pl.col("failed").all(), _TALKED, pl.min("start"), pl.col("dst_local").first())
    )
    # The subnet that was hit hardest is also weighed alone, so that probes elsewhere cannot dilute it.
    in_subnet = pl.col("failed").sum().over(*key, "subnet") / pl.when("dst_local").then(3).otherwise(6)
    sweeps = (
        targets.with_columns(subnet=subnet)
        .with_columns(densest=in_subnet)
        .group_by(key)
        .agg(
            _SPAN,
            pl.sum("failed", "talked"),
            pl.mean("dst_local"),
            pl.max("densest"),
            targets=pl.len(),
            subnets=pl.n_unique("subnet"),
        )
    )
    # A client that has lost its link also fails against many web servers, but they are scattered.
    scattered_web = pl.col("dst_port").is_in([*services.WEB, 53, 123]) & (pl.col("subnets") > pl.col("targets") / 8)
    # Peers of games and calls come and go on the Internet, but nothing ordinary looks for logins there.
    is_telling = (pl.col("dst_local") > 0.5) | pl.col("dst_port").is_in(
        [*services.INTERACTIVE_LOGINS, *services.OTHER_LOGINS]
    )
    start = pl.when(scattered_web).then(64).when(is_telling).then(3).otherwise(6)
    points = 2 * doublings(pl.max_horizontal("densest", pl.col("failed") / start), 1) * _MOSTLY_FAILED
    for row in _strong(sweeps, points):
        service = service_name(row["proto"], row["dst_port"])
        fact = (
            f"tried {service} on {counted(row['targets'], 'address')} in {counted(row['subnets'], 'subnet')} "
            f"within {lasting(row['span'])}; {row['failed']:,} refused or did not answer"
        )
        yield Sign(
            "scan",
            row["src"],
            None,
            f"{_pace(row, 'targets')} of {counted(row['targets'], 'address')} on {service}",
            [Reason(fact, row["points"])],
            "T1046" if row["proto"] in (6, 17) else "T1018",
            "collective",
            (pl.col("src") == row["src"]) & to_service(row["proto"], row["dst_port"]),
            [service_filter(row["proto"], row["dst_port"])],
        )


def _vertical(scene: Scene, calls: pl.LazyFrame) -> Iterator[Sign]:
    calls = calls.filter(~IS_PING)
    many = calls.filter("failed").group_by("src", "dst").agg(pl.len()).filter(pl.col("len") >= 6)
    ports = (
        calls.join(many, on=["src", "dst"], how="semi")
        .group_by("src", "dst", "dst_port")
        .agg(pl.col("failed").all(), _TALKED, pl.min("start"), pl.col("src_local").first())
    )
    hours = ((pl.col("start") - pl.min("start")) // 3600).filter("failed")
    scans = ports.group_by("src", "dst").agg(
        _SPAN,
        pl.sum("failed", "talked"),
        pl.col("src_local").first(),
        ports=pl.len(),
        busiest_hour=hours.unique_counts().max(),
    )
    # Internet-wide scanners come by with a few ports an hour. One that means this host goes through many at once.
    breadth = (
        pl.when("src_local")
        .then(pl.col("failed") / 2)
        .otherwise(pl.max_horizontal(pl.col("busiest_hour") / 12, pl.col("failed") / 200))
    )
    points = 2 * doublings(breadth, 1) * _MOSTLY_FAILED
    points = pl.when("src_local").then(points).otherwise(points.clip(0, MOST_POINTS_FOR_FAILING_FROM_OUTSIDE))
    for row in _strong(scans, points):
        src, dst = row["src"], row["dst"]
        fact = (
            f"{scene.text(src)} tried {counted(row['ports'], 'port')} of {scene.traffic.named(dst)} "
            f"within {lasting(row['span'])}; {row['failed']:,} were closed or did not answer"
        )
        direction = f"of {scene.traffic.named(dst)}" if row["src_local"] else f"from {scene.text(src)}"
        yield Sign(
            "scan" if row["src_local"] else "scanned",
            src if row["src_local"] else dst,
            None,
            f"{_pace(row, 'ports')} {direction} on {counted(row['ports'], 'port')}",
            [Reason(fact, row["points"])],
            "T1046" if row["src_local"] else "T1595",
            "collective",
            between(src, dst) & (pl.col("failed") | ~HAS_PAYLOAD),
        )


def _strong(frame: pl.LazyFrame, points: pl.Expr) -> Iterator[dict[str, Any]]:
    strong = frame.with_columns(points=points.clip(0, _MOST_POINTS)).filter(pl.col("points") >= LEAST_POINTS)
    return strong.collect().iter_rows(named=True)


def _pace(row: dict[str, Any], probes: str) -> str:
    return "Slow scan" if row["span"] > _SLOW_SECONDS_PER_PROBE * row[probes] else "Scan"
