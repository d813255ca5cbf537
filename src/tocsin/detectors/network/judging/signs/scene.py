"""A capture as the signs see it: its unicast flows, with what is known of each host."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from tocsin.detectors.network.judging import sites
from tocsin.detectors.network.judging.habits import Habits
from tocsin.detectors.network.judging.learned import Learned, shipped
from tocsin.detectors.network.judging.signs.sign import FAILED, HOST, IS_PING, IS_TCP, IS_UDP
from tocsin.detectors.network.judging.survey import Survey
from tocsin.detectors.network.reading.traffic import Traffic
from tocsin.links.lists import Lists


@dataclass
class Scene:
    traffic: Traffic
    habits: Habits | None = None
    # One of the learning core's anomaly detectors, fitted on `flow_features`.
    outlier_model: Any = None
    lists: Lists | None = None
    learned: Learned = field(default_factory=shipped)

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
    def survey(self) -> Survey:
        """Of the hosts that `traffic` owns. For one partition of a capture, it is set to that of the whole."""
        flows = self.flows.lazy()
        if not self.traffic.owned.all():
            flows = flows.filter(pl.lit(pl.Series(self.traffic.owned)).gather(HOST))
        return Survey.of(flows, self.traffic.first, self.traffic.span)

    @cached_property
    def lookups(self) -> pl.DataFrame:
        """Those of public names, with each name's `site`."""
        lookups = self.traffic.seen.lookups
        return lookups.join(sites.owners(lookups["name"]), on="name") if lookups.height else lookups

    @cached_property
    def recent(self) -> Scene:
        """The part of which every flow is there."""
        if self.traffic.whole_since <= self.traffic.first:
            return self
        flows, last = (
            self.traffic.flows.filter(pl.col("start") >= self.traffic.whole_since),
            self.traffic.first + self.traffic.span,
        )
        return replace(
            self,
            traffic=replace(
                self.traffic, flows=flows, first=self.traffic.whole_since, span=last - self.traffic.whole_since
            ),
        )

    def text(self, code: int) -> str:
        return self.traffic.addresses.text(code)

    def endpoint(self, code: int, port: int, name: str | None = None) -> str:
        address = self.text(code)
        name = name or self.traffic.names.get(code)
        return (f"[{address}]" if ":" in address else address) + f":{port}" + (f" ({name})" if name else "")
