"""Judging the lines of a log: with the summary of all before them where their kind keeps one, or else by themselves."""

import logging
from pathlib import Path
from typing import Any

from tocsin.detectors.base import Summary
from tocsin.detectors.routing import route
from tocsin.findings import Coverage, Finding
from tocsin.intake.source import Source
from tocsin.scanner.scanner import Scanner

_log = logging.getLogger("tocsin")


class Judge:
    """`summary` is set once the log has proved to be of a kind that keeps one, in `file`."""

    def __init__(self, scanner: Scanner, file: Path) -> None:
        self._scanner, self._file = scanner, file
        self._complaints: set[str] = set()
        self._kind: str | None = None
        self.summary: Summary[Any] | None = None

    def findings(self, lines: Source) -> tuple[list[Finding], bool]:
        """The findings, and whether the lines could be read."""
        if not lines.size:
            return [], True
        recordings, _ = route([lines], self._scanner.options.kind or self._kind, self._scanner.options)
        if len(recordings) == 1 and not self.summary:
            self.summary = self._scanner.assessor.detector(recordings[0].kind).summary(self._file)
            self._kind = recordings[0].kind if self.summary else None
        if self.summary and [recording.kind for recording in recordings] == [self._kind]:
            recordings[0].summary = self.summary
            records = list(self._scanner.scan_recordings(recordings))
        else:
            records = list(self._scanner.scan(lines))
        findings = [record for record in records if isinstance(record, Finding)]
        short = [record for record in records if isinstance(record, Coverage) and record.status != "assessed"]
        for coverage in short:
            self._complain(coverage)
        if self.summary:
            self.summary.shrink([finding for finding in findings if finding.kind == self._kind])
        return findings, all(coverage.status != "unassessed" for coverage in short)

    def _complain(self, coverage: Coverage) -> None:
        """Once for each cause, whatever the counts in it."""
        cause = "; ".join(coverage.notes)
        if (gist := "".join(filter(str.isalpha, cause))) not in self._complaints:
            self._complaints.add(gist)
            _log.warning("%s: %s so far: %s", coverage.source, coverage.status, cause)
