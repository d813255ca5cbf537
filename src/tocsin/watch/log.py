"""Judging a log that is still growing, and raising each finding once."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from tocsin.errors import TocsinError
from tocsin.findings import Coverage, Finding
from tocsin.intake.output import replacing
from tocsin.intake.source import Source
from tocsin.scanner.scanner import Scanner
from tocsin.watch.state import beside
from tocsin.watch.tail import STEP_BYTES, Place, Tail

_log = logging.getLogger("tocsin")

# An incident that has not been seen for this long is a new one when it returns.
_FORGET_SECONDS = 86_400
_GAP = "lines may be lost: the log was rotated or emptied, and no file beside it holds the rest of what was being read"

Stored = TypeVar("Stored")


class _Raised:
    """The ids of the findings that have been raised, with when each was last seen."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self._seen = _load(state, dict[str, float]) or {}
        self._previous: list[Finding] = []

    def new_among(self, findings: list[Finding]) -> Iterator[Finding]:
        present = {finding.id for finding in findings}
        gone = [finding for finding in self._previous if finding.start and finding.id not in present]
        for finding in findings:
            if finding.id not in self._seen and not any(_continues(finding, earlier) for earlier in gone):
                yield finding
            self._seen[finding.id] = time.time()
        self._previous = findings
        self._seen = {id: when for id, when in self._seen.items() if time.time() - when < _FORGET_SECONDS}
        _save(self._state, self._seen)

    def migrate(self, findings: list[Finding]) -> None:
        """Version 0.2.0 gave incidents other ids. If its alerts can account for all of these, none is raised again."""
        ids = {finding.id for finding in findings}
        if len(ids - self._seen.keys()) <= len(self._seen.keys() - ids):
            self._seen |= dict.fromkeys(ids, time.time())


def _continues(finding: Finding, earlier: Finding) -> bool:
    """An incident's id depends on its beginning, which in time slides out of the window."""
    return (
        (finding.kind, finding.subject, finding.attack) == (earlier.kind, earlier.subject, earlier.attack)
        and (earlier.start or "") < (finding.start or "") <= (earlier.end or "")
        and set(finding.entities.addresses) <= set(earlier.entities.addresses)
    )


def follow(path: Path, scanner: Scanner, state: Path, interval: float, stop_at: float) -> Iterator[Finding | Coverage]:
    """Scans the window whenever the log has grown. Gives each finding when it first appears, and each gap."""
    bookmark = beside(state, "place")
    if not state.exists():
        bookmark.unlink(missing_ok=True)
    raised, place, complaints = _Raised(state), _load(bookmark, Place), set[str]()
    if place and not place.modified:
        place.modified = bookmark.stat().st_mtime_ns
    # Ids are forgotten after they leave the window, so the lines before it must not be judged again.
    tail = Tail.resumed(path, place) if place else Tail(path)
    _log.info("following %s", path)
    if place and tail.content():
        findings, _ = _scan(Source(str(path), tail.content()), scanner, complaints)
        if place.start is None:
            raised.migrate(findings)
        yield from raised.new_among(findings)
    # Even an empty log gets a place, or the next watch could not tell what was rotated in between.
    is_first_look = not tail.content()
    while time.monotonic() < stop_at:
        grown = tail.advance()
        if has_gap := tail.lost_lines:
            yield Coverage(kind=None, source=str(path), status="partial", notes=[_GAP])
            tail.lost_lines = False
        if grown or has_gap or is_first_look:
            findings, was_read = _scan(Source(str(path), tail.content()), scanner, complaints)
            yield from raised.new_among(findings)
            # What could not be read waits for a watch with the right options.
            if was_read:
                _save(bookmark, tail.place())
        is_first_look = False
        if grown < STEP_BYTES:
            time.sleep(max(0, min(interval, stop_at - time.monotonic())))


def _scan(window: Source, scanner: Scanner, complaints: set[str]) -> tuple[list[Finding], bool]:
    """The findings, and whether the window could be read."""
    findings, was_read = [], True
    for record in scanner.scan(window) if window.size else ():
        if isinstance(record, Finding):
            findings.append(record)
        elif isinstance(record, Coverage) and record.status != "assessed":
            _complain(record, complaints)
            was_read &= record.status != "unassessed"
    return findings, was_read


def _load(file: Path, form: type[Stored]) -> Stored | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=form) if file.exists() else None
    except msgspec.DecodeError as error:
        raise TocsinError(f"{file}: not the state of a watched log") from error


def _save(file: Path, value: object) -> None:
    with replacing(file) as draft:
        draft.write_bytes(msgspec.json.encode(value))


def _complain(coverage: Coverage, said: set[str]) -> None:
    """Once for each cause, whatever the counts in it."""
    cause = "; ".join(coverage.notes)
    if (gist := "".join(filter(str.isalpha, cause))) not in said:
        said.add(gist)
        _log.warning("%s: %s so far: %s", coverage.source, coverage.status, cause)
