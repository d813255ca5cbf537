"""Opening and migrating SQLite or PostgreSQL, and the statements that differ between them."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from operator import itemgetter
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.dialects import postgresql, sqlite

from tocsin.errors import TocsinError

# The database is locked, full or out of reach, so the same write may work later.
UNAVAILABLE = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)

# Both databases limit how many values one statement takes.
_IDS_AT_ONCE = 10_000


class Database:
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
        if rows:
            with self._writing() as connection:
                self._insert(connection, table, rows, [name for name in rows[0] if not table.c[name].primary_key])

    def _insert(
        self, connection: sa.Connection, table: sa.Table, rows: list[dict[str, Any]], changed: Sequence[str] = ()
    ) -> None:
        """Of a row that is there already, only the `changed` columns are written."""
        insert = (sqlite if self._is_sqlite else postgresql).insert(table)
        if changes := {name: insert.excluded[name] for name in changed}:
            insert = insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
        if rows:
            # The driver is given the rows itself: converting their plain values takes as long as storing them.
            statement = (insert if changes else insert.on_conflict_do_nothing()).compile(
                connection, column_keys=list(rows[0])
            )
            in_order = itemgetter(*statement.positiontup) if statement.positiontup else dict
            connection.exec_driver_sql(str(statement), list(map(in_order, rows)))

    def _all(self, query: sa.Executable) -> Sequence[Any]:
        with self._engine.connect() as connection:
            return connection.execute(query).all()

    def _among(self, query: sa.Select[Any], column: sa.Column[str], values: Sequence[str]) -> list[Any]:
        distinct = list(set(values))
        parts = (distinct[at : at + _IDS_AT_ONCE] for at in range(0, len(distinct), _IDS_AT_ONCE))
        return [row for part in parts for row in self._all(query.where(column.in_(part)))]

    def _count(self, query: sa.Select[Any]) -> int:
        return int(self._all(sa.select(sa.func.count()).select_from(query.subquery()))[0][0])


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
