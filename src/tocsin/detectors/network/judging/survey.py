"""The facts about a whole capture that judging one host needs. The surveys of its partitions add up."""

from dataclasses import dataclass

import polars as pl

from tocsin.detectors.network.judging.signs.sign import HOST, INBOUND, PEER, UNUSUAL_PORT

_MOST_WINDOWS = 20_000
_SHORTEST_WINDOW = 60
_SWARM_PORTS = 50
_PASSING_FLOWS = 8
_BULK_PEERS = 3
_BULK_BYTES = 1_000_000
_SHARED_BYTES = 100_000_000
# A host with fewer flows than this is a passer-by, and adds no exposure.
FLOWS_OF_A_HOST = 20
_VOLUME = pl.col("src_bytes") + pl.col("dst_bytes")


def window_seconds(span: float) -> float:
    return max(_SHORTEST_WINDOW, span // _MOST_WINDOWS)


@dataclass(frozen=True)
class Survey:
    active_hosts: int
    """Local hosts that began a flow."""
    busy_hosts: int
    """Those of them that were more than passers-by."""
    knows_services: bool
    file_sharers: list[int]
    """Hosts in a swarm that moves bulk data. Dead peers on odd ports are their nature, and no evidence."""
    counts: dict[str, pl.DataFrame]
    """Each has keys and a `count`: failed inbound `probes` by `src`;
    `bytes` by `window`; and flows by `window` and `src`, `dst`, `dst_port` or `host`, under those names."""

    @classmethod
    def of(cls, flows: pl.LazyFrame, first: float, span: float) -> Survey:
        calls, count = flows.filter("direct"), pl.len().alias("count")
        timed = flows.with_columns(window=((pl.col("start") - first) // window_seconds(span)).cast(pl.Int32), host=HOST)
        counts = {
            "probes": calls.filter(INBOUND, "failed").group_by("src").agg(count),
            "bytes": timed.group_by("window").agg(count=_VOLUME.sum()),
            **{name: timed.group_by("window", name).agg(count) for name in ("src", "dst", "dst_port", "host")},
        }
        senders = flows.group_by("src").agg(pl.first("src_local"), pl.count("service"), pl.len()).collect()
        hosts = senders.filter("src_local")["len"]
        return cls(
            len(hosts),
            int((hosts >= FLOWS_OF_A_HOST).sum()),
            senders["service"].sum() > 0,
            _file_sharers(calls),
            {name: frame.collect() for name, frame in counts.items()},
        )

    @classmethod
    def merged(cls, surveys: list[Survey]) -> Survey:
        def added(name: str) -> pl.DataFrame:
            return pl.concat(survey.counts[name] for survey in surveys).group_by(pl.exclude("count")).sum()

        return cls(
            sum(survey.active_hosts for survey in surveys),
            sum(survey.busy_hosts for survey in surveys),
            any(survey.knows_services for survey in surveys),
            sorted(host for survey in surveys for host in survey.file_sharers),
            {name: added(name) for name in surveys[0].counts},
        )


def _file_sharers(calls: pl.LazyFrame) -> list[int]:
    """A swarm's peers come and go, and each picks its own port. Malware returns to servers on a few ports."""
    outside = calls.filter(pl.col("src_local") != pl.col("dst_local"), UNUSUAL_PORT, ~pl.col("failed"))
    pairs = outside.group_by(host=HOST, peer=PEER).agg(
        volume=_VOLUME.sum(), port=pl.col("dst_port").filter("src_local").min(), flows=pl.len()
    )
    hosts = pairs.group_by("host").agg(
        called=pl.count("port"),
        ports=pl.col("port").filter(pl.col("flows") < _PASSING_FLOWS).drop_nulls().n_unique(),
        shared=pl.sum("volume"),
        bulk=(pl.col("volume") >= _BULK_BYTES).sum(),
    )
    scattered = (pl.col("ports") >= _SWARM_PORTS) & (2 * pl.col("ports") > pl.col("called"))
    return sorted(
        hosts.filter(scattered, pl.col("bulk") >= _BULK_PEERS, pl.col("shared") >= _SHARED_BYTES).collect()["host"]
    )
