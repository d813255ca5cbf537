"""Joining findings that share a host, address, domain or hash into cases."""

import ipaddress
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from tocsin.detectors import KINDS
from tocsin.errors import TocsinError
from tocsin.findings import Case, Finding, instant
from tocsin.scanner.commonplace import is_commonplace
from tocsin.scanner.sides import short_name
from tocsin.scanner.story import Brief, told

# Each end of a finding reaches this far, so findings up to twice as far apart are close in time.
_REACH_SECONDS = 3 * 3600
_UNKNOWN_ZONE_SECONDS = 14 * 3600

# Hosts and addresses share a space, so that an alias can make them one.
_Key = tuple[str, str]


def parse_aliases(aliases: Iterable[str]) -> dict[str, list[str]]:
    """`NAME=ADDRESS` options as each host's addresses."""
    addresses = defaultdict(list)
    for alias in aliases:
        name, _, address = alias.partition("=")
        try:
            addresses[short_name(name.strip())].append(str(ipaddress.ip_address(address.strip())))
        except ValueError:
            raise TocsinError(f"--alias {alias}: write it as NAME=ADDRESS, such as ws-07=10.0.0.7") from None
    return dict(addresses)


@dataclass
class _Member:
    brief: Brief
    span: tuple[float, float]
    leader: _Member | None = None

    def unite(self, other: _Member) -> None:
        if self.root() is not other.root():
            self.root().leader = other.root()

    def root(self) -> _Member:
        member = self
        while member.leader:
            member.leader = member.leader.leader or member.leader
            member = member.leader
        return member


class CaseJoiner:
    """Is shown every flagged finding, and keeps only what joining needs."""

    def __init__(self, aliases: dict[str, list[str]]) -> None:
        self._aliases = aliases
        self._members: dict[str, _Member] = {}
        self._campaigns: dict[str, _Member] = {}
        self._joints: list[tuple[str, _Member]] = []
        self._sharing: defaultdict[_Key, list[_Member]] = defaultdict(list)

    def add(self, finding: Finding) -> None:
        if finding.id not in self._members:
            member = _Member(Brief.of(finding), _span(finding))
            self._members[finding.id] = member
            for key in self._keys(finding):
                self._sharing[key].append(member)
            for campaign in KINDS[finding.kind].campaigns(finding):
                if (first := self._campaigns.setdefault(campaign, member)) is not member:
                    member.unite(first)
                    self._joints.append(("the same wording", member))
            if whole := self._members.get(finding.parent or ""):
                member.unite(whole)

    def cases(self) -> list[Case]:
        """The malicious cases first, and then those with most kinds of evidence."""
        joints = [
            (name, member)
            for (_, name), members in self._sharing.items()
            if len(members) > 1 and not is_commonplace(name)
            for member in _join_close(members)
        ]
        joined_by = defaultdict(set)
        for name, member in (*joints, *self._joints):
            joined_by[member.root().brief.id].add(name)
        groups = defaultdict(list)
        for member in sorted(self._members.values(), key=lambda member: (member.brief.rank, member.brief.id)):
            groups[member.root().brief.id].append(member)
        stories = sorted((members for members in groups.values() if _is_story(members)), key=lambda m: -len(_kinds(m)))
        cases = (
            told([member.brief for member in members], sorted(joined_by[members[0].root().brief.id]), self._aliases)
            for members in stories
        )
        return sorted(cases, key=lambda case: case.verdict != "malicious")

    def _keys(self, finding: Finding) -> set[_Key]:
        entities = finding.entities
        hosts = [short_name(host) for host in entities.hosts]
        addresses = [*entities.addresses, *(address for host in hosts for address in self._aliases.get(host, ()))]
        return {
            *(("machine", name.lower()) for name in (*hosts, *addresses) if name),
            *(("domain", domain.lower().rstrip(".").removeprefix("www.")) for domain in entities.domains if domain),
            *(("hash", digest.lower()) for digest in entities.hashes if digest),
        }


def _span(finding: Finding) -> tuple[float, float]:
    if finding.start is None:
        return -math.inf, math.inf
    reach = _REACH_SECONDS + (0 if datetime.fromisoformat(finding.start).tzinfo else _UNKNOWN_ZONE_SECONDS)
    return instant(finding.start).timestamp() - reach, instant(finding.end or finding.start).timestamp() + reach


def _join_close(members: list[_Member]) -> Iterator[_Member]:
    """Unite the members whose spans overlap, and yield each that was united with an earlier one."""
    latest, *rest = sorted(members, key=lambda member: member.span)
    for member in rest:
        if member.span[0] <= latest.span[1]:
            member.unite(latest)
            yield member
        latest = max(latest, member, key=lambda member: member.span[1])


def _kinds(members: list[_Member]) -> set[str]:
    return {member.brief.kind for member in members}


def _is_story(members: list[_Member]) -> bool:
    """Two links to one site, two copies of a program, or a whole and its parts, are no story."""
    members = [member for member in members if not member.brief.is_part]
    return len(members) > 1 and (len(_kinds(members)) > 1 or any(math.isfinite(m.span[0]) for m in members))
