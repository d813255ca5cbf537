"""The library's entry points: `scan` and `Scanner`."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from tocsin.detectors import KINDS
from tocsin.detectors.base import Recording
from tocsin.detectors.kind import Kind
from tocsin.detectors.routing import route
from tocsin.findings import Coverage, Finding, Record
from tocsin.intake.source import Source
from tocsin.intake.walk import Input, Walker
from tocsin.scanner import dispatch
from tocsin.scanner.arguments import is_link, link_recording
from tocsin.scanner.assessor import Assessor
from tocsin.scanner.cases import CaseJoiner, parse_aliases
from tocsin.scanner.keywords import checked
from tocsin.scanner.report import Report
from tocsin.scanner.suppressions import is_suppressed, read_suppressions

# Called with the bytes done and the bytes in all.
Progress = Callable[[int, int], None]


def scan(*inputs: Input, **options: Any) -> Report:
    """Scan files, folders, archives and links. The options are those of `tocsin scan`.

    >>> report = scan("https://www.example.org/", all=True)
    >>> [finding.verdict for finding in report.findings], report.exit_status
    (['unflagged'], 0)
    """
    return Report.of(Scanner(**options).scan(*inputs))


class Scanner:
    """Keeps models loaded between scans, and streams records. It may be used from several threads."""

    def __init__(self, **options: Any) -> None:
        self.options = checked(options)
        self.assessor = Assessor(self.options)
        self._aliases = parse_aliases(self.options.aliases)
        self._suppressions = read_suppressions(self.options.suppress) if self.options.suppress else []

    def scan(
        self, *inputs: Input, progress: Progress | None = None, outputs: Sequence[Path | int] = ()
    ) -> Iterator[Record]:
        """Each recording's findings and then its coverage, as they become known; cases come last.

        An input is a path, a link, `-` for standard input, or a `Source(name, content)`. `outputs` are the paths or
        descriptors that the results go to, which are not scanned if they lie among the evidence.
        """
        links = [str(given) for given in inputs if is_link(given, self.options.kind)]
        others = [given for given in inputs if not is_link(given, self.options.kind)]
        return self._scan(others, self.options.kind, [link_recording(links)] if links else [], progress, outputs)

    def scan_files(self, files: Iterable[Source], kind: str | None = None) -> Iterator[Record]:
        """Like `scan`, with a `kind` for these files alone."""
        return self._scan(files, kind or self.options.kind, [], None, ())

    def scan_links(self, links: Iterable[str], source: str = "<links>") -> Iterator[Record]:
        """Like `scan`, but every string is a link and none can name a file."""
        return self.scan_recordings([link_recording(links, source)])

    def scan_recordings(self, recordings: Sequence[Recording], progress: Progress | None = None) -> Iterator[Record]:
        kinds = self._kinds_of(recordings)
        # One kind without times makes no case, and a list of a million links must not be kept in memory.
        joiner = CaseJoiner(self._aliases) if len(kinds) > 1 or any(kind.has_times for kind in kinds) else None
        done, total = 0, sum(recording.effort for recording in recordings)
        with closing(self._outcomes(recordings)) as outcomes:
            for recording in recordings:
                if progress:
                    progress(done, total)
                for record in self._unsuppressed(next(outcomes)):
                    if joiner and isinstance(record, Finding) and record.flagged:
                        joiner.add(record)
                    yield record
                done += recording.effort
        if joiner:
            yield from joiner.cases()

    def suppresses(self, finding: Finding) -> bool:
        return is_suppressed(finding, self._suppressions)

    def _kinds_of(self, recordings: Sequence[Recording]) -> list[Kind]:
        """Also refuses a budget that is impossible for one of them, before anything is judged."""
        kinds = [KINDS[name] for name in dict.fromkeys(recording.kind for recording in recordings)]
        for kind in kinds:
            kind.budget(self.options)
        return kinds

    def _scan(
        self,
        files: Iterable[Input],
        kind: str | None,
        links: list[Recording],
        progress: Progress | None,
        outputs: Sequence[Path | int],
    ) -> Iterator[Record]:
        journal = [self.options.journal + end for end in ("", "-wal", "-shm")] if self.options.journal else []
        with Walker(self.options.password, [*outputs, *journal]) as walker:
            recordings, left_over = route(walker.walk(files), kind, self.options)
            self._kinds_of([*links, *recordings])
            yield from left_over
            yield from self.scan_recordings([*links, *recordings], progress)

    def _outcomes(self, recordings: Sequence[Recording]) -> dispatch.Outcomes:
        if not self.options.journal:
            yield from dispatch.outcomes(self.assessor, recordings)
            return
        from tocsin.scanner.journal import Journal

        with closing(Journal(self.options.journal, self.options)) as journal:
            keys = list(map(journal.key, recordings))
            finished = list(map(journal.has, keys))
            left = [recording for recording, done in zip(recordings, finished, strict=True) if not done]
            if any(finished):
                logging.getLogger("tocsin").info("resuming: %s of %s are done", sum(finished), len(finished))
            with closing(dispatch.outcomes(self.assessor, left)) as fresh:
                for key, done in zip(keys, finished, strict=True):
                    yield journal.recall(key) if done else journal.keep(key, next(fresh))

    def _unsuppressed(self, records: Iterable[Finding | Coverage]) -> Iterator[Finding | Coverage]:
        silenced = 0
        for record in records:
            if isinstance(record, Coverage):
                # A finding that spans a recording's files is counted with the first of them.
                record.suppressed, silenced = silenced, 0
            elif self._suppressions and self.suppresses(record):
                silenced += 1
                continue
            yield record
