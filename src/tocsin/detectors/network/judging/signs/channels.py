"""Command and control: a host that keeps calling a server, holds a line to it open, or keeps trying to.

Updaters and chat programs do all three, so the habit alone is weak. Names, sizes, outcomes and the port decide.
That other hosts call the same server is no excuse, since that is also how an outbreak looks.
"""

from collections.abc import Iterator
from typing import Any

import polars as pl

from tocsin.detectors.network.judging.channels.measuring import KEY, measured
from tocsin.detectors.network.judging.channels.terms import HABITS, TERMS, points, with_terms
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import (
    LEAST_POINTS,
    PEER,
    Sign,
    between,
    service_filter,
    service_name,
    to_service,
)
from tocsin.detectors.network.reading.tables import TCP, UDP
from tocsin.findings import Reason
from tocsin.phrases import counted, lasting, size

_WORTH_SAYING = 0.05
_MOST_FILTERS = 6


def find(scene: Scene, least: float, suspects: list[int]) -> Iterator[Sign]:
    """Those below `least` points can matter only for `suspects`, the peers that other signs are about."""
    scored = with_terms(measured(scene), scene).with_columns(points=points(scene.learned.weights))
    scored = scored.filter(pl.col("points") >= LEAST_POINTS, (pl.col("points") >= least) | PEER.is_in(suspects))
    pools: dict[tuple[int, int], list[Sign]] = {}
    is_pool = pl.col("servers").list.len() > 1
    for row in scored.sort(is_pool, "points", *KEY, descending=True).iter_rows(named=True):
        sign = _sign(row, scene)
        for server in sign.servers if len(sign.servers) > 1 else ():
            pools.setdefault((sign.host, server), []).append(sign)
        if len(sign.servers) == 1 and (within := pools.get((sign.host, sign.servers[0]))):
            # One rotation is one incident, unless it is only this server's company that makes it look bad.
            sign.peer = within[0].peer if 2 * within[0].points > sign.points else sign.peer
        yield sign


def _sign(row: dict[str, Any], scene: Scene) -> Sign:
    src, dst, proto, port = (row[name] for name in KEY)
    server = scene.endpoint(dst, port, row["name"]) if proto in (TCP, UDP) else scene.traffic.named(dst)
    others = f" and {counted(len(row['servers']) - 1, 'more server')}" if len(row["servers"]) > 1 else ""
    whom = f"to {server}{others}" if row["src_local"] else f"from {scene.text(src)} to {service_name(proto, port)}"
    title, fact = _habit(row)
    facts = row | {
        "service": service_name(proto, port),
        "sent": size(row["sent"]),
        "server_count": len(row["servers"]),
        "agent": f"no established site gets the user agent {row['agent']}"
        if row["agent"]
        else "it sends no user agent",
    }
    weighed = {name: row[f"term_{name}"] * weight for name, weight in scene.learned.weights.items()}
    reasons = [Reason(fact, weighed.pop("habit"))]
    reasons += [
        Reason(TERMS[name].reason.format_map(facts), each)
        for name, each in weighed.items()
        if abs(each) > _WORTH_SAYING
    ]
    flows = between(src, dst) & to_service(proto, port)
    if others:
        flows = (pl.col("src") == src) & pl.col("dst").is_in(row["servers"])
        flows &= (pl.col("proto") == proto) & pl.col("dst_port").is_in(row["ports"])
    return Sign(
        "channel",
        src if row["src_local"] else dst,
        dst if row["src_local"] else src,
        f"{title} {whom}",
        reasons,
        "T1571" if row["term_odd_port"] else "T1071" if proto in (TCP, UDP) else "T1095",
        "collective",
        flows,
        [service_filter(proto, each) for each in row["ports"][:_MOST_FILTERS]],
        servers=row["servers"] if row["src_local"] else [src],
        domain=row["name"] if row["src_local"] else None,
        site=row["site"] if row["obscure"] else None,
    )


def _habit(row: dict[str, Any]) -> tuple[str, str]:
    """The title, and the fact behind it."""
    habit, connections = (
        max(HABITS, key=lambda name: (row[name], name == "retries")),
        counted(row["flows"], "connection"),
    )
    if row[habit] and habit == "open":
        return "Long-lived channel", f"connected for {lasting(row['connected'])} over {connections}"
    if row[habit] and habit == "polling":
        fact = f"sent {row['polls']:,} small packets of data in {lasting(row['connected'])}, over {connections}"
        return "Steady polling on a line", fact
    if row["calls"] < 3:
        return "Calls", f"{connections}, with {size(row['volume'])} in all"
    rhythm = f"every {lasting(row['interval'])} ± {row['jitter']:.0%}"
    title = "Calls" if not row[habit] else "Persistent retries" if habit == "retries" else "Regular calls"
    return title, f"{row['calls']:,} calls ({connections}), {rhythm}, for {lasting(row['span'])}"
