"""Stored cases, with their members and as reports."""

import io
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from tocsin.findings import Case
from tocsin.render import html
from tocsin.render.card import case_opening, finding_card
from tocsin.service.messages import CasePage, WholeCase, answer, documented
from tocsin.service.review_routes import After, Id, Matching, cursor, position
from tocsin.service.scan_routes import MOST_CARDS, Cards
from tocsin.service.state import Service, service_of
from tocsin.service.store import StoredFinding

router = APIRouter(tags=["Review"])

_AS_HTML = documented(None)["responses"] | {200: {"content": {"text/html": {}}}}


@router.get("/v1/cases", **documented(CasePage))
def list_cases(
    request: Request,
    filters: Matching,
    after: After = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 25,
    cards: Cards = False,
) -> Response:
    """Stored cases, newest first. A case matches the filters if one of its findings does."""
    service = service_of(request)
    service.memory.settle()
    items, total = service.store.cases(filters, after=position(after), limit=limit + 1)
    page = CasePage(items[:limit], total)
    if len(items) > limit:
        page.next = cursor(page.items[-1].seen, page.items[-1].case.id)
    if cards:
        page.cards = [case_opening(item.case) for item in page.items]
    return answer(page)


@router.get("/v1/cases/{id}", **documented(WholeCase))
def get_case(request: Request, id: Id, cards: Cards = False) -> Response:
    """One case with those of its findings that are still stored, in the order of the story."""
    whole = WholeCase(*_existing(service_of(request), id))
    if cards:
        whole.opening = case_opening(whole.case)
        whole.cards = [finding_card(item.finding) for item in whole.items[:MOST_CARDS]]
    return answer(whole)


@router.get("/v1/cases/{id}/report", response_class=Response, responses=_AS_HTML)
def export_case(request: Request, id: Id) -> Response:
    """The case as the report of `scan --format html`, with the analysts' verdicts and its scan's coverage."""
    service, page = service_of(request), io.StringIO()
    case, items = _existing(service, id)
    found = service.verdicts.applied([item.finding for item in items])
    html.write([*found, case, *service.store.coverage_of(id)], page)
    saving = {"Content-Disposition": f'attachment; filename="tocsin-case-{case.id}.html"'}
    return Response(page.getvalue(), media_type="text/html", headers=saving)


def _existing(service: Service, id: str) -> tuple[Case, list[StoredFinding]]:
    service.memory.settle()
    if (case := service.store.case(id)) is None:
        raise HTTPException(404, "no such case is stored")
    return case, service.store.members_of(case)
