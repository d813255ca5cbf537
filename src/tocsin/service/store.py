"""Findings, verdicts, examples and model updates in SQLite or PostgreSQL. Each method commits before it returns."""

import logging
import threading
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.dialects import postgresql, sqlite

from tocsin.detectors.learning.adapting import Example
from tocsin.errors import TocsinError
from tocsin.findings import Finding
from tocsin.service.tables import examples, findings, updates

UNREVIEWED_FINDINGS = 500_000
EXAMPLES_PER_MODEL = 10_000

# The database is locked, full or out of reach, so the same write may work later.
UNAVAILABLE = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)

Review = Literal["open", "done"]


class StoredFinding(msgspec.Struct):
    """`malicious` is an analyst's verdict, and `reported` what a browser's user claims; each is null until given."""

    finding: Finding
    seen: float
    malicious: bool | None
    reported: bool | None


class Update(NamedTuple):
    number: int
    created: float
    summary: str
    model: bytes


class Store:
    def __init__(self, url: str) -> None:
        try:
            address = sa.make_url(url)
            if address.drivername in ("postgres", "postgresql"):
                address = address.set(drivername="postgresql+psycopg")
            if address.get_backend_name() not in ("sqlite", "postgresql"):
                raise TocsinError("--database takes a sqlite:/// or postgresql:// URL")
            self._is_sqlite = address.get_backend_name() == "sqlite"
            self._engine = sa.create_engine(address, pool_pre_ping=not self._is_sqlite, hide_parameters=True)
            # SQLite has one writer, and waiting for it here never times out.
            self._writer = threading.Lock() if self._is_sqlite else nullcontext()
            if self._is_sqlite:
                sa.event.listen(self._engine, "connect", _private)
                sa.event.listen(self._engine, "connect", _durable)
            self._migrate()
        except (sa.exc.SQLAlchemyError, ValueError) as error:
            raise TocsinError(f"cannot open the database: {getattr(error, 'orig', error)}") from error
        except CommandError as error:
            raise TocsinError(f"the database is from a newer tocsin; upgrade tocsin ({error})") from error

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        with self._writing() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN")  # Python's driver would commit each table by itself.
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        with self._writer, self._engine.begin() as connection:
            yield connection

    def _upsert(self, table: sa.Table, rows: list[dict[str, Any]]) -> None:
        """The columns that the rows lack stay as they are."""
        if rows:
            insert = (sqlite if self._is_sqlite else postgresql).insert(table)
            changes = {name: insert.excluded[name] for name in rows[0] if not table.c[name].primary_key}
            with self._writing() as connection:
                connection.execute(insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes), rows)

    def _all(self, query: sa.Executable) -> Sequence[Any]:
        with self._engine.connect() as connection:
            return connection.execute(query).all()

    def save_findings(self, found: Sequence[Finding], certainties: Sequence[float], **claims: Sequence[bool]) -> None:
        """A finding seen again keeps its verdict. `claims` sets `reported` or `malicious` for each."""
        now, encode = time.time(), msgspec.json.encode
        rows = [
            {
                "id": each.id,
                "kind": each.kind,
                "verdict": each.verdict,
                "seen": now,
                "certainty": sure,
                "record": encode(each),
            }
            for each, sure in zip(found, certainties, strict=True)
        ]
        for name, values in claims.items():
            for row, value in zip(rows, values, strict=True):
                row |= {name: value, "reviewed": now} if name == "malicious" else {name: value}
        self._upsert(findings, sorted({row["id"]: row for row in rows}.values(), key=lambda row: row["id"]))

    def set_verdict(self, id: str, malicious: bool | None) -> None:
        """None takes a verdict back."""
        reviewed = None if malicious is None else time.time()
        with self._writing() as connection:
            connection.execute(findings.update().filter_by(id=id).values(malicious=malicious, reviewed=reviewed))

    def finding(self, id: str) -> StoredFinding | None:
        return next(map(_stored, self._all(findings.select().filter_by(id=id))), None)

    def findings(
        self,
        *,
        kind: str | None = None,
        verdict: str | None = None,
        review: Review | None = None,
        since: float | None = None,
        uncertain_first: bool = False,
        limit: int = 50,
        offset: int = 0,
    ) -> tuple[list[StoredFinding], int]:
        """A page of the findings that match, and how many do."""
        query = findings.select().filter_by(
            **{name: value for name, value in (("kind", kind), ("verdict", verdict)) if value}
        )
        if review:
            query = query.where(findings.c.reviewed.is_(None) if review == "open" else findings.c.reviewed.is_not(None))
        if since is not None:
            query = query.where(findings.c.seen >= since)
        order = (findings.c.reported.is_(None), findings.c.certainty) if uncertain_first else (findings.c.seen.desc(),)
        page = self._all(query.order_by(*order, findings.c.id).limit(limit).offset(offset))
        return list(map(_stored, page)), self._all(query.with_only_columns(sa.func.count(findings.c.id)))[0][0]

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
        unjudged = findings.c.reviewed.is_(None)
        stale = sa.select(findings.c.id).where(unjudged).order_by(findings.c.seen.desc()).offset(UNREVIEWED_FINDINGS)
        with self._writing() as connection:
            if connection.execute(sa.select(sa.func.count()).where(unjudged)).scalar_one() > UNREVIEWED_FINDINGS:
                connection.execute(findings.delete().where(findings.c.id.in_(stale)))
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


def _private(connection: Any, _record: object) -> None:
    """Before anything is written. SQLite gives new journals the database's mode."""
    file = connection.execute("PRAGMA database_list").fetchone()[2]
    for path in (Path(file + ending) for ending in ("", "-wal", "-shm", "-journal") if file):
        try:
            path.chmod(0o600)
        except FileNotFoundError:
            continue
        except OSError as error:
            logging.getLogger("tocsin").warning("%s may be readable by others: %s", path, error.strerror)


def _durable(connection: Any, _record: object) -> None:
    # A short wait for another program's lock, since findings are only in memory until it is over.
    for pragma in ("busy_timeout=2000", "journal_mode=WAL", "synchronous=FULL"):
        connection.execute(f"PRAGMA {pragma}")


def _stored(row: sa.Row[Any]) -> StoredFinding:
    return StoredFinding(msgspec.json.decode(row.record, type=Finding), row.seen, row.malicious, row.reported)


def _example(row: sa.Row[Any]) -> Example:
    return Example(row.base, np.frombuffer(zlib.decompress(row.features), "<f4"), row.margin)
