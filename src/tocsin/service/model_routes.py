"""The loaded models, their updates, and the service's own health."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tocsin import __version__
from tocsin.service.config import browser_token
from tocsin.service.live_models import LEARNING_KINDS, ModelStatus, Outcome
from tocsin.service.messages import Pairing, answer, documented
from tocsin.service.state import service_of

router = APIRouter(tags=["Models and operation"])

Kind = Annotated[str, Path(pattern=f"^({'|'.join(LEARNING_KINDS)})$")]


@router.get("/v1/models", **documented(list[ModelStatus]))
def list_models(request: Request) -> Response:
    """The loaded models, what they have to learn from, and whether their scores drift."""
    service_of(request).memory.settle()
    return answer(service_of(request).models.statuses())


@router.post("/v1/models/{kind}/update", **documented(Outcome))
def update_model(request: Request, kind: Kind) -> Response:
    """Learn from the verdicts. The result goes live only if it passes its checks."""
    service_of(request).memory.settle()
    return answer(service_of(request).models.update(kind))


@router.post("/v1/models/{kind}/rollback", **documented(Outcome))
def roll_back_model(request: Request, kind: Kind) -> Response:
    """Undo the latest update."""
    return answer(service_of(request).models.roll_back(kind))


@router.get("/v1/pairing", **documented(Pairing))
async def pairing(request: Request) -> Response:
    """The token for the browser extension, which can only check and report links."""
    return answer(Pairing(browser_token(service_of(request).token)))


@router.get("/healthz", openapi_extra={"security": []})
async def health() -> dict[str, str]:
    """Open to anyone."""
    return {"status": "ok", "version": __version__}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    service = service_of(request)
    for kind, monitor in service.models.monitors.items():
        service.metrics.drift.labels(kind).set(monitor.drift().index)
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
