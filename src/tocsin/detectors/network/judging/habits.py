"""What a site's hosts ordinarily do: whom they call, on which ports, and how much they send."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from numpy.typing import NDArray

from tocsin.detectors.network.judging.signs.sign import HOST, OUTBOUND, PEER
from tocsin.detectors.network.reading.addresses import Addresses


@dataclass(frozen=True)
class Habits:
    """In one capture's codes. `pairs` has `host`, `peer` and `sent`; `services` has `host`, `proto`, `dst_port`."""

    pairs: pl.DataFrame
    services: pl.DataFrame

    @classmethod
    def learn(cls, flows: pl.DataFrame) -> Habits:
        # Who knocks from outside says nothing about the host.
        flows = flows.filter(pl.col("src_local") | pl.col("dst_local") & ~pl.col("failed"))
        sent = (pl.col("src_bytes") * OUTBOUND).sum()
        pairs = flows.group_by(host=HOST, peer=PEER).agg(sent=sent).sort("host", "peer")
        return cls(pairs, flows.select(HOST.alias("host"), "proto", "dst_port").unique().sort(pl.all()))

    def to_arrays(self, addresses: Addresses) -> dict[str, NDArray[Any]]:
        """With whole addresses in place of codes, so that they mean the same in another capture."""
        return {
            "pair_hosts": addresses.words[self.pairs["host"].to_numpy()],
            "pair_peers": addresses.words[self.pairs["peer"].to_numpy()],
            "pair_sent": self.pairs["sent"].to_numpy(),
            "service_hosts": addresses.words[self.services["host"].to_numpy()],
            "service_protocols": self.services["proto"].to_numpy(),
            "service_ports": self.services["dst_port"].to_numpy(),
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], addresses: Addresses) -> Habits:
        """An address that this capture lacks gets a null code."""
        known = pl.DataFrame(addresses.words, schema=["high", "low"], orient="row").with_row_index("code")

        def codes(name: str) -> pl.Series:
            words = pl.DataFrame({"high": arrays[name][:, 0], "low": arrays[name][:, 1]})
            return words.join(known, on=["high", "low"], how="left", maintain_order="left")["code"]

        pairs = {"host": codes("pair_hosts"), "peer": codes("pair_peers"), "sent": arrays["pair_sent"]}
        services = {
            "host": codes("service_hosts"),
            "proto": arrays["service_protocols"],
            "dst_port": arrays["service_ports"],
        }
        return cls(pl.DataFrame(pairs), pl.DataFrame(services))

    def most_sent(self, hosts: pl.Series) -> pl.Series:
        """The most that each host sent to one peer; null for a host that the baseline lacks."""
        most = self.pairs.drop_nulls("host").group_by("host").agg(pl.max("sent"))
        return hosts.replace_strict(most["host"], most["sent"], default=None, return_dtype=pl.Int64)

    def novelty(self, flows: pl.DataFrame) -> pl.DataFrame:
        """For each flow: is its host, its peer (to the site, and to this host), and the host's use of its port new?"""
        ends = flows.select("proto", "dst_port", host=HOST, peer=PEER)

        def is_new(known: pl.DataFrame, *columns: str) -> pl.Series:
            seen = known.select(columns).unique().with_columns(seen=True)
            return ends.join(seen, on=columns, how="left", maintain_order="left")["seen"].is_null()

        return pl.DataFrame(
            {
                "new_host": is_new(self.pairs, "host"),
                "new_peer": is_new(self.pairs, "peer"),
                "new_pair": is_new(self.pairs, "host", "peer"),
                "new_service": is_new(self.services, "host", "proto", "dst_port"),
            }
        )
