"""A capture as the signs see it: its unicast flows, with what is known of each host."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from tocsin.detectors.network import services
from tocsin.detectors.network.habits import Habits
from tocsin.detectors.network.signs.sign import FAILED, HOST, IS_PING, IS_TCP, IS_UDP, PEER
from tocsin.detectors.network.traffic import Traffic

UNUSUAL_PORT = (IS_TCP | IS_UDP) & ~pl.col("dst_port").is_in([*services.EVERYDAY, *services.HOUSEKEEPING])

_SWARM_PEERS = 50
_BULK_PEERS = 3
_BULK_BYTES = 1_000_000


@dataclass
class Scene:
    traffic: Traffic
    habits: Habits | None = None
    # One of the learning core's anomaly detectors, fitted on `flow_features`.
    outlier_model: Any = None

    @cached_property
    def flows(self) -> pl.DataFrame:
        """`traffic.flows` with `failed`, and `direct`: a call to one address, as against a broadcast or an error."""
        multicast = self.traffic.addresses.multicast()[self.traffic.flows["dst"].to_numpy()]
        is_call = IS_TCP | IS_UDP | IS_PING
        return self.traffic.flows.with_columns(failed=FAILED, direct=is_call & pl.Series(~multicast))

    @cached_property
    def calls(self) -> pl.LazyFrame:
        return self.flows.lazy().filter("direct")

    @cached_property
    def file_sharers(self) -> list[int]:
        """Hosts in a swarm that moves bulk data. Dead peers on odd ports are their nature, and no evidence."""
        outside = self.calls.filter(pl.col("src_local") != pl.col("dst_local"), UNUSUAL_PORT, ~pl.col("failed"))
        pairs = outside.group_by(host=HOST, peer=PEER).agg(
            volume=(pl.col("src_bytes") + pl.col("dst_bytes")).sum(), called=pl.col("src_local").any()
        )
        hosts = pairs.group_by("host").agg(pl.sum("called"), bulk=(pl.col("volume") >= _BULK_BYTES).sum())
        hosts = hosts.filter(pl.col("called") >= _SWARM_PEERS, pl.col("bulk") >= _BULK_PEERS)
        return sorted(hosts.collect()["host"])

    @cached_property
    def active_hosts(self) -> int:
        """Local hosts that began a flow."""
        return self.flows["src"].filter(self.flows["src_local"]).n_unique()

    def text(self, code: int) -> str:
        return self.traffic.addresses.text(code)

    def endpoint(self, code: int, port: int) -> str:
        address = self.text(code)
        name = f" ({self.traffic.names[code]})" if code in self.traffic.names else ""
        return (f"[{address}]" if ":" in address else address) + f":{port}{name}"
