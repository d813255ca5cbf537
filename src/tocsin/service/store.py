"""Findings, cases, verdicts, examples and updates in the database. Each method commits before it returns."""

import math
import time
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
import sqlalchemy as sa

from tocsin.detectors.learning.adapting import Example
from tocsin.findings import Case, Coverage, Finding, instant
from tocsin.service.database import Database
from tocsin.service.history import Claim, Judgement, UnseenVerdictError, check_seen, evidence_of
from tocsin.service.search import Filters, term_rows
from tocsin.service.tables import cases, examples, findings, members, terms, updates, verdicts

UNREVIEWED_FINDINGS = 500_000
EXAMPLES_PER_MODEL = 10_000

# An entity in more findings than this is common, and a search for it counts no further than the second number.
_COMMON, _MOST_COUNTED = 10_000, 1000

Position = tuple[float, str]
"""When the last row of a page was seen, and its id."""


class StoredFinding(msgspec.Struct):
    """`malicious` is an analyst's verdict, and `reported` what a browser's user claims; each is null until given.

    `history` also has the verdicts on the same link in other findings. `waiting` is whether it is in the queue.
    """

    finding: Finding
    seen: float
    malicious: bool | None
    reported: bool | None
    waiting: bool
    history: list[Judgement]


class StoredCase(msgspec.Struct):
    case: Case
    seen: float


class ScannedCase(msgspec.Struct, tag="case"):
    """`parts` are the ids of the findings inside its members, and `coverage` is that of the scan which found it."""

    case: Case
    parts: list[str]
    coverage: list[Coverage]


class Update(NamedTuple):
    number: int
    created: float
    summary: str
    model: bytes


