"""The parts of a running service, which its routes share."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool

from tocsin.detectors.learning.adapting import Example
from tocsin.intake.source import Source
from tocsin.scanner.report import Report
from tocsin.service.config import Config, read_token
from tocsin.service.dealer import Dealer
from tocsin.service.live_models import LiveModels
from tocsin.service.memory import Memory
from tocsin.service.metrics import Metrics
from tocsin.service.scratch import Scratch
from tocsin.service.store import Store
from tocsin.service.uploads import UploadScanner
from tocsin.service.verdicts import Verdicts

# So few links take less time than handing them to a thread, and never wait behind a batch.
_LINKS_INLINE = 20
_BATCHES_WAITING = 64


class Service:
    def __init__(self, config: Config) -> None:
        config.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.config, self.token = config, read_token(config.state, create=True)
        self.store = Store(config.database_url)
        self.models = LiveModels(config, self.store)
        self.memory, self.metrics = Memory(self.store, self.models, config.state), Metrics()
        self.verdicts, self.dealer = Verdicts(self.store), Dealer(self.store)
        self.scratch = Scratch(config.state)
        self.uploads = UploadScanner(config.workers)
        self._batches = ThreadPoolExecutor(1, "tocsin-links")
        self._room = {"uploads": config.workers + config.scans_waiting, "link batches": _BATCHES_WAITING}

    def close(self) -> None:
        self.uploads.close()
        self.scratch.close()
        self._batches.shutdown()
        self.memory.close()
        self.store.close()

    @contextmanager
    def turn(self, work: str) -> Iterator[None]:
        """A place among the `work` in progress. Used only on the event loop, so it needs no lock."""
        if not self._room[work] or self.memory.is_behind:
            raise HTTPException(429, f"too many {work} are in progress", {"Retry-After": "1"})
        self._room[work] -= 1
        try:
            yield
        finally:
            self._room[work] += 1

    async def for_links[Result](self, count: int, work: Callable[[], Result]) -> Result:
        if count <= _LINKS_INLINE:
            return work()
        with self.turn("link batches"):
            return await asyncio.wrap_future(self._batches.submit(work))

    def scan_links(self, urls: Sequence[str]) -> Report:
        return Report.of(self.models.scanner.scan_links(urls))

    async def scan_files(self, files: list[Source], folder: Path, kind: str | None) -> Report:
        live, base = self.models.scanner.options, self.models.base.options
        report, examples = await self.uploads.scan(files, folder, kind, live, base)
        return await run_in_threadpool(self.noted, report, examples)

    def noted(self, report: Report, examples: dict[str, Example], *, from_browser: bool = False) -> Report:
        """The report as it is answered, which is with the analysts' verdicts."""
        shown = replace(report, findings=self.verdicts.applied(report.findings))
        self.memory.remember(report, shown.findings, examples, from_browser=from_browser)
        self.metrics.count(shown)
        return shown


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service
