"""Running one recording through its detector, and settling its coverage whatever happens."""

import logging
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import batched, chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from tocsin.detectors import KINDS
from tocsin.detectors.base import Contents, Detector, Recording
from tocsin.detectors.routing import route
from tocsin.errors import TocsinError
from tocsin.findings import Coverage, Finding
from tocsin.intake import limits
from tocsin.intake.source import Source, cause_of
from tocsin.intake.walk import Walker
from tocsin.options import ScanOptions
from tocsin.scanner.watchdog import OutOfTime, Watchdog

Product = Literal["findings", "features"]

_END = object()
_SMALL_BYTES, _READ_AHEAD = 8192, 128


class _Pause(NamedTuple):
    """A recording's first batch has been read, and is not judged yet."""

    batch: Any


def seconds_allowed(recording: Recording, options: ScanOptions) -> float:
    """The time limit, and a second more for each MiB."""
    if not options.time_limit or KINDS[recording.kind].is_untimed(options):
        return math.inf
    return options.time_limit + recording.size // limits.MIB


def refused(recording: Recording, cause: str) -> list[Finding | Coverage]:
    for part in recording.parts:
        part.coverage.refuse(cause)
    return [part.coverage for part in recording.parts]


class Assessor:
    """Holds each kind's detector from its first use on. `on_judged` is shown each batch that has been judged here."""

    def __init__(self, options: ScanOptions) -> None:
        self.options = options
        self.on_judged: Callable[[Recording, Any], None] | None = None
        self._detectors: dict[str, Detector[Any]] = {}
        self._loading: dict[str, threading.Lock] = {}

    def detector(self, kind: str) -> Detector[Any]:
        if kind in self._detectors:
            return self._detectors[kind]
        with self._loading.setdefault(kind, threading.Lock()):
            if kind not in self._detectors:
                detector = KINDS[kind].detector(self.options)
                detector.scan_parts = self._scan_parts
                self._detectors[kind] = detector
        return self._detectors[kind]

    @cached_property
    def _of_parts(self) -> Assessor:
        """Parts run within their whole's time limit, and it must see the unflagged ones too."""
        options = replace(self.options, all=True, time_limit=0)
        return self if options == self.options else Assessor(options)

    def _scan_parts(self, sources: Iterable[Source]) -> Contents:
        with Walker(self.options.password) as walker:
            recordings, left_over = route(walker.walk(sources), None, self.options)
            contents = Contents([], left_over)
            for record in chain.from_iterable(self._of_parts.assess_each(recordings)):
                (contents.findings if isinstance(record, Finding) else contents.coverage).append(record)
        return contents

    def assess_each(self, recordings: Iterable[Recording], product: Product = "findings") -> Iterator[Iterator[Any]]:
        """`assess` for each in turn. Small ones are read ahead, where their detector can score many at once."""
        for group in batched(recordings, _READ_AHEAD, strict=False):
            assessments: list[Iterator[Any]] = []
            waiting: dict[str, list[Any]] = {}
            for one in group:
                pauses = product == "findings" and KINDS[one.kind].looks_ahead and _is_small(one)
                steps = self.assess(one, product, pauses=pauses)
                if pauses and isinstance(first := next(steps), _Pause):
                    waiting.setdefault(one.kind, []).append(first.batch)
                elif pauses:
                    steps = chain([first], steps)
                assessments.append(steps)
            for kind, batches in waiting.items():
                # A fault comes up again when its batch is judged alone, and then costs no other file.
                with suppress(Exception):
                    self.detector(kind).look_ahead(batches)
            yield from assessments

    def assess(self, recording: Recording, product: Product = "findings", *, pauses: bool = False) -> Iterator[Any]:
        """The recording's findings or feature tables, then the coverage of each of its files.

        If it `pauses`, a `_Pause` comes first, unless the recording gives no batch.
        """
        stamps = [_stamp(part.source) for part in recording.parts]
        judged = False
        failure = None
        allowed = math.inf
        try:
            allowed = seconds_allowed(recording, self.options)
            watchdog, batches = Watchdog(allowed), iter(self.detector(recording.kind).read(recording))
            while True:
                with watchdog.running():
                    batch = next(batches, _END)
                if batch is _END:
                    break
                if pauses and not judged:
                    yield _Pause(batch)
                with watchdog.running():
                    made = self._made_of(batch, recording, product)
                del batch
                judged = True
                yield from made
        except OutOfTime:
            if math.isinf(allowed):
                raise  # It is a whole's limit, and this is only a part of it.
            failure = f"it took longer than the limit of {allowed:.3g} s; --time-limit allows more"
        except (TocsinError, OSError) as error:
            failure = cause_of(error)
        except MemoryError:
            failure = "there is not enough memory for it"
        except KeyboardInterrupt, SystemExit, GeneratorExit:
            raise
        except BaseException as error:  # Panics in Rust libraries are not an `Exception`.
            logging.getLogger("tocsin").debug("while assessing %r", recording.parts[0].source.name, exc_info=True)
            failure = f"an unexpected error stopped it ({type(error).__name__}: {error}); --debug shows where"
        for part, stamp in zip(recording.parts, stamps, strict=True):
            coverage = part.coverage
            if failure and coverage.status != "ignored":
                (part.stop if judged else coverage.refuse)(failure)
            if stamp != _stamp(part.source):
                coverage.fall_short("it changed while it was being read")
            part.source.forget_head()
            yield part.settle()

    def _made_of(self, batch: Any, recording: Recording, product: Product) -> list[Any]:
        detector = self.detector(recording.kind)
        if product == "features":
            return [detector.features(batch)]
        made = [one for one in detector.findings(batch) if self.options.all or getattr(one, "flagged", True)]
        if self.on_judged:
            self.on_judged(recording, batch)
        return made


def _is_small(recording: Recording) -> bool:
    """What is compressed may be of any size."""
    return recording.size <= _SMALL_BYTES and not any(part.source.codec for part in recording.parts)


def _stamp(source: Source) -> str | None:
    try:
        return source.version() if isinstance(source.location, Path) and not source.temporary else None
    except OSError:
        return None
