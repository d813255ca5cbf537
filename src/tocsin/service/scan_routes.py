"""Scanning links and uploads."""

import asyncio
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from tocsin.detectors import KINDS
from tocsin.render.card import case_opening, finding_card
from tocsin.scanner.report import Report
from tocsin.service import config
from tocsin.service.messages import Links, ScanResult, answer, documented, parsed
from tocsin.service.receiving import receive_files
from tocsin.service.state import Service, service_of

router = APIRouter(tags=["Scanning"])

Cards = Annotated[bool, Query(description="Also give the first findings as HTML.")]
Kind = Annotated[
    str | None, Query(pattern=f"^({'|'.join(KINDS)})$", description="The kind of the files, if content cannot tell.")
]
MOST_CARDS = 200


@router.post("/v1/scan", **documented(ScanResult, Links, uploads=True))
async def scan(request: Request, kind: Kind = None, cards: Cards = False) -> Response:
    """Scan uploaded `file` parts of any kind, or the links in a JSON body. Unflagged subjects are included."""
    service, from_browser = service_of(request), request.state.from_browser
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        report = await scan_uploads(request, config.FILES_PER_REQUEST, kind)
        return await run_in_threadpool(_result, service, report, cards)
    urls = (await parsed(request, Links)).urls
    if len(urls) > (most := config.LINKS_PER_BROWSER_REQUEST if from_browser else config.LINKS_PER_REQUEST):
        raise HTTPException(413, f"more than the limit of {most:,} links in one request")

    def work() -> Response:
        report = service.noted(service.scan_links(urls), {}, from_browser=from_browser)
        return _result(service, report, cards and not from_browser)

    return await service.for_links(len(urls), work)


def _result(service: Service, report: Report, cards: bool) -> Response:
    result = ScanResult(report.findings, report.coverage, report.cases)
    if cards:
        shown = report.findings[:MOST_CARDS]
        result.cards, result.openings = list(map(finding_card, shown)), list(map(case_opening, report.cases))
        histories = ((each, service.verdicts.history(each)) for each in shown)
        result.histories = {each.id: history for each, history in histories if history or service.memory.keeps(each)}
    return answer(result)


async def scan_uploads(request: Request, most: int, kind: str | None = None) -> Report:
    service = service_of(request)
    with service.turn("uploads"):
        folder = tempfile.TemporaryDirectory(dir=service.scratch.path, ignore_cleanup_errors=True)
        try:
            files = await receive_files(request, Path(folder.name), most)
            return await service.scan_files(files, Path(folder.name), kind)
        except asyncio.CancelledError:
            raise HTTPException(503, "the service is stopping") from None
        finally:
            # A service that is stopping removes all of its folders anyway.
            with suppress(asyncio.CancelledError):
                await run_in_threadpool(folder.cleanup)
