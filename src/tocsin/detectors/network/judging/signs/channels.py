"""Command and control: a host that keeps calling one server, holds a line to it open, or keeps trying to.

Updaters and chat programs do all three, so the habit alone is weak. Its size, outcome and port decide.
That other hosts call the same server is no excuse, since that is also how an outbreak looks.
"""

from collections.abc import Iterator
from typing import Any

import polars as pl

from tocsin.detectors.network.judging import services
from tocsin.detectors.network.judging.signs.guessing import IS_GUESS
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import (
    HAS_PAYLOAD,
    INBOUND,
    IS_TCP,
    LEAST_POINTS,
    MIDSTREAM,
    OUTBOUND,
    UNUSUAL_PORT,
    Sign,
    between,
    doublings,
    ramp,
    service_filter,
    service_name,
    to_service,
)
from tocsin.detectors.network.reading.tables import TCP, UDP
from tocsin.findings import Reason
from tocsin.phrases import counted, lasting, size

_KEY = ("src", "dst", "proto", "dst_port")
_FEWEST_CALLS = 8
_HOUR = 3600
_FLOWS_AT_ONCE = 1_500_000
# Connections this close together are one call, such as a page and its pictures.
_SAME_CALL_SECONDS = 2
# TCP gives up on a SYN within about two minutes; the sensor logs each late retry as a flow.
_RETRY_SECONDS = 130
# Past some hundreds of calls, more say no more.
_MOST_HABIT_POINTS = 6


def find(scene: Scene) -> Iterator[Sign]:
    shares = 1 + scene.flows.height // _FLOWS_AT_ONCE
    channels = [_channels(scene.calls.filter(pl.col("src") % shares == share)) for share in range(shares)]
    for row in _weighed(pl.concat(channels), scene).iter_rows(named=True):
        yield _sign(row, scene)


def _channels(flows: pl.LazyFrame) -> pl.DataFrame:
    """One row for each source and service that it used often or for long."""
    flows = flows.filter(
        ~(pl.col("dst_port").is_in(services.HOUSEKEEPING) & ~(IS_TCP & pl.col("failed")) & _is_small()),
        ~(INBOUND & (pl.col("failed") | IS_GUESS | ~(IS_TCP & HAS_PAYLOAD))),
        pl.col("src_local") | pl.col("dst_local"),
    )
    often = flows.group_by(_KEY).agg(pl.len(), pl.sum("duration"), pl.first("src_local", "dst_local"))
    often = often.filter((pl.col("len") >= _FEWEST_CALLS) | (pl.col("duration") >= _HOUR / 2))
    keys = often.drop("len", "duration").collect().with_row_index("channel")
    flows = flows.join(keys.lazy().select("channel", *_KEY), on=_KEY, maintain_order="left")

    gap = pl.col("start").diff()
    same_socket = IS_TCP & (pl.col("src_port").diff() == 0)
    continues = (gap <= _SAME_CALL_SECONDS) | same_socket & (MIDSTREAM | pl.col("failed") & (gap <= _RETRY_SECONDS))
    first_of_channel = pl.col("channel") != pl.col("channel").shift(fill_value=2**32 - 1)
    opened = ~pl.col("failed") & HAS_PAYLOAD & ~MIDSTREAM
    calls = (
        flows.select(
            "channel",
            "start",
            "duration",
            "src_bytes",
            "failed",
            "proto",
            "src_port",
            "state",
            "service",
            opened=opened,
        )
        .sort("channel", maintain_order=True)
        .with_columns(is_call=first_of_channel | ~continues)
        .collect()
    )
    totals = calls.group_by("channel").agg(
        flows=pl.len(),
        span=pl.max("start") - pl.min("start"),
        connected=pl.col("duration").filter(~pl.col("failed")).sum(),
        longest=pl.col("duration").filter(~pl.col("failed")).max(),
        opened=pl.sum("opened"),
        recognised=pl.col("service").is_not_null().any(),
    )
    calls = calls.filter("is_call").with_columns(gap=pl.when(~first_of_channel).then(gap))
    calls = calls.with_columns(
        interval=pl.col("gap").median().over("channel"), sent=pl.col("src_bytes").median().over("channel")
    )
    rhythm = calls.group_by("channel").agg(
        pl.col("interval", "sent").first(),
        calls=pl.len(),
        failures=pl.sum("failed"),
        jitter=((pl.col("gap") - pl.col("interval")).abs() / pl.col("interval")).median(),
        size_spread=((pl.col("src_bytes") - pl.col("sent")).abs() / pl.col("sent").clip(1)).quantile(0.75),
    )
    return keys.join(totals, on="channel").join(rhythm, on="channel")


def _is_small() -> pl.Expr:
    """A name or time request. Anything larger on those ports is judged like any other channel."""
    return pl.col("src_bytes") <= 600 * pl.col("src_packets").clip(1)


