"""Many hosts that do one thing with one peer, as one finding that lists them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from tocsin.findings import Entities, Finding, Reason, stable_id

_MOST_APART = 4
_MOST_HOSTS = 1000
_MOST_NAMED = 20


class HostFinding(NamedTuple):
    """`behaviour` is equal for hosts that do the same with the same peer, and None where there is no one peer."""

    finding: Finding
    behaviour: tuple[object, ...] | None


def with_outbreaks_merged(found: Iterable[HostFinding]) -> list[Finding]:
    """Worst first."""
    alike = defaultdict(list)
    for finding, behaviour in found:
        alike[behaviour].append(finding)
    findings = alike.pop(None, [])
    for group in alike.values():
        findings += [_outbreak(sorted(group, key=_worst_first))] if len(group) > _MOST_APART else group
    return sorted(findings, key=_worst_first)


def _worst_first(finding: Finding) -> tuple[float, str]:
    return -finding.score, finding.id


def _outbreak(group: list[Finding]) -> Finding:
    """The worst host's finding, widened. Its id changes as the outbreak spreads, so that a watch says so."""
    worst, hosts = group[0], [finding.subject for finding in group[:_MOST_HOSTS]]
    named = ", ".join(hosts[:_MOST_NAMED]) + (", …" if len(hosts) > _MOST_NAMED else "")
    peers = list(dict.fromkeys(peer for finding in group for peer in finding.details["peers"]))
    domains = list(dict.fromkeys(domain for finding in group for domain in finding.entities.domains))
    return replace(
        worst,
        id=stable_id("outbreak", *sorted(finding.id for finding in group)),
        title=f"{worst.title}, on {len(group):,} hosts",
        reasons=[worst.reasons[0], Reason(f"{len(group):,} hosts do the same: {named}", 0.0), *worst.reasons[1:]],
        start=min(finding.start or "" for finding in group),
        end=max(finding.end or "" for finding in group),
        attack=list(dict.fromkeys(technique for finding in group for technique in finding.attack)),
        entities=Entities(
            addresses=list(dict.fromkeys([*worst.entities.addresses, *hosts])), domains=domains[:_MOST_HOSTS]
        ),
        steps=sorted(
            (step for finding in group[:_MOST_NAMED] for step in finding.steps[:1]), key=lambda step: step.time
        ),
        details=worst.details
        | {
            "peers": peers[:_MOST_NAMED],
            "peer_count": max(len(peers), *(finding.details["peer_count"] for finding in group)),
            "unnamed_peers": max(finding.details["unnamed_peers"] for finding in group),
            "hosts": hosts,
            "host_count": len(group),
            "flows": sum(finding.details["flows"] for finding in group),
            "anomaly": "collective",
        },
    )