class Store(Database):
    def save_findings(self, found: Sequence[Finding], certainties: Sequence[float], *, replace: bool = True) -> None:
        """A finding seen again keeps its verdict, and without `replace` its record too."""
        now, encode = time.time(), msgspec.json.encode
        latest = {each.id: (each, sure) for each, sure in zip(found, certainties, strict=True)}
        rows = [
            {"id": id, "kind": each.kind, "verdict": each.verdict, "seen": now, "certainty": sure}
            | {"record": encode(each)}
            for id, (each, sure) in sorted(latest.items())
        ]
        named = [row for each, _ in latest.values() for row in term_rows(each)]
        if rows:
            with self._writing() as connection:
                self._insert(connection, findings, rows, ("verdict", "seen", "certainty", "record") * replace)
                self._insert(connection, terms, named)

    def report(self, id: str, malicious: bool) -> None:
        """Puts the finding at the front of the queue. A verdict on it stays in force meanwhile."""
        changes = {"reported": malicious, "reviewed": None, "seen": time.time()}
        with self._writing() as connection:
            connection.execute(findings.update().filter_by(id=id).values(changes))

    def judge(self, claims: Sequence[Claim]) -> dict[str, list[Judgement]]:
        """Writes all of them or none, and gives their new histories."""
        now, rows = time.time(), []
        histories = self.histories([evidence_of(claim.finding) for claim in claims])
        for claim in claims:
            history = histories.setdefault(evidence := evidence_of(claim.finding), [])
            check_seen(claim, history)
            history.append(Judgement(len(history) + 1, claim.finding.id, claim.malicious, claim.by, now))
            rows.append(msgspec.structs.asdict(history[-1]) | {"evidence": evidence})
        changes = [
            {"judged": finding.id, "malicious": malicious, "reviewed": None if malicious is None else now}
            for finding, malicious, *_ in claims
        ]
        try:
            with self._writing() as connection:
                connection.execute(verdicts.insert(), rows)
                connection.execute(findings.update().where(findings.c.id == sa.bindparam("judged")), changes)
        except sa.exc.IntegrityError:
            raise UnseenVerdictError("someone judged this at the same moment, so nothing was changed") from None
        return histories

    def histories(self, evidence: Sequence[str] | None = None) -> dict[str, list[Judgement]]:
        query = verdicts.select().order_by(verdicts.c.revision)
        rows = self._all(query) if evidence is None else self._among(query, verdicts.c.evidence, evidence)
        found: dict[str, list[Judgement]] = {}
        for row in rows:
            found.setdefault(row.evidence, []).append(Judgement(*row[1:]))
        return found

    def finding(self, id: str) -> StoredFinding | None:
        return next(iter(self.findings_by_id([id])), None)

    def findings_by_id(self, ids: Sequence[str]) -> list[StoredFinding]:
        """Those that are stored, in the order given."""
        rows = {row.id: row for row in self._among(findings.select(), findings.c.id, ids)}
        found = [(msgspec.json.decode(rows[id].record, type=Finding), rows[id]) for id in ids if id in rows]
        histories = self.histories([evidence_of(each) for each, _ in found])
        return [
            StoredFinding(
                each, row.seen, row.malicious, row.reported, row.reviewed is None, histories.get(evidence_of(each), [])
            )
            for each, row in found
        ]

    def findings(
        self,
        filters: Filters,
        *,
        uncertain_first: bool = False,
        after: Position | None = None,
        without: Sequence[str] = (),
        limit: int = 50,
        offset: int = 0,
    ) -> tuple[list[StoredFinding], int]:
        """A page of the findings that match, and how many do."""
        is_common = bool(filters.entity) and self._count(filters.named().limit(_COMMON)) == _COMMON
        matching = sa.select(findings.c.id).where(*filters.conditions(is_common=is_common))
        order = (findings.c.reported.is_(None), findings.c.certainty) if uncertain_first else (findings.c.seen.desc(),)
        page = matching.where(_beyond(findings, after), findings.c.id.not_in(without) if without else sa.true())
        ids = [row.id for row in self._all(page.order_by(*order, findings.c.id).limit(limit).offset(offset))]
        newest = matching.order_by(findings.c.seen.desc()).limit(_MOST_COUNTED)
        return self.findings_by_id(ids), self._count(newest if is_common else matching)

    def save_cases(self, found: Sequence[ScannedCase]) -> None:
        encode = msgspec.json.encode
        for each in found:
            id, case = each.case.id, each.case
            row = {"id": id, "seen": time.time(), "record": encode(case), "coverage": encode(each.coverage)}
            with self._writing() as connection:
                self._insert(connection, cases, [row], ("seen", "record", "coverage"))
                self._insert(connection, members, [{"finding": one, "case": id} for one in case.findings + each.parts])

    def cases(self, filters: Filters, *, after: Position | None, limit: int) -> tuple[list[StoredCase], int]:
        """A page of the cases with a finding that matches, and how many there are."""
        matches = sa.exists().where(findings.c.id == members.c.finding, *filters.conditions(is_common=True))
        matching = sa.select(cases.c.record, cases.c.seen).where(
            cases.c.id.in_(sa.select(members.c.case).where(matches))
        )
        page = self._all(matching.where(_beyond(cases, after)).order_by(cases.c.seen.desc(), cases.c.id).limit(limit))
        return [StoredCase(msgspec.json.decode(row.record, type=Case), row.seen) for row in page], self._count(matching)

    def case(self, id: str) -> Case | None:
        rows = self._all(sa.select(cases.c.record).filter_by(id=id))
        return msgspec.json.decode(rows[0].record, type=Case) if rows else None

    def coverage_of(self, case: str) -> list[Coverage]:
        return msgspec.json.decode(self._all(sa.select(cases.c.coverage).filter_by(id=case))[0][0], type=list[Coverage])

    def members_of(self, case: Case) -> list[StoredFinding]:
        """In order of time, with parts after their whole."""
        items = self.findings_by_id([row.finding for row in self._all(members.select().filter_by(case=case.id))])
        by_id = {item.finding.id: item.finding for item in items}

        def place(item: StoredFinding) -> tuple[float, str, bool]:
            whole = by_id.get(item.finding.parent or "", item.finding)
            return instant(whole.start).timestamp() if whole.start else math.inf, whole.id, whole is not item.finding

        return sorted(items, key=place)

    def save_examples(self, given: Mapping[str, Example], *, ordinary: bool = False) -> None:
        now = time.time()
        rows = [
            {"base": base, "id": id, "ordinary": ordinary, "stored": now, "margin": margin}
            | {"features": zlib.compress(features.astype("<f4").tobytes(), 1)}
            for id, (base, features, margin) in sorted(given.items())
        ]
        self._upsert(examples, rows)

    def reviewed_examples(self, base: str) -> list[tuple[str, Example, bool]]:
        query = sa.select(examples, findings.c.malicious).join(findings, findings.c.id == examples.c.id)
        rows = self._all(
            query.where(examples.c.base == base, findings.c.malicious.is_not(None)).order_by(examples.c.id)
        )
        return [(row.id, _example(row), row.malicious) for row in rows]

    def ordinary_examples(self, base: str) -> list[Example]:
        return list(
            map(_example, self._all(examples.select().filter_by(base=base, ordinary=True).order_by(examples.c.id)))
        )

    def example_counts(self, base: str) -> tuple[int, int]:
        """How many have a verdict, and how many are in the reservoir."""
        counts = sa.select(sa.func.count(findings.c.malicious), sa.func.count().filter(examples.c.ordinary))
        joined = examples.outerjoin(findings, findings.c.id == examples.c.id)
        reviewed, ordinary = self._all(counts.select_from(joined).where(examples.c.base == base))[0]
        return reviewed, ordinary

    def prune(self) -> None:
        """Keep to the bounds. Verdicts are never deleted, and their examples go last."""
        unjudged = findings.c.malicious.is_(None)
        stale = sa.select(findings.c.id).where(findings.c.id.not_in(sa.select(verdicts.c.finding)))
        stale = stale.order_by(findings.c.seen.desc()).offset(UNREVIEWED_FINDINGS)
        with self._writing() as connection:
            # Clearing the terms reads all of them, so it waits until a hundredth of the bound can go at once.
            judged = self._count(sa.select(verdicts.c.finding).distinct())
            if self._count(sa.select(findings.c.id)) - judged > UNREVIEWED_FINDINGS + UNREVIEWED_FINDINGS // 100:
                for table in (terms, members):
                    connection.execute(table.delete().where(table.c.finding.in_(stale)))
                connection.execute(findings.delete().where(findings.c.id.in_(stale)))
                connection.execute(cases.delete().where(cases.c.id.not_in(sa.select(members.c.case))))
            for base in connection.execute(sa.select(examples.c.base).distinct()).scalars().all():
                own = examples.c.base == base
                ranked = sa.select(examples.c.id).outerjoin(findings, findings.c.id == examples.c.id)
                ranked = ranked.where(own, ~examples.c.ordinary).order_by(unjudged, examples.c.stored.desc())
                connection.execute(examples.delete().where(own, examples.c.id.in_(ranked.offset(EXAMPLES_PER_MODEL))))

    def add_update(self, kind: str, base: str, summary: str, model: bytes) -> None:
        row = {
            "kind": kind,
            "base": base,
            "created": time.time(),
            "rolled_back": False,
            "summary": summary,
            "model": model,
        }
        with self._writing() as connection:
            connection.execute(updates.insert().values(row))

    def live_update(self, base: str) -> Update | None:
        """The latest update of this base model that was not rolled back."""
        query = sa.select(*(updates.c[name] for name in Update._fields)).filter_by(base=base, rolled_back=False)
        return next((Update(*row) for row in self._all(query.order_by(updates.c.number.desc()).limit(1))), None)

    def has_updates(self, kind: str) -> bool:
        return bool(self._all(sa.select(updates.c.number).filter_by(kind=kind, rolled_back=False).limit(1)))

    def roll_back(self, number: int) -> None:
        with self._writing() as connection:
            connection.execute(updates.update().filter_by(number=number).values(rolled_back=True))


def _beyond(table: sa.Table, position: Position | None) -> sa.ColumnElement[bool]:
    """Unlike an offset, a position does not shift when rows before it come and go."""
    if position is None:
        return sa.true()
    seen, id = position
    return sa.and_(table.c.seen <= seen, sa.or_(table.c.seen < seen, table.c.id > id))


def _example(row: sa.Row[Any]) -> Example:
    return Example(row.base, np.frombuffer(zlib.decompress(row.features), "<f4"), row.margin)
