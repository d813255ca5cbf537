"""Following a log that is still growing, across rotation."""

import hashlib
import logging
import os
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from tocsin.errors import TocsinError
from tocsin.findings import Coverage, Finding
from tocsin.intake import limits
from tocsin.intake.output import replacing
from tocsin.intake.source import Source, cause_of
from tocsin.scanner.scanner import Scanner
from tocsin.watch.state import beside

_log = logging.getLogger("tocsin")

WINDOW_BYTES = 64 * limits.MIB
_STEP_BYTES = WINDOW_BYTES // 4
_START_BYTES = 4096
# An incident that has not been seen for this long is a new one when it returns.
_FORGET_SECONDS = 86_400

Stored = TypeVar("Stored")


class Place(msgspec.Struct):
    """How many bytes of a file have been read, their digest, and how many of the last were in the window."""

    end: int
    digest: str
    window: int


class Tail:
    """The latest whole lines of a log, and of the files that it was before, under their header."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._file: IO[bytes] = path.open("rb", buffering=0)
        except OSError as error:
            raise TocsinError(f"{path}: {cause_of(error)}") from error
        self._chunks: deque[bytes] = deque()
        self._size = 0
        self._unfinished = self._header = self._start = b""
        self._digest = hashlib.sha256()

    def close(self) -> None:
        self._file.close()

    def content(self) -> bytes:
        return b"".join([self._header, *self._chunks])

    def place(self) -> Place:
        return Place(self._file.tell(), self._digest.hexdigest(), self._size + len(self._unfinished))

    def return_to(self, place: Place) -> bool:
        """Rebuild the window of an earlier watch. False if this is not the file that it read."""
        for end, kept in (place.end - place.window, 0), (place.end, WINDOW_BYTES):
            while (left := end - self._file.tell()) > 0 and self.advance(left):
                pass
            self._shrink_to(kept)
        return self._digest.hexdigest() == place.digest

    def advance(self, most: int = WINDOW_BYTES) -> int:
        """Read on by at most a quarter of the window, so that every line is judged. Gives the bytes read."""
        position = self._file.tell()
        self._file.seek(0)
        # Copied away and emptied, it may already have grown past where we were.
        if os.fstat(self._file.fileno()).st_size < position or self._file.read(len(self._start)) != self._start:
            position, self._unfinished, self._start, self._digest = 0, b"", b"", hashlib.sha256()
        self._file.seek(position)
        data = self._file.read(min(most, _STEP_BYTES))
        self._digest.update(data)
        if position == len(self._start) < _START_BYTES:
            self._start += data[:_START_BYTES]
        if not data and self._is_replaced():
            self._file.close()
            self._file, self._start, self._digest = self._path.open("rb", buffering=0), b"", hashlib.sha256()
            self._add(b"\n" if self._unfinished else b"")
            return self.advance(most)
        self._add(data)
        return len(data)

    def _is_replaced(self) -> bool:
        try:
            now = self._path.stat()
        except OSError:
            return False
        # The writer may still add to the old file until it has begun the new one.
        return now.st_size > 0 and not os.path.samestat(now, os.fstat(self._file.fileno()))

    def _add(self, data: bytes) -> None:
        lines, newline, self._unfinished = (self._unfinished + data).rpartition(b"\n")
        if len(self._unfinished) > limits.LINE_BYTES:
            raise TocsinError(f"{self._path}: a line is longer than the limit of {limits.size_text(limits.LINE_BYTES)}")
        if newline:
            self._chunks.append(lines + newline)
            self._size += len(lines) + 1
        self._shrink_to(WINDOW_BYTES)

    def _shrink_to(self, size: int) -> None:
        while self._size > size:
            dropped = self._chunks.popleft()
            self._size -= len(dropped)
            if (fields := dropped.rfind(b"#fields")) >= 0 or not self._header:
                line = dropped[max(fields, 0) :].partition(b"\n")[0]
                self._header = b"\n" if line.lstrip().startswith(b"{") else line + b"\n"


def follow(path: Path, scanner: Scanner, state: Path, interval: float, stop_at: float) -> Iterator[Finding]:
    """Scans the window whenever the log has grown, and gives each finding the first time that it appears."""
    bookmark = beside(state, "place")
    if not state.exists():
        bookmark.unlink(missing_ok=True)
    seen = _load(state, dict[str, float]) or {}
    # Ids are forgotten after they leave the window, so the lines before it must not be judged again.
    tail = _tail_at(path, _load(bookmark, Place))
    complaints, is_unjudged = set[str](), bool(tail.content())
    _log.info("following %s", path)
    try:
        while time.monotonic() < stop_at:
            if (grown := tail.advance()) or is_unjudged:
                is_unjudged, was_read = False, True
                for record in scanner.scan(Source(str(path), tail.content())):
                    if isinstance(record, Finding):
                        if record.id not in seen:
                            yield record
                        seen[record.id] = time.time()
                    elif isinstance(record, Coverage) and record.status != "assessed":
                        _complain(record, complaints)
                        was_read &= record.status != "unassessed"
                seen = {id: when for id, when in seen.items() if time.time() - when < _FORGET_SECONDS}
                _save(state, seen)
                # What could not be read waits for a watch with the right options.
                if was_read:
                    _save(bookmark, tail.place())
            if grown < _STEP_BYTES:
                time.sleep(max(0, min(interval, stop_at - time.monotonic())))
    finally:
        tail.close()


def _load(file: Path, form: type[Stored]) -> Stored | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=form) if file.exists() else None
    except msgspec.DecodeError as error:
        raise TocsinError(f"{file}: not the state of a watched log") from error


def _save(file: Path, value: object) -> None:
    with replacing(file) as draft:
        draft.write_bytes(msgspec.json.encode(value))


def _tail_at(path: Path, place: Place | None) -> Tail:
    tail = Tail(path)
    if place is None or tail.return_to(place):
        return tail
    tail.close()
    return Tail(path)


def _complain(coverage: Coverage, said: set[str]) -> None:
    """Once for each cause, whatever the counts in it."""
    cause = "; ".join(coverage.notes)
    if (gist := "".join(filter(str.isalpha, cause))) not in said:
        said.add(gist)
        _log.warning("%s: %s so far: %s", coverage.source, coverage.status, cause)
