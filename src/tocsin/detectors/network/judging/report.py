"""An incident as a finding, whose size does not depend on the size of the attack."""

import math

import numpy as np
import polars as pl
from msgspec.structs import replace

from tocsin.detectors.network.judging.incidents import Incident
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import service_name
from tocsin.detectors.network.reading.community_id import community_ids
from tocsin.findings import Curve, Entities, Finding, Reason, Step, iso, stable_id
from tocsin.models.thresholds import Thresholds
from tocsin.phrases import counted, lasting, size

_MOST_PEERS = 20
_MOST_SAMPLES = 5
_MOST_REASONS = 10
_CURVE_POINTS = 120
_POINTS_AT_HALF = 3


def finding_for(incident: Incident, scene: Scene, thresholds: Thresholds, model: str) -> Finding:
    traffic, lead = scene.traffic, incident.lead
    host = scene.text(lead.host)
    flows = scene.flows.filter(incident.flows)
    servers = [server for sign in incident.own_signs for server in sign.servers]
    peers = list(dict.fromkeys([*_peers(flows, lead.host), *servers]))
    # The targets of a scan and the resolver of a look-up are bystanders, and must not join cases.
    involved = peers[:_MOST_PEERS] if lead.peer is not None or lead.servers else []
    first, last = _period(incident, flows)
    sample = flows.gather_every(max(1, flows.height // _MOST_SAMPLES)).head(_MOST_SAMPLES)
    # A shared address has many names, so the one that this host used comes first.
    used = {
        server: sign.domain
        for sign in incident.signs
        if sign.domain
        for server in sign.servers[: None if sign.site else 1]
    }
    of_peers = [used.get(peer) or traffic.names.get(peer) for peer in involved]
    names = list(dict.fromkeys(filter(None, [*(sign.domain for sign in incident.signs), *of_peers])))
    return Finding(
        id=_incident_id(incident, scene, flows, first),
        kind="network",
        source=traffic.source,
        subject=host,
        verdict="malicious" if lead.name == "blocked" else "suspicious",
        score=1 - math.pow(2, -incident.points / _POINTS_AT_HALF),
        title=lead.title + _and_more(incident, len(peers)),
        reasons=_reasons(incident),
        start=iso(traffic.moment(first)),
        end=iso(traffic.moment(last)),
        attack=list(dict.fromkeys(sign.attack for sign in incident.signs if sign.attack)),
        false_alarms=None if lead.told_by else thresholds.false_alarms(incident.points),
        model=model,
        entities=Entities(
            addresses=[host, *map(scene.text, involved)],
            domains=names,
        ),
        details={
            "peers": [scene.text(peer) for peer in peers[:_MOST_PEERS]],
            "peer_count": len(peers),
            "unnamed_peers": of_peers.count(None) + (len(peers) - len(involved) if involved else 0),
            "flows": flows.height,
            "anomaly": "collective" if incident.crowd > 1 else lead.anomaly,
            "points": incident.points,
            "uids": traffic.uids.gather(sample["row"]).drop_nulls().to_list(),
            "community_ids": community_ids(sample, traffic.addresses).to_list(),
            "wireshark": _wireshark(incident, host, [scene.text(peer) for peer in peers[: _MOST_SAMPLES + 1]]),
        },
        steps=_steps(incident, scene, sample),
        pictures=[_curve(scene, lead.host, first, last)] if flows.height else [],
    )


def _period(incident: Incident, flows: pl.DataFrame) -> tuple[float, float]:
    if incident.lead.events or flows.is_empty():
        times = [time for sign in incident.signs for time, _ in sign.events]
        return min(times), max(times)
    return flows.select(pl.min("start"), last=(pl.col("start") + pl.col("duration")).max()).row(0)


def _steps(incident: Incident, scene: Scene, sample: pl.DataFrame) -> list[Step]:
    events = [event for sign in incident.signs[:_MOST_SAMPLES] for event in sign.events]
    for flow in () if incident.lead.events else sample.iter_rows(named=True):
        service = service_name(flow["proto"], flow["dst_port"])
        outcome = (
            "refused or unanswered"
            if flow["failed"]
            else f"sent {size(flow['src_bytes'])}, received {size(flow['dst_bytes'])}"
        )
        events.append(
            (flow["start"], f"{scene.text(flow['src'])} to {scene.traffic.named(flow['dst'])}, {service}: {outcome}")
        )
    return [
        Step(iso(scene.traffic.moment(time)), scene.text(incident.lead.host), what) for time, what in sorted(events)
    ]


def _incident_id(incident: Incident, scene: Scene, flows: pl.DataFrame, first: float) -> str:
    """Who did what to whom, from which day on. It stays the same while the incident goes on with those peers."""
    lead = incident.lead
    peers = sorted({sign.peer for sign in incident.signs if sign.peer is not None})
    # A scan gains targets all the time, so its first flow stands for them.
    ends = peers or [end for flow in flows.select("src", "dst").head(1).rows() for end in flow]
    day = scene.traffic.moment(first).date()
    if lead.events:
        topics = sorted({sign.told_by or sign.site or "" for sign in incident.signs})
        return stable_id("network", scene.text(lead.host), lead.name, day, *topics)
    # A rotation gains servers all the time, so its first one stands for them.
    rotation = ["rotation"] if any(len(sign.servers) > 1 and not sign.told_by for sign in incident.signs) else []
    return stable_id(
        "network", scene.text(lead.host), lead.name, *lead.wireshark, day, *map(scene.text, ends), *rotation
    )


def _peers(flows: pl.DataFrame, host: int) -> pl.Series:
    """The busiest first."""
    other = pl.when(pl.col("src") == host).then("dst").otherwise("src").alias("peer")
    return flows.group_by(other).len().sort("len", "peer", descending=[True, False])["peer"]


def _and_more(incident: Incident, peers: int) -> str:
    if incident.crowd > 1:
        return f", and the like with {counted(incident.crowd - 1, 'more peer')}"
    if (
        incident.lead.peer is None
        and not incident.lead.events
        and sum(sign.name == incident.lead.name for sign in incident.signs) > 1
    ):
        return f", among {counted(peers, 'peer')} in all"
    return ""


def _reasons(incident: Incident) -> list[Reason]:
    """The lead's main fact first. Weights become shares of the points; like signs that add none follow as context."""
    main, *rest = incident.reasons
    weighed = [main, *sorted(rest, key=lambda reason: -reason.weight)]
    reasons = [replace(reason, weight=reason.weight / incident.points) for reason in weighed]
    alike = [sign for sign in incident.signs[1:] if sign.name == incident.lead.name]
    # Those of another service first, so that a sweep shows beside a port scan.
    alike.sort(key=lambda sign: sign.wireshark == incident.lead.wireshark)
    reasons += [Reason(f"also: {sign.title}: {sign.reasons[0].text}", 0.0) for sign in alike[:2]]
    return reasons[:_MOST_REASONS]


def _wireshark(incident: Incident, host: str, peers: list[str]) -> str:
    def is_end(address: str) -> str:
        return f"{'ipv6' if ':' in address else 'ip'}.addr == {address}"

    def any_of(terms: list[str]) -> str:
        return terms[0] if len(terms) == 1 else f"({' || '.join(terms)})"

    terms = [is_end(host)]
    if 0 < len(peers) <= _MOST_SAMPLES:
        terms.append(any_of(list(map(is_end, peers))))
    services = sorted({term for sign in incident.signs for term in sign.wireshark})
    if all(sign.wireshark for sign in incident.signs) and len(services) <= _MOST_SAMPLES:
        terms.append(any_of(services))
    return " && ".join(terms)


def _curve(scene: Scene, host: int, first: float, last: float) -> Curve:
    traffic = scene.traffic
    step = max(traffic.span, 1) / _CURVE_POINTS * (1 + 1e-9)
    starts = scene.flows["start"].filter((scene.flows["src"] == host) | (scene.flows["dst"] == host)).to_numpy()
    counts = np.bincount(((starts - traffic.first) / step).astype(np.int64), minlength=_CURVE_POINTS)
    begin, end = (min(max(int((moment - traffic.first) / step), 0), _CURVE_POINTS - 1) for moment in (first, last))
    return Curve(
        f"Flows of {scene.text(host)} per {lasting(step)}",
        counts.astype(float).tolist(),
        iso(traffic.moment(traffic.first)),
        iso(traffic.moment(traffic.first + traffic.span)),
        marked=(begin, end + 1),
    )
