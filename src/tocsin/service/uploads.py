"""Scanning uploads in other processes, so that a slow or crashing parser never holds up link checks."""

import asyncio
import tempfile
from concurrent.futures import BrokenExecutor
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from tocsin.detectors import KINDS
from tocsin.detectors.base import Recording
from tocsin.detectors.learning.adapting import Example
from tocsin.findings import Coverage
from tocsin.intake.source import Source
from tocsin.options import ScanOptions
from tocsin.scanner.report import Report
from tocsin.scanner.scanner import Scanner
from tocsin.workers.cores import new_pool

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
        self._all = [new_pool(1) for _ in range(workers)]
        self._idle: asyncio.LifoQueue[int] = asyncio.LifoQueue()
        for number in range(workers):
            self._idle.put_nowait(number)

    async def scan(
        self, files: list[Source], folder: Path, kind: str | None, live: ScanOptions, base: ScanOptions
    ) -> Scanned:
        """What is unpacked goes into `folder`, so that it is removed even if the worker is killed."""
        number = await self._idle.get()
        try:
            future = self._all[number].submit(_scan, files, folder, kind, live, base)
            packed, examples = await asyncio.wait_for(asyncio.wrap_future(future), _LONGEST_SECONDS)
        except BrokenExecutor, TimeoutError:
            self._all[number].shutdown(wait=False, kill_workers=True)
            self._all[number] = new_pool(1)
            cause = "the process that was scanning this request crashed or hung"
            lost = [Coverage(kind=None, source=file.name, status="unassessed", notes=[cause]) for file in files]
            return Scanned(Report.of(lost), {})
        finally:
            self._idle.put_nowait(number)
        return Scanned(msgspec.msgpack.decode(packed, type=Report), examples)

    def close(self) -> None:
        for worker in self._all:
            worker.shutdown(kill_workers=True)


@lru_cache(maxsize=3)
def _scanner(options: ScanOptions) -> Scanner:
    return Scanner(**options.keywords())


def _scan(
    files: list[Source], folder: Path, kind: str | None, live: ScanOptions, base: ScanOptions
) -> tuple[bytes, dict[str, Example]]:
    """The report is packed, because pickling many findings takes longer than making them."""
    tempfile.tempdir = str(folder)
    scanner = _scanner(live)
    examples: dict[str, Example] = {}

    def keep_examples(recording: Recording, batch: object) -> None:
        if KINDS[recording.kind].learns_from_verdicts and len(examples) < _MOST_EXAMPLES:
            learner = _scanner(base).assessor.detector(recording.kind).learner()
            examples.update(learner.examples_in(batch) if learner else {})

    scanner.assessor.on_judged = keep_examples
    report = Report.of(scanner.scan_files(files, kind))
    return msgspec.msgpack.encode(report), examples
