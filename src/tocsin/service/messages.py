"""The bodies of requests and answers, and their place in the OpenAPI document."""

from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import HTTPException, Request, Response
from msgspec import UNSET, Meta, Struct, UnsetType

from tocsin.findings import Case, Coverage, Finding
from tocsin.service.config import LINKS_PER_REQUEST
from tocsin.service.store import StoredFinding

Body = TypeVar("Body")
_REFERENCE = "#/components/schemas/{name}"
_documented: list[Any] = []


class Links(Struct, forbid_unknown_fields=True):
    """Each is scanned as text, and never requested."""

    urls: Annotated[list[str], Meta(min_length=1)]


class ScanResult(Struct):
    """Worst first. `cards`, if asked for, is the first findings as HTML."""

    findings: list[Finding]
    coverage: list[Coverage]
    cases: list[Case] = []
    cards: list[str] | UnsetType = UNSET


class Detection(Struct):
    malicious_prob: float
    is_malicious: bool


class FindingPage(Struct):
    items: list[StoredFinding]
    total: int
    cards: list[str] | UnsetType = UNSET


class Review(Struct, forbid_unknown_fields=True):
    """Whether tocsin was right about the finding; null takes the verdict back."""

    right: bool | None


class LinkClaim(Struct, forbid_unknown_fields=True):
    url: str
    malicious: bool


class LinkVerdicts(Struct, forbid_unknown_fields=True):
    links: Annotated[list[LinkClaim], Meta(min_length=1, max_length=LINKS_PER_REQUEST // 10)]


class Stored(Struct):
    ids: list[str]


class Pairing(Struct):
    token: str


class Problem(Struct):
    detail: str


def answer(body: object) -> Response:
    return Response(msgspec.json.encode(body), media_type="application/json")


async def parsed(request: Request, form: type[Body]) -> Body:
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
