"""A piece of evidence about a host, and the terms in which flows are described."""

from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from tocsin.detectors.network.judging import services
from tocsin.detectors.network.reading.addresses import Mask
from tocsin.detectors.network.reading.tables import ICMP, ICMP6, PROTOCOLS, TCP, UDP
from tocsin.findings import Reason

Anomaly = Literal["point", "contextual", "collective"]

# Weaker signs cannot lift anything to a finding, and a large network has millions of them.
LEAST_POINTS = 1.5
# Every exposed host is probed and guessed at all day, so that never outranks a sign of something that worked.
MOST_POINTS_FOR_FAILING_FROM_OUTSIDE = 7.5

IS_TCP, IS_UDP = pl.col("proto") == TCP, pl.col("proto") == UDP
IS_PING = pl.col("proto").is_in([ICMP, ICMP6]) & pl.col("src_port").is_in([8, 13, 128])
UNUSUAL_PORT = (IS_TCP | IS_UDP) & ~pl.col("dst_port").is_in([*services.EVERYDAY, *services.HOUSEKEEPING])
HOST = pl.when("src_local").then("src").otherwise("dst")
PEER = pl.when("src_local").then("dst").otherwise("src")
OUTBOUND = pl.col("src_local") & ~pl.col("dst_local")
INBOUND = ~pl.col("src_local") & pl.col("dst_local")
# Headers alone take up to 64 bytes a packet.
HAS_PAYLOAD = pl.col("src_bytes") + pl.col("dst_bytes") > 64 * (pl.col("src_packets") + pl.col("dst_packets"))
# Sound and video: tens of packets a second in both directions, for minutes.
IS_MEDIA = (
    IS_UDP
    & (pl.col("duration") > 60)
    & (pl.min_horizontal("src_packets", "dst_packets") > 5 * pl.col("duration"))
    & (pl.col("src_bytes") < 20 * pl.col("dst_bytes"))
    & (pl.col("src_bytes") < 1_000_000 * pl.col("duration"))
    & (pl.col("dst_port") != 53)
)
MIDSTREAM = IS_TCP & (pl.col("state") == "OTH")
FAILED = (
    pl.when(IS_TCP & ~MIDSTREAM)
    .then(pl.col("state").is_in(["S0", "REJ", "RSTOS0", "SH", "RSTRH"]) & ~HAS_PAYLOAD)
    .otherwise((pl.col("dst_packets") == 0) & (pl.col("dst_bytes") == 0) & ~(IS_TCP & HAS_PAYLOAD))
)


@dataclass
class Sign:
    """`host` and `peer` are address codes; `peer` is None for what concerns many. `flows` selects the evidence.

    `servers` are all the peers involved, `domain` is their name, and `site` is its owner if it is an obscure one.
    `told_by` is the rule or list entry, where the sign is another's word and none of tocsin's measurements.
    `events` are the times and words of evidence other than flows.
    """

    name: str
    host: int
    peer: int | None
    title: str
    reasons: list[Reason]
    attack: str | None
    anomaly: Anomaly
    flows: pl.Expr
    wireshark: list[str] = field(default_factory=list)
    servers: list[int] = field(default_factory=list)
    domain: str | None = None
    site: str | None = None
    told_by: str | None = None
    events: list[tuple[float, str]] = field(default_factory=list)

    @property
    def points(self) -> float:
        return sum(reason.weight for reason in self.reasons)


def between(src: int, dst: int) -> pl.Expr:
    return (pl.col("src") == src) & (pl.col("dst") == dst)


def contacts(records: pl.DataFrame, local: Mask, key: str, more: Any) -> pl.DataFrame:
    """Records with `start`, `src` and `dst` by `host` and `key`, with their `peers`, `count`, `first` and `last`."""
    is_local = pl.lit(pl.Series(local))
    at_src = is_local.gather(pl.col("src")) | ~is_local.gather(pl.col("dst"))
    ends = records.with_columns(
        host=pl.when(at_src).then("src").otherwise("dst"), peer=pl.when(at_src).then("dst").otherwise("src")
    )
    peers = pl.col("peer").filter(~pl.col("is_bystander")) if "is_bystander" in records.columns else pl.col("peer")
    return (
        ends.sort("start", "peer")
        .group_by("host", key)
        .agg(more, peers=peers.unique(maintain_order=True), count=pl.len(), first=pl.min("start"), last=pl.max("start"))
    )


def with_peers(row: dict[str, Any]) -> pl.Expr:
    """The flows of a row of `contacts`."""
    host, peers = int(row["host"]), row["peers"]
    return (pl.col("src") == host) & pl.col("dst").is_in(peers) | (pl.col("dst") == host) & pl.col("src").is_in(peers)


def to_service(proto: int, port: int) -> pl.Expr:
    return (pl.col("proto") == proto) & (pl.col("dst_port") == port)


def service_name(proto: int, port: int) -> str:
    name = PROTOCOLS.get(proto, f"protocol {proto}")
    return f"port {port}/{name}" if proto in (TCP, UDP) else name.upper()


def service_filter(proto: int, port: int) -> str:
    if proto in (TCP, UDP):
        return f"{PROTOCOLS[proto]}.port == {port}"
    return "(icmp || icmpv6)" if proto in (ICMP, ICMP6) else f"ip.proto == {proto}"


def doublings(value: pl.Expr, start: float) -> pl.Expr:
    """How many times `start` doubles to reach `value`; 0 below it."""
    return (value / start).clip(1).log(2)


def ramp(value: pl.Expr, zero_at: float, one_at: float) -> pl.Expr:
    return ((value - zero_at) / (one_at - zero_at)).clip(0, 1).fill_nan(0).fill_null(0)
