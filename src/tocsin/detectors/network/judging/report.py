"""An incident as a finding, whose size does not depend on the size of the attack."""

import math

import numpy as np
import polars as pl

from tocsin.detectors.network.judging.incidents import Incident
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.reading.community_id import community_ids
from tocsin.findings import Curve, Entities, Finding, Reason, iso, stable_id
from tocsin.models.thresholds import Thresholds
from tocsin.phrases import counted, lasting

_MOST_PEERS = 20
_MOST_SAMPLES = 5
_MOST_REASONS = 8
_CURVE_POINTS = 120
_POINTS_AT_HALF = 3


def finding_for(incident: Incident, scene: Scene, thresholds: Thresholds, model: str) -> Finding:
    traffic, lead = scene.traffic, incident.lead
    host = scene.text(lead.host)
    flows = scene.flows.filter(incident.flows)
    peers = _peers(flows, lead.host)
    named_peers = peers[:_MOST_PEERS].to_list()
    # The targets of a scan and the resolver of a look-up are bystanders, and must not join cases.
    involved = named_peers if lead.peer is not None else []
    first, last = flows.select(pl.min("start"), last=(pl.col("start") + pl.col("duration")).max()).row(0)
    first, last = (traffic.first, traffic.first + traffic.span) if flows.is_empty() else (first, last)
    sample = flows.gather_every(max(1, flows.height // _MOST_SAMPLES)).head(_MOST_SAMPLES)
    return Finding(
        id=_incident_id(incident, scene, flows, first),
        kind="network",
        source=traffic.source,
        subject=host,
        verdict="suspicious",
        score=1 - math.pow(2, -incident.points / _POINTS_AT_HALF),
        title=lead.title + _and_more(incident, len(peers)),
        reasons=_reasons(incident),
        start=iso(traffic.moment(first)),
        end=iso(traffic.moment(last)),
        attack=list(dict.fromkeys(sign.attack for sign in incident.signs)),
        false_alarms=thresholds.false_alarms(incident.points),
        model=model,
        entities=Entities(
            addresses=[host, *map(scene.text, involved)],
            domains=[traffic.names[peer] for peer in involved if peer in traffic.names],
        ),
        details={
            "peers": [scene.text(peer) for peer in named_peers],
            "peer_count": len(peers),
            "flows": flows.height,
            "anomaly": "collective" if incident.crowd > 1 else lead.anomaly,
            "points": incident.points,
            "uids": traffic.uids.gather(sample["row"]).drop_nulls().to_list(),
            "community_ids": community_ids(sample, traffic.addresses).to_list(),
            "wireshark": _wireshark(incident, host, [scene.text(peer) for peer in peers[: _MOST_SAMPLES + 1]]),
        },
        pictures=[_curve(scene, lead.host, first, last)],
    )


def _incident_id(incident: Incident, scene: Scene, flows: pl.DataFrame, first: float) -> str:
    """Who did what to whom, from which day on. It stays the same while the incident goes on with those peers."""
    lead = incident.lead
    peers = sorted({sign.peer for sign in incident.signs if sign.peer is not None})
    # A scan gains targets all the time, so its first flow stands for them.
    ends = peers or [end for flow in flows.select("src", "dst").head(1).rows() for end in flow]
    day = scene.traffic.moment(first).date()
    return stable_id("network", scene.text(lead.host), lead.name, *lead.wireshark, day, *map(scene.text, ends))


def _peers(flows: pl.DataFrame, host: int) -> pl.Series:
    """The busiest first."""
    other = pl.when(pl.col("src") == host).then("dst").otherwise("src").alias("peer")
    return flows.group_by(other).len().sort("len", "peer", descending=[True, False])["peer"]


def _and_more(incident: Incident, peers: int) -> str:
    if incident.crowd > 1:
        return f", and the like with {counted(incident.crowd - 1, 'more peer')}"
    if incident.lead.peer is None and sum(sign.name == incident.lead.name for sign in incident.signs) > 1:
        return f", among {counted(peers, 'peer')} in all"
    return ""


def _reasons(incident: Incident) -> list[Reason]:
    """The lead's main fact first. Weights become shares of the points; like signs that add none follow as context."""
    main, *rest = incident.reasons
    weighed = [main, *sorted(rest, key=lambda reason: -reason.weight)]
    reasons = [Reason(reason.text, reason.weight / incident.points) for reason in weighed]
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
    begin, end = (min(int((moment - traffic.first) / step), _CURVE_POINTS - 1) for moment in (first, last))
    return Curve(
        f"Flows of {scene.text(host)} per {lasting(step)}",
        counts.astype(float).tolist(),
        iso(traffic.moment(traffic.first)),
        iso(traffic.moment(traffic.first + traffic.span)),
        marked=(begin, end + 1),
    )
