"""Finished work on disk, so that an interrupted scan goes on where it stopped."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterable
from pathlib import Path

import msgspec

from tocsin import __version__
from tocsin.detectors.base import Recording
from tocsin.errors import TocsinError
from tocsin.findings import Coverage, Finding
from tocsin.intake.source import Source, cause_of
from tocsin.options import ScanOptions
from tocsin.scanner.keywords import files_of

_Outcome = list[Finding | Coverage]


class Journal:
    """An entry is used only for the same files, options, models and version."""

    def __init__(self, path: str, options: ScanOptions) -> None:
        what_matters = msgspec.structs.replace(
            options, jobs=None, cluster=None, journal=None, suppress=None, aliases=()
        )
        files = [Source(str(path), path).version() for path in files_of(what_matters)]
        self._setting = msgspec.json.encode([__version__, what_matters, files])
        self._path, self._is_full = path, False
        try:
            # It holds findings, so it is for its owner alone. SQLite gives its side files the same mode.
            Path(path).touch(mode=0o600)
            self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA synchronous = NORMAL")
            self._database.execute("CREATE TABLE IF NOT EXISTS outcomes (key BLOB PRIMARY KEY, records BLOB)")
        except (sqlite3.Error, OSError) as error:
            raise TocsinError(f"{path}: cannot use it as a journal: {cause_of(error)}") from error

    def close(self) -> None:
        self._database.close()

    def key(self, recording: Recording) -> bytes:
        files = [(part.source.name, part.source.version()) for part in recording.parts]
        return hashlib.sha256(self._setting + msgspec.json.encode([recording.kind, files])).digest()

    def has(self, key: bytes) -> bool:
        return self._database.execute("SELECT 1 FROM outcomes WHERE key = ?", [key]).fetchone() is not None

    def recall(self, key: bytes) -> _Outcome:
        (records,) = self._database.execute("SELECT records FROM outcomes WHERE key = ?", [key]).fetchone()
        return msgspec.json.decode(records, type=_Outcome)

    def keep(self, key: bytes, records: Iterable[Finding | Coverage]) -> _Outcome:
        """What could not be assessed is not kept: the cause may be gone next time."""
        outcome = list(records)
        if self._is_full or any(isinstance(record, Coverage) and record.status == "unassessed" for record in outcome):
            return outcome
        try:
            self._database.execute("INSERT OR REPLACE INTO outcomes VALUES (?, ?)", [key, msgspec.json.encode(outcome)])
        except sqlite3.Error as error:
            self._is_full = True
            logging.getLogger("tocsin").warning(
                "%s: cannot write the journal (%s); the scan goes on", self._path, error
            )
        return outcome
