"""Scanning uploads in other processes, so that a slow or crashing parser never holds up link checks."""

import asyncio
import os
import threading
import time
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import loky
import msgspec
import psutil

from tocsin.detectors.routing import route
from tocsin.errors import TocsinError
from tocsin.findings import Coverage, Finding
from tocsin.intake.source import Source
from tocsin.intake.walk import Walker
from tocsin.options import ScanOptions
from tocsin.scanner.report import Report
from tocsin.scanner.scanner import Scanner
from tocsin.service.examples import Example, program_learner

# Beyond the scanner's own limit for each file, which it cannot enforce inside a library's native code.
_LONGEST_SECONDS = 3600
_MOST_EXAMPLES = 1000


class Scanned(NamedTuple):
    """`examples` are by finding id. The uploads are gone afterwards, so this is the only chance to get them."""

    report: Report
    examples: dict[str, Example]


class UploadScanner:
    """Each worker is a pool of its own, so that losing one costs only its own request."""

    def __init__(self, workers: int) -> None:
        self._all = [_new_worker() for _ in range(workers)]
        self._idle: asyncio.LifoQueue[int] = asyncio.LifoQueue()
        for number in range(workers):
            self._idle.put_nowait(number)

    async def scan(self, files: list[tuple[str, Path]], live: ScanOptions, base: ScanOptions) -> Scanned:
        number = await self._idle.get()
        try:
            future = self._all[number].submit(_scan, files, live, base)
            return Scanned(*await asyncio.wait_for(asyncio.wrap_future(future), _LONGEST_SECONDS))
        except (BrokenExecutor, TimeoutError):
            self._all[number].shutdown(wait=False, kill_workers=True)
            self._all[number] = _new_worker()
            cause = "the process that was scanning this request crashed or hung"
            return Scanned(
                Report.of(Coverage(kind=None, source=name, status="unassessed", notes=[cause]) for name, _ in files), {}
            )
        finally:
            self._idle.put_nowait(number)

    def close(self) -> None:
        for worker in self._all:
            worker.shutdown(kill_workers=True)


def _new_worker() -> Any:
    return loky.ProcessPoolExecutor(1, initializer=_end_with, initargs=(os.getpid(),))


def _end_with(service: int) -> None:
    """A worker must not outlive a service that was killed."""

    def watch(parent: psutil.Process) -> None:
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
        os._exit(0)

    threading.Thread(target=watch, args=[psutil.Process(service)], daemon=True).start()


@lru_cache(maxsize=3)
def _scanner(options: ScanOptions) -> Scanner:
    return Scanner(**msgspec.structs.asdict(options))


def _scan(files: list[tuple[str, Path]], live: ScanOptions, base: ScanOptions) -> Scanned:
    report = Report.of(_scanner(live).scan(*(Source(name, path) for name, path in files)))
    programs = {finding.details["sha256"]: finding for finding in report.findings if finding.kind == "pe"}
    return Scanned(report, _examples(files, programs, _scanner(base)) if programs else {})


def _examples(files: list[tuple[str, Path]], programs: dict[str, Finding], base: Scanner) -> dict[str, Example]:
    examples: dict[str, Example] = {}
    if (learner := program_learner(base)) is None:
        return examples
    detector, scanned = base.assessor.detector("pe"), {finding.source for finding in programs.values()}
    with Walker(base.options.password) as walker:
        recordings, _ = route(walker.walk(Source(name, path) for name, path in files))
        for recording in [each for each in recordings if each.parts[0].source.name in scanned][:_MOST_EXAMPLES]:
            with suppress(TocsinError, OSError):
                for specimen, _ in detector.read(recording):
                    if specimen.program and specimen.sha256 in programs:
                        examples[programs[specimen.sha256].id] = learner.example(specimen.program.record)
    return examples
