"""The terms by which a stored finding is found, and the filters of a search."""

import hashlib
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from tocsin.findings import Finding
from tocsin.links.refang import refang
from tocsin.service.tables import findings, terms

Review = Literal["open", "done"]

_MOST_LABELS = 8


def term_rows(finding: Finding) -> list[dict[str, Any]]:
    """Its rows in the table of terms. A change here needs a migration that makes them anew."""
    entities = finding.entities
    names = {*entities.hosts, *entities.addresses, *entities.domains, *entities.hashes, *entities.users}
    details = [finding.details.get(key) or "" for key in ("url", "sender_address")]
    names |= {finding.id, *details, "" if finding.subject in details else refang(finding.subject)}
    names |= {host.partition(".")[0] for host in entities.hosts if not host[:1].isdigit()}
    names |= {user.rpartition("\\")[2].partition("@")[0] for user in entities.users}
    for domain in entities.domains:
        labels = domain.split(".")[-_MOST_LABELS:]
        names.update(".".join(labels[at:]) for at in range(len(labels) - 1))
    return [{"term": _number(name), "finding": finding.id} for name in set(map(_plain, names)) if name]


def _plain(name: str) -> str:
    return name.lower().removeprefix("http://").removeprefix("https://").strip("\\/. ")


def _number(name: str) -> int:
    """Numbers keep the index small, and fit any database whatever characters the evidence holds."""
    return int.from_bytes(hashlib.blake2b(name.encode(errors="replace"), digest_size=8).digest(), "big", signed=True)


@dataclass(frozen=True, kw_only=True)
class Filters:
    """`entity` is a whole name, in any case and defanged or not, or a finding's id. Times are of the last sighting."""

    entity: str | None = None
    kind: str | None = None
    verdict: str | None = None
    review: Review | None = None
    since: float | None = None
    until: float | None = None

    def named(self) -> sa.Select[Any]:
        """The ids of the findings that have the entity."""
        return sa.select(terms.c.finding).where(terms.c.term == _number(_plain(refang((self.entity or "").strip()))))

    def conditions(self, *, is_common: bool) -> list[sa.ColumnElement[bool]]:
        """A rare entity's findings are fetched. For a common one, it is quicker to ask of each finding in turn."""
        found = [findings.c[name] == value for name, value in (("kind", self.kind), ("verdict", self.verdict)) if value]
        if self.entity and is_common:
            found.append(self.named().where(terms.c.finding == findings.c.id).correlate(findings).exists())
        elif self.entity:
            found.append(findings.c.id.in_(self.named()))
        if self.review:
            found.append(findings.c.reviewed.is_(None) if self.review == "open" else findings.c.reviewed.is_not(None))
        if self.since is not None:
            found.append(findings.c.seen >= self.since)
        if self.until is not None:
            found.append(findings.c.seen < self.until)
        return found
