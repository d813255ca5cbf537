"""Judging a log that is still growing, and raising each finding once."""

import logging
import math
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from tocsin.errors import TocsinError
from tocsin.findings import Coverage, Finding
from tocsin.intake.output import replacing
from tocsin.intake.source import Source
from tocsin.scanner.scanner import Scanner
from tocsin.watch.judging import Judge
from tocsin.watch.state import beside
from tocsin.watch.tail import STEP_BYTES, Place, Tail

_log = logging.getLogger("tocsin")

# An incident that has not been seen for this long is a new one when it returns.
_FORGET_SECONDS = 86_400
# A summary is megabytes. After a crash, the lines since it was saved are simply read again.
_SAVE_SECONDS = 300
_GAP = "lines may be lost: the log was rotated or emptied, and no file beside it holds the rest of what was being read"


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
        if findings:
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


class _Bookmark:
    """The place in the log, saved together with the summary of what lies before it."""

    def __init__(self, file: Path, judge: Judge) -> None:
        self._file, self._judge = file, judge
        self._unsaved: Place | None = None
        self._saved_at = -math.inf

    def move(self, tail: Tail) -> None:
        if self._judge.summary:
            tail.let_go()
        self._unsaved = tail.place()
        if not self._judge.summary or time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        if self._unsaved is None:
            return
        if self._judge.summary:
            self._judge.summary.save()
            self._saved_at = time.monotonic()
        _save(self._file, self._unsaved)
        self._unsaved = None


def follow(path: Path, scanner: Scanner, state: Path, interval: float, stop_at: float) -> Iterator[Finding | Coverage]:
    """Judges the log whenever it has grown. Gives each finding when it first appears, and each gap."""
    place_file, summary_file = beside(state, "place"), beside(state, "summary")
    for file in () if state.exists() else (place_file, summary_file):
        file.unlink(missing_ok=True)
    raised, place, judge = _Raised(state), _load(place_file, Place), Judge(scanner, summary_file)
    bookmark = _Bookmark(place_file, judge)
    if place and not place.modified:
        place.modified = place_file.stat().st_mtime_ns
    # Ids are forgotten after they leave the window, so the lines before it must not be judged again.
    tail = Tail.resumed(path, place) if place else Tail(path)
    _log.info("following %s", path)
    if place and place.window and tail.content():
        findings, _ = judge.findings(Source(str(path), tail.content()))
        if place.start is None:
            raised.migrate(findings)
        yield from raised.new_among(findings)
    # Even an empty log gets a place, or the next watch could not tell what was rotated in between.
    is_first_look = not tail.content()
    try:
        while time.monotonic() < stop_at:
            grown = tail.advance()
            if has_gap := tail.lost_lines:
                yield Coverage(kind=None, source=str(path), status="partial", notes=[_GAP])
                tail.lost_lines = False
            if grown or has_gap or is_first_look:
                findings, was_read = judge.findings(Source(str(path), tail.content()))
                yield from raised.new_among(findings)
                # What could not be read waits for a watch with the right options.
                if was_read:
                    bookmark.move(tail)
            is_first_look = False
            if grown < STEP_BYTES:
                time.sleep(max(0, min(interval, stop_at - time.monotonic())))
    finally:
        bookmark.save()


def _load[Stored](file: Path, form: type[Stored]) -> Stored | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=form) if file.exists() else None
    except msgspec.DecodeError as error:
        raise TocsinError(f"{file}: not the state of a watched log") from error


def _save(file: Path, value: object) -> None:
    with replacing(file) as draft:
        draft.write_bytes(msgspec.json.encode(value))
