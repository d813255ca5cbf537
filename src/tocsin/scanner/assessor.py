"""Running one recording through its detector, and settling its coverage whatever happens."""

import logging
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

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
            for record in (record for recording in recordings for record in self._of_parts.assess(recording)):
                (contents.findings if isinstance(record, Finding) else contents.coverage).append(record)
        return contents

    def assess(self, recording: Recording, product: Product = "findings") -> Iterator[Any]:
        """The recording's findings or feature tables, then the coverage of each of its files."""
        stamps = [_stamp(part.source) for part in recording.parts]
        judged = False
        failure = None
        allowed = math.inf
        try:
            allowed = seconds_allowed(recording, self.options)
            for made in self._batches(recording, product, Watchdog(allowed)):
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

    def _batches(self, recording: Recording, product: Product, watchdog: Watchdog) -> Iterator[list[Any]]:
        detector = self.detector(recording.kind)
        batches = iter(detector.read(recording))
        while True:
            with watchdog.running():
                batch = next(batches, _END)
                if batch is _END:
                    return
                if product == "features":
                    made: list[Any] = [detector.features(batch)]
                else:
                    made = [
                        one for one in detector.findings(batch) if self.options.all or getattr(one, "flagged", True)
                    ]
                    if self.on_judged:
                        self.on_judged(recording, batch)
            del batch
            yield made


def _stamp(source: Source) -> str | None:
    try:
        return source.version() if isinstance(source.location, Path) and not source.temporary else None
    except OSError:
        return None