def _weighed(channels: pl.DataFrame, scene: Scene) -> pl.DataFrame:
    in_swarm = UNUSUAL_PORT & (
        pl.col("src").is_in(scene.survey.file_sharers) | pl.col("dst").is_in(scene.survey.file_sharers)
    )
    failing = ramp(pl.col("failures") / pl.col("calls"), 0.1, 0.5) * ramp(pl.col("failures"), 1, 5) * ~in_swarm
    # At random times the typical gap is 70% off the median; calls with ±50% of jitter are 25% off.
    regular = ramp(pl.col("jitter"), 0.5, 0.27) * pl.when(in_swarm).then(0.5).otherwise(1)
    lasts = ramp(pl.col("span"), 120, 900)
    # Parallel connections add up to more time than has passed.
    held_open = pl.max_horizontal("longest", pl.col("connected") / pl.max_horizontal(1, pl.col("flows") / 16))
    habits = {
        "regular": (doublings(pl.col("calls"), _FEWEST_CALLS) * regular * lasts).clip(0, _MOST_HABIT_POINTS),
        "retries": (doublings(pl.col("failures"), _FEWEST_CALLS) * failing * lasts).clip(0, _MOST_HABIT_POINTS),
        "open": doublings(held_open, _HOUR / 2).clip(0, 4),
    }
    channels = channels.with_columns(**habits).with_columns(habit=pl.max_horizontal(*habits))
    is_regular = ramp(pl.col("regular"), 0, 2)
    knows_services = pl.lit(scene.survey.knows_services)
    unnamed = ~pl.col("dst").is_in(list(scene.traffic.names))
    channels = channels.filter(pl.col("habit") >= LEAST_POINTS / 2).with_columns(
        failing=2.5 * failing,
        odd_port=2.5 * (OUTBOUND & UNUSUAL_PORT & ~in_swarm),
        disguised=2.0 * (knows_services & IS_TCP & pl.col("dst_port").is_in(services.WEB) & _never_recognised()),
        uniform=1.5 * is_regular * ramp(pl.col("size_spread"), 0.3, 0.1) * (1 - failing) * (pl.col("opened") > 0),
        # Timers are exact. Calls that are regular but never exact were spread on purpose.
        jittered=1.0
        * is_regular
        * ramp(pl.col("jitter"), 0.02, 0.05)
        * (1 - failing)
        * (pl.col("interval").fill_null(0) > 20),
        unnamed=1.0 * (OUTBOUND & unnamed & pl.lit(_names_are_known(scene))),
        internal=-4.0 * (pl.col("src_local") & pl.col("dst_local")),
    )
    return channels.filter(pl.sum_horizontal("habit", *_MODIFIERS) >= LEAST_POINTS)


def _never_recognised() -> pl.Expr:
    return (pl.col("opened") > 0) & ~pl.col("recognised")


def _names_are_known(scene: Scene) -> bool:
    """Having no name says something only where most web servers have one."""
    if not scene.traffic.names:
        return False
    servers = scene.survey.counts["web_servers"]["dst"]
    return 2 * servers.is_in(list(scene.traffic.names)).sum() > len(servers)


_MODIFIERS = {
    "failing": "{failures:,} of {calls:,} attempts were refused or unanswered",
    "odd_port": "{service} is not that of an everyday service",
    "disguised": "data passed on {service} that was neither HTTP nor TLS",
    "uniform": "each call sends about the same, {sent}",
    "jittered": "the interval varies as if on purpose, where a timer would be exact",
    "unnamed": "no name was looked up for the server",
    "internal": "but both ends are local",
}


def _sign(row: dict[str, Any], scene: Scene) -> Sign:
    src, dst, proto, port = (row[name] for name in _KEY)
    server = scene.endpoint(dst, port) if proto in (TCP, UDP) else scene.traffic.named(dst)
    whom = f"to {server}" if row["src_local"] else f"from {scene.text(src)} to {service_name(proto, port)}"
    if row["habit"] == row["open"]:
        title = f"Long-lived channel {whom}"
        fact = f"connected for {lasting(row['connected'])} over {counted(row['flows'], 'connection')}"
    else:
        title = f"Persistent retries {whom}" if row["retries"] >= row["regular"] else f"Regular calls {whom}"
        rhythm = f"every {lasting(row['interval'])} ± {row['jitter']:.0%}"
        fact = f"{row['calls']:,} calls ({counted(row['flows'], 'connection')}), {rhythm}, for {lasting(row['span'])}"
    facts = row | {"service": service_name(proto, port), "sent": size(row["sent"])}
    reasons = [Reason(fact, row["habit"])]
    reasons += [Reason(text.format_map(facts), row[name]) for name, text in _MODIFIERS.items() if abs(row[name]) > 0.05]
    return Sign(
        "channel",
        src if row["src_local"] else dst,
        dst if row["src_local"] else src,
        title,
        reasons,
        "T1571" if row["odd_port"] else "T1071" if proto in (TCP, UDP) else "T1095",
        "collective",
        between(src, dst) & to_service(proto, port),
        [service_filter(proto, port)],
    )
