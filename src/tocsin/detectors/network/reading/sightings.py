"""What traffic shows beside its flows: look-ups, the opening of TLS and HTTP, certificates, files and alerts."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import polars as pl

_WHEN_AND_WHO: dict[str, Any] = {"start": pl.Float64(), "src": pl.Categorical(), "dst": pl.Categorical()}
_TEXT = pl.Categorical()

# In each table `src` is the client. Names are in lower case, without a port or a final dot.
SCHEMAS: dict[str, dict[str, Any]] = {
    # `dst` is the resolver, and `failed` means that the name does not exist.
    "lookups": _WHEN_AND_WHO | {"name": _TEXT, "failed": pl.Boolean()},
    # `dst` is an address that `name` stood for.
    "answers": _WHEN_AND_WHO | {"name": _TEXT},
    # `name` is the server name or the Host header. `method` is null for TLS, and `certificate` is a log's key to one.
    "sessions": _WHEN_AND_WHO
    | {"dst_port": pl.UInt16(), "name": _TEXT, "subject": _TEXT, "issuer": _TEXT, "certificate": _TEXT}
    | {"method": _TEXT, "uri": pl.String(), "agent": _TEXT, "is_program": pl.Boolean()},
    "certificates": {"certificate": _TEXT, "subject": _TEXT, "issuer": _TEXT},
    "files": _WHEN_AND_WHO | {"hash": pl.String()},
    "alerts": _WHEN_AND_WHO | {"rule": _TEXT, "title": _TEXT, "category": _TEXT, "severity": pl.UInt8()},
}
_EMPTY = {table: pl.DataFrame(schema=schema) for table, schema in SCHEMAS.items()}
ADDRESS = r"^(\d{1,3}(\.\d{1,3}){3}|\[?[0-9a-f.]*:[0-9a-f:.]*:[0-9a-f.]*\]?)$"
PROGRAM_TYPES = r"x-dosexec|x-executable|x-msdownload|x-msdos-program|portable-executable"
_LONGEST_URI = 512


class Seen(NamedTuple):
    """Rows for one of the tables in `SCHEMAS`. As a reader gives them, `start` is a time and columns may be missing."""

    table: str
    frame: pl.DataFrame

    def typed(self) -> pl.DataFrame:
        schema = SCHEMAS[self.table]
        frame = self.frame.lazy().with_columns(
            pl.lit(None, pl.String if dtype == _TEXT else dtype).alias(name)
            for name, dtype in schema.items()
            if name not in self.frame.columns
        )
        tidy = {
            "start": pl.col("start").dt.epoch("us") / 1e6,
            "name": pl.col("name").str.to_lowercase().str.replace(r"^([^:]*|\[.*\]):\d+$", "$1").str.strip_suffix("."),
            "uri": pl.col("uri").str.head(_LONGEST_URI),
        }
        columns = (tidy.get(name, pl.col(name)).cast(dtype, strict=False) for name, dtype in schema.items())
        return frame.select(columns).collect()


class Sightings(NamedTuple):
    """A table for each of `SCHEMAS`, with `start` in seconds. In a `Traffic`, `src` and `dst` are codes."""

    lookups: pl.DataFrame
    answers: pl.DataFrame
    sessions: pl.DataFrame
    certificates: pl.DataFrame
    files: pl.DataFrame
    alerts: pl.DataFrame

    @classmethod
    def of(cls, pieces: Iterable[tuple[str, pl.DataFrame]] = ()) -> Sightings:
        frames: dict[str, list[pl.DataFrame]] = {table: [] for table in SCHEMAS}
        for table, frame in pieces:
            frames[table] += [frame] if frame.height else []
        return cls(**{table: pl.concat(each) if each else _EMPTY[table].clone() for table, each in frames.items()})

    def pieces(self) -> Iterator[tuple[str, pl.DataFrame]]:
        return zip(self._fields, self, strict=True)

    def timed(self) -> list[pl.DataFrame]:
        """The tables that have a time and two ends, if they have rows."""
        return [frame for frame in self if "start" in frame.columns and frame.height]

    def changed(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> Sightings:
        """With `change` applied to each table that has a time and two ends."""
        return Sightings(*(change(frame) if "start" in frame.columns else frame for frame in self))

    def with_certificates(self) -> Sightings:
        """Zeek 4.1 and later name a session's certificate only in the x509 log."""
        if self.certificates.is_empty():
            return self
        known = self.certificates.unique("certificate", keep="first")
        sessions = self.sessions.join(known, on="certificate", how="left", suffix="_known", maintain_order="left")
        sessions = sessions.with_columns(pl.coalesce(name, f"{name}_known") for name in ("subject", "issuer"))
        return self._replace(sessions=sessions.select(self.sessions.columns))


def lookups_and_answers(records: pl.DataFrame) -> Iterator[Seen]:
    """From DNS records with `start`, `src`, `dst`, `name`, `failed` and `answers`, which is text with addresses."""
    yield Seen("lookups", records)
    words = pl.col("answers").str.extract_all(r"[\w.:-]+")
    answers = records.lazy().drop_nulls(["answers", "name"]).select("start", "src", "name", dst=words).explode("dst")
    yield Seen("answers", answers.filter(pl.col("dst").str.contains(ADDRESS)).collect())
