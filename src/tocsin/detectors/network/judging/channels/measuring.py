"""Grouping flows into channels, and measuring each channel's rhythm and size."""

import polars as pl

from tocsin.detectors.network.judging import services
from tocsin.detectors.network.judging.channels.naming import COUNTS, NAMELESS, Naming
from tocsin.detectors.network.judging.signs.guessing import IS_GUESS
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import (
    HAS_PAYLOAD,
    INBOUND,
    IS_MEDIA,
    IS_PING,
    IS_TCP,
    MIDSTREAM,
    OUTBOUND,
    UNUSUAL_PORT,
)
from tocsin.detectors.network.reading.addresses import parse_networks

KEY = ("src", "dst", "proto", "dst_port")
_FEWEST_FLOWS = 8
_LONG_SECONDS = 1800
_FLOWS_AT_ONCE = 1_100_000
# Connections this close together are one call, such as a page and its pictures, unless they never let up.
_SAME_CALL_SECONDS = 2
_LONGEST_CALL_SECONDS = 20
# TCP gives up on a SYN within about two minutes; the sensor logs each late retry as a flow.
_RETRY_SECONDS = 130
_FEWEST_SERVERS = 3
_CALLS_TO_A_SERVER = 64
_SERVERS_OF_A_MESH = 8

# Name and time requests, and pings that come back as they went. Anything larger is judged like any other channel.
_IS_SMALL = pl.col("src_bytes") <= 600 * pl.col("src_packets").clip(1)
_IS_UPKEEP = pl.col("dst_port").is_in(services.HOUSEKEEPING) & ~(IS_TCP & pl.col("failed")) & _IS_SMALL
_IS_PLAIN_PING = (
    IS_PING
    & (pl.col("src_bytes") <= 128 * pl.col("src_packets"))
    & (pl.col("dst_bytes") * pl.col("src_packets") <= pl.col("src_bytes") * pl.col("dst_packets"))
)
# One connection can hide a beacon: a request every few seconds, for minutes, with little in it. Bare acknowledgements
# and keep-alives are smaller.
_IS_POLLING = (
    IS_TCP
    & (pl.col("duration") >= 300)
    & (4 * pl.col("src_packets") >= pl.col("duration"))
    & (pl.col("src_bytes") >= 100 * pl.col("src_packets"))
    & (pl.col("dst_bytes") <= 2000 * pl.col("duration"))
)


def measured(scene: Scene) -> pl.DataFrame:
    """A row for each channel. `dst` and `dst_port` are those of its first server, and `servers` lists them all."""
    naming = Naming.of(scene.traffic.seen)
    resolvers = scene.traffic.addresses.within(parse_networks([services.PUBLIC_RESOLVERS])).nonzero()[0].tolist()
    is_secure_dns = pl.col("dst").is_in(resolvers) & pl.col("dst_port").is_in([443, services.SECURE_DNS])
    is_secure_dns |= (pl.col("dst_port") == services.SECURE_DNS) & ~pl.col("failed") & _IS_SMALL
    flows = scene.calls.filter(
        ~(_IS_UPKEEP | _IS_PLAIN_PING | IS_MEDIA | is_secure_dns | (pl.col("dst_port") == services.UPDATE_PEERS)),
        ~(INBOUND & (pl.col("failed") | IS_GUESS | ~(IS_TCP & HAS_PAYLOAD))),
        pl.col("src_local") | pl.col("dst_local"),
    )
    shares = 1 + scene.flows.height // _FLOWS_AT_ONCE
    return pl.concat(_channels(flows.filter(pl.col("src") % shares == share), naming, scene) for share in range(shares))


def _channels(flows: pl.LazyFrame, naming: Naming | None, scene: Scene) -> pl.DataFrame:
    is_habit = (pl.col("len") >= _FEWEST_FLOWS) | (pl.col("duration") >= _LONG_SECONDS) | (pl.col("polls") > 0)
    flows = flows.select(
        *(*KEY, "start", "duration", "src_bytes", "dst_bytes", "failed", "src_port", "src_local", "dst_local"),
        polls=pl.col("src_packets") * _IS_POLLING,
        midstream=MIDSTREAM,
        recognised=pl.col("service").is_not_null(),
        opened=~pl.col("failed") & HAS_PAYLOAD & ~MIDSTREAM,
    )
    flows = flows.collect().lazy()
    if naming is None:
        wanted = flows.group_by(KEY).agg(pl.len(), pl.sum("duration", "polls")).filter(is_habit | UNUSUAL_PORT)
        flows = flows.join(wanted, on=KEY, how="semi", maintain_order="left").collect().lazy()
    pairs = flows.group_by(KEY).agg(
        pl.len(),
        pl.sum("duration", "polls"),
        pl.first("src_local", "dst_local"),
        volume=pl.sum("src_bytes") + pl.sum("dst_bytes"),
        least_sent=pl.min("src_bytes"),
        first=pl.min("start"),
        last=pl.max("start"),
        begun=~pl.all("midstream"),
        answered=~pl.all("failed"),
    )
    members = naming.added_to(pairs.collect()) if naming else pairs.with_columns(**NAMELESS).collect()
    # A swarm's peers pass. One that answers so many connections and has no files to give is something else.
    is_server = IS_TCP & pl.col("answered") & (pl.col("len") >= _CALLS_TO_A_SERVER)
    is_server &= pl.col("volume") < 20_000 * pl.col("len")
    shares_files = pl.any_horizontal(pl.col("src", "dst").is_in(scene.survey.file_sharers))
    members = members.with_columns(in_swarm=UNUSUAL_PORT & shares_files & ~is_server)
    shows_itself = pl.col("subject").is_not_null() | ~pl.col("established") & (pl.col("requests") > 0)
    alone = members.filter(is_habit | OUTBOUND & shows_itself).with_row_index("channel")
    pooled = _pools(members.filter(OUTBOUND)).with_columns(pl.col("channel") + alone.height)
    members = pl.concat([alone, pooled.select(alone.columns)]).sort("first", "dst", "dst_port")
    facts = members.group_by("channel").agg(
        pl.first(*KEY, "src_local", "dst_local", "in_swarm", "after_download"),
        pl.sum(*COUNTS, "volume"),
        pl.col("name", "site", "label", "subject", "agent").drop_nulls().first(),
        pl.mean("unnamed", "obscure", "established", "dynamic", "rare_agent"),
        pl.max("log_odds", "is_default", "polls"),
        servers=pl.col("dst").unique(maintain_order=True),
        ports=pl.col("dst_port").unique(maintain_order=True),
    )
    return facts.join(_rhythms(flows, members.select("channel", *KEY)), on="channel").drop("channel")


