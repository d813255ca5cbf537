"""Stored findings, and what people say about them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from tocsin.findings import Finding, Verdict
from tocsin.render.card import finding_card
from tocsin.service import search
from tocsin.service.history import Claim
from tocsin.service.messages import (
    ID_PATTERN,
    FindingPage,
    Hand,
    LinkClaim,
    LinkVerdicts,
    Review,
    Stored,
    answer,
    documented,
    parsed,
)
from tocsin.service.scan_routes import Cards
from tocsin.service.state import Service, service_of
from tocsin.service.store import Position, StoredFinding

router = APIRouter(tags=["Review"])

Id = Annotated[str, Path(pattern=ID_PATTERN)]
After = Annotated[
    str | None, Query(pattern=r"^[0-9]{1,12}\.[0-9]{1,20}_[\w-]{1,64}$", description="The `next` of the page before.")
]


def _filters(
    q: Annotated[
        str | None, Query(max_length=8000, description="A machine, address, domain, link, hash, account or id.")
    ] = None,
    kind: Annotated[str | None, Query(pattern="^[a-z]{1,16}$")] = None,
    verdict: Verdict | None = None,
    review: search.Review | None = None,
    since: Annotated[datetime | None, Query(description="Last seen at or after this; UTC if it has no zone.")] = None,
    until: Annotated[datetime | None, Query(description="Last seen before this.")] = None,
) -> search.Filters:
    start, end = (time.replace(tzinfo=time.tzinfo or UTC).timestamp() if time else None for time in (since, until))
    return search.Filters(entity=q and q.strip(), kind=kind, verdict=verdict, review=review, since=start, until=end)


Matching = Annotated[search.Filters, Depends(_filters)]


def cursor(seen: float, id: str) -> str:
    return f"{seen!r}_{id}"


def position(after: str | None) -> Position | None:
    seen, _, id = (after or "").partition("_")
    return (float(seen), id) if after else None


@router.get("/v1/findings", **documented(FindingPage))
def list_findings(
    request: Request,
    filters: Matching,
    order: Literal["newest", "uncertain"] = "newest",
    after: After = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    cards: Cards = False,
) -> Response:
    """Stored findings. `review=open&order=uncertain` is the review queue, which starts with users' reports."""
    if after and order != "newest":
        raise HTTPException(422, "after needs order=newest")
    service = service_of(request)
    service.memory.settle()
    items, total = service.store.findings(
        filters, uncertain_first=order == "uncertain", after=position(after), limit=limit + 1, offset=offset
    )
    page = FindingPage(items[:limit], total)
    if len(items) > limit and order == "newest":
        page.next = cursor(page.items[-1].seen, page.items[-1].finding.id)
    if cards:
        page.cards = [finding_card(item.finding) for item in page.items]
    return answer(page)


@router.get("/v1/findings/{id}", **documented(StoredFinding))
def get_finding(request: Request, id: Id) -> Response:
    """One stored finding, with the history of its verdicts."""
    return answer(_existing(service_of(request), id))


@router.put("/v1/findings/{id}/verdict", **documented(StoredFinding, Review))
async def put_verdict(request: Request, id: Id) -> Response:
    """Judge a finding. The answer comes once that is on disk, and is 409 if it would replace an unseen verdict."""
    service, review = service_of(request), await parsed(request, Review)

    def work() -> Response:
        finding = _existing(service, id).finding
        service.memory.keep_link_examples([finding])
        service.verdicts.give([Claim(finding, review.verdict_on(finding), review.by, review.revision)])
        return answer(service.store.finding(id))

    return await run_in_threadpool(work)


@router.post("/v1/desks/{id}/next", **documented(FindingPage, Hand))
async def deal(request: Request, id: Id) -> Response:
    """The next finding to review, which no other desk then gets for ten minutes. Make up an `id` for each desk."""
    service, hand = service_of(request), await parsed(request, Hand)

    def work() -> Response:
        service.memory.settle()
        item, waiting = service.dealer.deal(id, hand.skipped, hand.wanted)
        items = [item] if item else []
        return answer(FindingPage(items, waiting, cards=[finding_card(each.finding) for each in items]))

    return await run_in_threadpool(work)


@router.delete("/v1/desks/{id}", **documented(None))
def leave_desk(request: Request, id: Id) -> Response:
    """Give back the finding that a desk holds."""
    service_of(request).dealer.release(id)
    return answer(None)


@router.post("/v1/verdicts", **documented(Stored, LinkVerdicts))
async def post_verdicts(request: Request) -> Response:
    """Give verdicts on links, also on ones that were not flagged and so not stored."""
    service, body = service_of(request), await parsed(request, LinkVerdicts)

    def work() -> Response:
        found = _stored_links(service, body.links)
        service.memory.keep_link_examples(found)
        pairs = zip(found, body.links, strict=True)
        service.verdicts.give([Claim(finding, link.malicious, body.by, link.revision) for finding, link in pairs])
        return answer(Stored([finding.id for finding in found]))

    return await run_in_threadpool(work)


@router.post("/v1/reports", **documented(Stored, LinkClaim))
async def post_report(request: Request) -> Response:
    """Report a mistake. It goes to the front of the review queue, and changes nothing until an analyst agrees."""
    service, claim = service_of(request), await parsed(request, LinkClaim)

    def work() -> Response:
        [finding] = _stored_links(service, [claim])
        service.store.report(finding.id, claim.malicious)
        return answer(Stored([finding.id]))

    return await run_in_threadpool(work)


def _existing(service: Service, id: str) -> StoredFinding:
    service.memory.settle()
    if (stored := service.store.finding(id)) is None:
        raise HTTPException(404, "no such finding is stored; for a link that was not flagged, use /v1/verdicts")
    return stored


def _stored_links(service: Service, claims: Sequence[LinkClaim]) -> list[Finding]:
    report = service.scan_links([claim.url for claim in claims])
    found = {finding.subject: finding for finding in report.findings}
    if any(claim.url not in found for claim in claims):
        raise HTTPException(422, f"nothing was stored: {'; '.join(report.coverage[0].notes)}")
    findings = [found[claim.url] for claim in claims]
    service.memory.store_now(findings)
    return findings
