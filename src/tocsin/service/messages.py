"""The bodies of requests and answers, and their place in the OpenAPI document."""

from typing import Annotated, Any

import msgspec
from fastapi import HTTPException, Request, Response
from msgspec import UNSET, Meta, Struct, UnsetType

from tocsin.findings import Case, Coverage, Finding
from tocsin.service.config import LINKS_PER_REQUEST
from tocsin.service.history import Judgement
from tocsin.service.store import StoredCase, StoredFinding

_REFERENCE = "#/components/schemas/{name}"
_documented: list[Any] = []

ID_PATTERN = r"^[\w-]{1,64}$"
Id = Annotated[str, Meta(pattern=ID_PATTERN)]
Reviewer = Annotated[str, Meta(max_length=80, pattern=r"^[^\x00-\x1f]*$")]
Revision = Annotated[int, Meta(ge=0, le=10**9)]


class Links(Struct, forbid_unknown_fields=True):
    """Each is scanned as text, and never requested."""

    urls: Annotated[list[str], Meta(min_length=1)]


class ScanResult(Struct):
    """Worst first. With `cards`, the first findings and the cases' `openings` also come as HTML.

    `histories` then has the verdicts so far on each of those findings that is stored.
    """

    findings: list[Finding]
    coverage: list[Coverage]
    cases: list[Case] = []
    cards: list[str] | UnsetType = UNSET
    openings: list[str] | UnsetType = UNSET
    histories: dict[str, list[Judgement]] | UnsetType = UNSET


class Detection(Struct):
    malicious_prob: float
    is_malicious: bool


class FindingPage(Struct):
    """`next`, given as `after`, leads to the following page. For a name in 10,000 findings, `total` stops at 1,000."""

    items: list[StoredFinding]
    total: int
    next: str | None = None
    cards: list[str] | UnsetType = UNSET


class CasePage(Struct):
    items: list[StoredCase]
    total: int
    next: str | None = None
    cards: list[str] | UnsetType = UNSET


class WholeCase(Struct):
    case: Case
    items: list[StoredFinding]
    opening: str | UnsetType = UNSET
    cards: list[str] | UnsetType = UNSET


class Hand(Struct, forbid_unknown_fields=True):
    """`wanted` asks for one finding again, as after an undo."""

    skipped: Annotated[list[Id], Meta(max_length=5000)] = []
    wanted: Id | None = None


class Review(Struct, forbid_unknown_fields=True):
    """Either `malicious`, or whether the stored finding is `right`; null takes the verdict back.

    `revision` is the length of the history that the writer has seen.
    """

    right: bool | UnsetType | None = UNSET
    malicious: bool | UnsetType | None = UNSET
    by: Reviewer = ""
    revision: Revision | None = None

    def __post_init__(self) -> None:
        if (self.right is UNSET) == (self.malicious is UNSET):
            raise ValueError("give either right or malicious")

    def verdict_on(self, finding: Finding) -> bool | None:
        if self.malicious is not UNSET:
            return self.malicious
        return None if self.right is None else self.right == finding.flagged


class LinkClaim(Struct, forbid_unknown_fields=True):
    url: str
    malicious: bool


class LinkVerdict(LinkClaim, forbid_unknown_fields=True):
    revision: Revision | None = None


class LinkVerdicts(Struct, forbid_unknown_fields=True):
    links: Annotated[list[LinkVerdict], Meta(min_length=1, max_length=LINKS_PER_REQUEST // 10)]
    by: Reviewer = ""


class Stored(Struct):
    ids: list[str]


class Pairing(Struct):
    token: str


class Problem(Struct):
    detail: str


def answer(body: object) -> Response:
    return Response(msgspec.json.encode(body), media_type="application/json")


async def parsed[Body](request: Request, form: type[Body]) -> Body:
    try:
        return msgspec.json.decode(await request.body(), type=form)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise HTTPException(422, f"wrong request body: {error}") from None


def documented(returns: Any, takes: Any = None, *, uploads: bool = False) -> dict[str, Any]:
    """A route's keyword arguments. Bodies are read and written by msgspec, so FastAPI cannot see their shapes."""
    refused = {"description": "Refused; `detail` says why", "content": _json(Problem)}
    operation: dict[str, Any] = {}
    content = _json(takes) if takes else {}
    if uploads:
        files = {"type": "array", "items": {"type": "string", "format": "binary"}}
        schema = {"type": "object", "properties": {"file": files}, "required": ["file"]}
        content["multipart/form-data"] = {"schema": schema}
    if content:
        operation["requestBody"] = {"required": True, "content": content}
    return {"responses": {200: {"content": _json(returns)}, "4XX": refused}, "openapi_extra": operation}


def component_schemas() -> dict[str, Any]:
    return msgspec.json.schema_components(_documented, ref_template=_REFERENCE)[1]


def _json(form: Any) -> dict[str, Any]:
    _documented.append(form)
    return {"application/json": {"schema": msgspec.json.schema_components([form], ref_template=_REFERENCE)[0][0]}}
