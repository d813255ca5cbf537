"""Fusing signs into incidents, one for each host and peer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tocsin.detectors.network.judging.signs import (
    alerts,
    channels,
    floods,
    guessing,
    listed,
    lookups,
    novelty,
    outliers,
    probes,
    shifts,
    tunnels,
    uploads,
)
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import HOST, PEER, Sign
from tocsin.findings import Reason
from tocsin.phrases import counted

_OF_ALL_FLOWS = (probes, floods, guessing, uploads, shifts, outliers)
_OF_NAMES = (lookups, tunnels, alerts, listed)

# Signs about one peer often have one cause, so all but the strongest count for less.
_FURTHER_SIGN_SHARE = 1 / 3
_MOST_FURTHER_POINTS = 3
_MOST_APART = 4
# A sign leaves out the reasons that weigh next to nothing, so its points are not quite its channel's.
_ROUNDING = 0.5
_SOURCES_OF_BACKGROUND = 10
_MOST_SELECTORS = 400


@dataclass
class Incident:
    """`signs` are strongest first. `crowd` is how many incidents with different peers were merged into this one."""

    signs: list[Sign]
    crowd: int = 1

    @property
    def lead(self) -> Sign:
        return self.signs[0]

    @property
    def behaviour(self) -> tuple[object, ...] | None:
        """What is done with which peer, site or rule, whatever the host. None where there is no such one."""
        lead = self.lead
        other = lead.told_by or lead.site or lead.peer
        return (lead.name, other, *lead.wireshark) if other is not None and self.crowd == 1 else None

    @cached_property
    def reasons(self) -> list[Reason]:
        """The lead's reasons, then the best of each other family of signs. Their weights are points."""
        others = {sign.name: sign for sign in reversed(self.signs) if sign.name != self.lead.name}
        further = [
            Reason(sign.reasons[0].text, min(sign.points * _FURTHER_SIGN_SHARE, _MOST_FURTHER_POINTS))
            for sign in reversed(others.values())
        ]
        return [*self.lead.reasons, *further]

    @property
    def points(self) -> float:
        return sum(reason.weight for reason in self.reasons)

    @property
    def own_signs(self) -> list[Sign]:
        """A shift or an alert that supports another sign covers far more than this incident."""
        return [sign for sign in self.signs if sign.name not in ("shift", "alert")] or self.signs

    @property
    def flows(self) -> pl.Expr:
        return pl.any_horizontal(sign.flows for sign in self.own_signs[:_MOST_SELECTORS])


def find_incidents(scene: Scene, least: float = 0) -> list[Incident]:
    """Worst first. Those with fewer than `least` points may be left out."""
    signs = [sign for finder in _OF_NAMES for sign in finder.find(scene)]
    if scene.flows.height:
        signs += [sign for finder in _OF_ALL_FLOWS for sign in finder.find(scene.recent)]
        suspects = [peer for sign in signs for peer in (sign.peer, *sign.servers) if peer is not None]
        support = _MOST_FURTHER_POINTS * any(sign.name == "shift" for sign in signs)
        signs += channels.find(scene, 0 if scene.habits else least - support - _ROUNDING, suspects)
        signs = novelty.weighed(signs, scene, scene.habits) if scene.habits else signs
    if lists := scene.lists:
        signs = [sign for sign in signs if not listed.is_allowed(sign, scene, lists)]
    return _fuse(sign for sign in signs if scene.traffic.owned[sign.host])


def survey_notes(scene: Scene) -> Iterator[str]:
    """What was seen and is no incident."""
    if (probing := scene.survey.counts["probes"]).height >= _SOURCES_OF_BACKGROUND:
        attempts = counted(int(probing["count"].sum()), "failed attempt")
        yield f"background probing from the Internet: {attempts} by {counted(probing.height, 'source')}"
    if sharers := scene.survey.file_sharers:
        hosts = ", ".join(map(scene.text, sharers[:5]))
        yield f"file sharing seen on {hosts}; its failed calls to odd ports were not held against it"


def _fuse(signs: Iterable[Sign]) -> list[Incident]:
    groups: defaultdict[tuple[int, object], list[Sign]] = defaultdict(list)
    ordered = sorted(signs, key=lambda sign: (-sign.points, sign.host, sign.title, sign.reasons[0].text))
    leads = {sign.host: sign for sign in reversed(ordered) if not sign.told_by}
    for sign in ordered:
        # A shift has no peer of its own, and supports the host's strongest sign.
        about = leads[sign.host] if sign.name == "shift" else sign
        groups[about.host, (about.name, about.told_by, about.site) if about.peer is None else about.peer].append(sign)
    # An alert is an incident of its own, and also supports what was measured of the same peer.
    for sign in ordered:
        for server in sign.servers if sign.name == "alert" else ():
            groups.get((sign.host, server), []).append(sign)
    return sorted(map(Incident, groups.values()), key=lambda incident: -incident.points)


def evidence_by_flow(incidents: list[Incident], scene: Scene) -> pl.Series:
    """The points of the worst incident that each flow is part of."""
    with_peer = [(one.lead.host, one.lead.peer, one.points) for one in incidents if one.lead.peer is not None]
    points = pl.DataFrame(with_peer, {"host": pl.UInt32, "peer": pl.UInt32, "points": pl.Float64}, orient="row")
    ends = scene.flows.select(host=HOST, peer=PEER)
    evidence = ends.join(points, on=["host", "peer"], how="left", maintain_order="left")["points"].fill_null(0)
    for incident in incidents:
        if incident.lead.peer is None or any(len(sign.servers) > 1 for sign in incident.signs):
            evidence = scene.flows.select(pl.max_horizontal(evidence, incident.flows * incident.points)).to_series()
    return evidence.alias("evidence")


def shortlist(incidents: list[Incident], threshold: float) -> list[Incident]:
    """Those that reach `threshold`. A host that does one thing with many peers gets one incident for them all."""
    alike = defaultdict(list)
    for incident in incidents:
        if incident.points >= threshold or incident.lead.name == "blocked":
            alike[incident.lead.host, incident.lead.name].append(incident)
    kept = []
    for group in alike.values():
        if len(group) > _MOST_APART and group[0].lead.name != "alert":
            kept.append(Incident([sign for incident in group for sign in incident.signs], len(group)))
        else:
            kept += group
    return sorted(kept, key=lambda incident: -incident.points)
