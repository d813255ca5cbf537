"""Stored findings, and what people say about them."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from tocsin.findings import Verdict
from tocsin.render.card import finding_card
from tocsin.service import store
from tocsin.service.messages import FindingPage, LinkClaim, LinkVerdicts, Review, Stored, answer, documented, parsed
from tocsin.service.scan_routes import Cards
from tocsin.service.state import Service, service_of
from tocsin.service.store import StoredFinding

router = APIRouter(tags=["Review"])

FindingId = Annotated[str, Path(pattern=r"^[\w-]{1,64}$")]


@router.get("/v1/findings", **documented(FindingPage))
def list_findings(
    request: Request,
    kind: Annotated[str | None, Query(pattern="^[a-z]{1,16}$")] = None,
    verdict: Verdict | None = None,
    review: store.Review | None = None,
    since: Annotated[
        datetime | None, Query(description="Last seen at or after this time; UTC if it has no zone.")
    ] = None,
    order: Literal["newest", "uncertain"] = "newest",
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    cards: Cards = False,
) -> Response:
    """Stored findings. `review=open&order=uncertain` is the review queue, which starts with users' reports."""
    service = service_of(request)
    service.memory.settle()
    moment = since.replace(tzinfo=since.tzinfo or UTC).timestamp() if since else None
    items, total = service.store.findings(
        kind=kind,
        verdict=verdict,
        review=review,
        since=moment,
        uncertain_first=order == "uncertain",
        limit=limit,
        offset=offset,
    )
    page = FindingPage(items, total)
    if cards:
        page.cards = [finding_card(item.finding) for item in items]
    return answer(page)


@router.get("/v1/findings/{id}", **documented(StoredFinding))
def get_finding(request: Request, id: FindingId) -> Response:
    """One stored finding."""
    return answer(_existing(service_of(request), id))


@router.put("/v1/findings/{id}/verdict", **documented(StoredFinding, Review))
async def put_verdict(request: Request, id: FindingId) -> Response:
    """Mark a finding right or wrong. The answer comes once the verdict is on disk."""
    service, right = service_of(request), (await parsed(request, Review)).right

    def work() -> Response:
        stored = _existing(service, id)
        stored.malicious = None if right is None else right == stored.finding.flagged
        service.memory.keep_link_examples([stored.finding])
        service.store.set_verdict(id, stored.malicious)
        return answer(stored)

    return await run_in_threadpool(work)


@router.post("/v1/verdicts", **documented(Stored, LinkVerdicts))
async def post_verdicts(request: Request) -> Response:
    """Give verdicts on links, also on ones that were not flagged and so not stored."""
    claims = (await parsed(request, LinkVerdicts)).links
    return await run_in_threadpool(_record, service_of(request), claims, "malicious")


@router.post("/v1/reports", **documented(Stored, LinkClaim))
async def post_report(request: Request) -> Response:
    """Report a mistake. It goes to the front of the review queue, and teaches nothing until an analyst agrees."""
    return await run_in_threadpool(_record, service_of(request), [await parsed(request, LinkClaim)], "reported")


def _existing(service: Service, id: str) -> StoredFinding:
    service.memory.settle()
    if (stored := service.store.finding(id)) is None:
        raise HTTPException(404, "no such finding is stored; for a link that was not flagged, use /v1/verdicts")
    return stored


def _record(service: Service, claims: list[LinkClaim], column: str) -> Response:
    report = service.scan_links([claim.url for claim in claims])
    found = {finding.subject: finding for finding in report.findings}
    if any(claim.url not in found for claim in claims):
        raise HTTPException(422, f"nothing was stored: {'; '.join(report.coverage[0].notes)}")
    findings = [found[claim.url] for claim in claims]
    service.memory.record_claims(findings, **{column: [claim.malicious for claim in claims]})
    return answer(Stored([finding.id for finding in findings]))