def _pools(pairs: pl.DataFrame) -> pl.DataFrame:
    """The pairs that share a habit, with the number of their `channel`.

    Those are the addresses of one obscure site; nameless servers on one odd port, or on an everyday one if their calls
    are of one size; and else the nameless servers on any odd ports that the host keeps returning to.
    """
    returns = pl.col("last") - pl.col("first") > _RETRY_SECONDS
    # A server that never answered belongs only if the host came back to it, or every scan would be a channel.
    is_nameless = (pl.col("unnamed") > 0) | UNUSUAL_PORT & pl.col("name").is_null()
    pairs = pairs.filter(pl.col("answered") | returns, ~pl.col("in_swarm"), is_nameless | pl.col("obscure"))
    if pairs.is_empty():
        return pairs.with_row_index("channel")
    size = pl.when(UNUSUAL_PORT).then(0).otherwise(pl.col("least_sent").clip(1).log(2).round()).cast(pl.String)
    pairs = pairs.with_columns(habit=pl.when("obscure").then("site").when(is_nameless).then(size)).drop_nulls("habit")
    fewest = pl.when("obscure").then(2).otherwise(_FEWEST_SERVERS)
    pairs = pairs.with_columns(
        port=pl.when(pl.len().over("src", "proto", "habit", "dst_port") >= fewest).then("dst_port")
    )
    pairs = pairs.filter(pl.col("port").is_not_null() | UNUSUAL_PORT & is_nameless & returns)
    key = ("src", "proto", "habit", "port")
    is_pool = pl.col("port").is_not_null() | (pl.col("dst").n_unique().over(key) >= _SERVERS_OF_A_MESH)
    pairs = pairs.filter(is_pool, pl.col("len").sum().over(key) >= _FEWEST_FLOWS)
    return pairs.join(pairs.select(key).unique().with_row_index("channel"), on=key, nulls_equal=True)


def _rhythms(flows: pl.LazyFrame, keys: pl.DataFrame) -> pl.DataFrame:
    gap = pl.col("start").diff()
    same_socket = IS_TCP & (pl.col("src_port").diff() == 0) & (pl.col("dst") == pl.col("dst").shift())
    resumes = same_socket & (pl.col("midstream") | pl.col("failed") & (gap <= _RETRY_SECONDS))
    first_of_channel = pl.col("channel") != pl.col("channel").shift(fill_value=2**32 - 1)
    burst_began = pl.when(first_of_channel | (gap > _SAME_CALL_SECONDS)).then("start").forward_fill()
    in_burst = (gap <= _SAME_CALL_SECONDS) & (pl.col("start") - burst_began <= _LONGEST_CALL_SECONDS)
    calls = (
        flows.drop("src_local", "dst_local", "polls")
        .join(keys.lazy(), on=KEY, maintain_order="left")
        .sort("channel", maintain_order=True)
        .with_columns(is_call=first_of_channel | ~(resumes | in_burst), open_for=pl.col("duration") * ~pl.col("failed"))
        .collect()
    )
    totals = calls.group_by("channel").agg(
        pl.sum("opened"),
        pl.any("recognised"),
        flows=pl.len(),
        span=pl.max("start") - pl.min("start"),
        connected=pl.sum("open_for"),
        longest=pl.max("open_for"),
        received=pl.median("dst_bytes"),
        flow_jitter=(gap - gap.median()).abs().median() / gap.median().clip(1e-3),
    )
    calls = calls.select("channel", "start", "src_bytes", "failed").filter(calls["is_call"])
    calls = calls.with_columns(gap=pl.when(~first_of_channel).then(gap))
    calls = calls.with_columns(
        interval=pl.col("gap").median().over("channel"), sent=pl.col("src_bytes").median().over("channel")
    )
    rhythm = calls.group_by("channel").agg(
        pl.col("interval", "sent").first(),
        calls=pl.len(),
        failures=pl.sum("failed"),
        deviation=(pl.col("gap") - pl.col("interval")).abs().median(),
        size_spread=((pl.col("src_bytes") - pl.col("sent")).abs() / pl.col("sent").clip(1)).quantile(0.75),
    )
    # Joining close connections removes the short gaps, which would make a busy random stream look regular.
    removed = (2 * _SAME_CALL_SECONDS * (1 - pl.col("calls") / pl.col("flows"))).clip(0, _SAME_CALL_SECONDS)
    jitter = pl.col("deviation") / (pl.col("interval") - removed).clip(1e-3)
    is_busy = pl.col("interval") < _LONGEST_CALL_SECONDS
    return totals.join(rhythm, on="channel").with_columns(
        jitter=pl.when(is_busy).then(pl.min_horizontal(jitter, "flow_jitter")).otherwise(jitter)
    )
