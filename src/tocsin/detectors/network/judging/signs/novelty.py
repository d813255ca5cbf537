"""What a baseline adds: the never seen weighs more, and the habitual less."""

import math
from collections.abc import Iterator

import polars as pl

from tocsin.detectors.network.judging import services
from tocsin.detectors.network.judging.habits import Habits
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import HOST, PEER, UNUSUAL_PORT, Sign, between, service_name
from tocsin.findings import Reason
from tocsin.phrases import counted

_NEW_PEER, _NEW_SERVICE, _HABITUAL = 1.0, 1.5, -2.0
_MOST_FIRST_CONTACTS = 2000


def weighed(signs: list[Sign], scene: Scene, habits: Habits) -> list[Sign]:
    """`signs` with the baseline's word on each, and signs of their own for first contacts on odd ports."""
    flows = scene.flows.filter("direct", pl.col("src_local") | ~pl.col("failed"))
    flows = flows.hstack(habits.novelty(flows))
    is_odd = pl.col("new_service") & UNUSUAL_PORT & ~pl.col("dst_port").is_between(*services.TRACEROUTE)
    pairs = flows.group_by(host=HOST, peer=PEER).agg(
        pl.any("new_peer", "new_pair"),
        new_service=is_odd.any(),
        outgoing=(is_odd & pl.col("src_local")).sum(),
        proto=pl.col("proto").filter(is_odd).first(),
        port=pl.col("dst_port").filter(is_odd).first(),
    )
    signs = [*signs, *_first_contacts(pairs, scene, {(sign.host, sign.peer) for sign in signs})]
    wanted = pl.DataFrame(
        [(sign.host, sign.peer) for sign in signs], dict.fromkeys(("host", "peer"), pl.UInt32), orient="row"
    )
    facts = wanted.join(pairs, on=["host", "peer"], how="left", maintain_order="left")
    for sign, pair in zip(signs, facts.iter_rows(named=True), strict=True):
        if pair["new_peer"]:
            sign.reasons.append(Reason("the baseline has never seen this peer", _NEW_PEER))
        if pair["new_service"]:
            service = service_name(pair["proto"], pair["port"])
            sign.reasons.append(Reason(f"the baseline has never seen this host use {service}", _NEW_SERVICE))
        elif pair["new_pair"] is False and sign.name == "channel":
            sign.reasons.append(Reason("but the host had this peer in the baseline", _HABITUAL))
    return signs


def _first_contacts(pairs: pl.DataFrame, scene: Scene, explained: set[tuple[int, int | None]]) -> Iterator[Sign]:
    new = pairs.filter("new_pair", pl.col("outgoing") > 0, ~pl.col("host").is_in(scene.survey.file_sharers))
    # A host that makes thousands of these is scanning, which has its own sign.
    for row in new.filter(pl.len().over("host") <= _MOST_FIRST_CONTACTS).iter_rows(named=True):
        host, peer = row["host"], row["peer"]
        if (host, peer) not in explained:
            service = service_name(row["proto"], row["port"])
            reason = Reason(
                f"{counted(row['outgoing'], 'connection')} to {service}", min(math.log2(row["outgoing"]) / 2, 3)
            )
            title = f"First contact with {scene.endpoint(peer, row['port'])}"
            yield Sign("novel", host, peer, title, [reason], "T1571", "contextual", between(host, peer))
