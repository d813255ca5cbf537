"""The service as an ASGI application, and the server that runs it."""

import gc
import ipaddress
import logging
import mimetypes
import socket
import ssl
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import sqlalchemy
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from tocsin import __version__
from tocsin.errors import TocsinError
from tocsin.service import case_routes, detect_route, model_routes, page_routes, review_routes, scan_routes
from tocsin.service.config import Config
from tocsin.service.guard import Guard
from tocsin.service.history import UnseenVerdictError
from tocsin.service.messages import component_schemas
from tocsin.service.state import Service

_log = logging.getLogger("tocsin")

# Requests get this long after SIGTERM, so that uploads are removed before Docker's SIGKILL, which comes after 10 s.
_PARTING_SECONDS = 7


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        components = document.setdefault("components", {})
        components.setdefault("schemas", {}).update(component_schemas())
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}]}


def create_app(config: Config) -> FastAPI:
    """Opens the database and loads the link model, so that a wrong setting fails here and not in a request."""
    service = Service(config)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.close()

    app = _App(title="tocsin", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.service = service
    for routes in (scan_routes, detect_route, review_routes, case_routes, model_routes, page_routes):
        app.include_router(routes.router)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and modules then do not load.
    app.mount("/static", StaticFiles(directory=page_routes.STATIC))
    for failure in (
        RequestValidationError,
        ClientDisconnect,
        sqlalchemy.exc.OperationalError,
        UnseenVerdictError,
        TocsinError,
    ):
        app.add_exception_handler(failure, _problem)
    app.add_middleware(Guard, config=config, token=service.token, observe=service.metrics.observe)
    return app


async def _problem(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"detail": "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())}, 422)
    if isinstance(error, UnseenVerdictError):
        return JSONResponse({"detail": str(error)}, 409)
    if isinstance(error, ClientDisconnect):
        return JSONResponse({"detail": "the request was cut off"}, 400)
    _log.error("%s", error)
    return JSONResponse(
        {"detail": str(error) if isinstance(error, TocsinError) else "the database is not available"}, 503
    )


def serve(config: Config, host: str, port: int, certificate: Path | None = None, key: Path | None = None) -> None:
    """Run until interrupted."""
    if key and not certificate:
        raise TocsinError("--key needs --certificate")
    try:
        family, _, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        raise TocsinError(f"cannot listen on {host} port {port}: {error.strerror}") from error
    # asyncio turns off Nagle's algorithm, which would add 40 ms to an answer, only where the protocol is named.
    listener = socket.socket(family, socket.SOCK_STREAM, protocol, listener.detach())
    name = f"[{host}]" if ":" in host else host
    app = create_app(replace(config, allowed_hosts=(*config.allowed_hosts, name)))
    settings = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_PARTING_SECONDS,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    try:
        settings.load()
    except ssl.SSLError as error:
        files = f"{certificate} and {key}" if key else f"{certificate}, without --key"
        raise TocsinError(f"{files}: not a certificate and its private key in PEM format") from error
    url = f"{'https' if certificate else 'http'}://{name}:{listener.getsockname()[1]}/"
    # Only a person at the terminal is shown the token; a log must not get it.
    _log.info("serving at %s", f"{url}#token={app.state.service.token}" if sys.stderr.isatty() else url)
    _log.info("the token is TOCSIN_TOKEN if that is set, or else in %s", config.state / "token")
    if not certificate and not ipaddress.ip_address(address[0]).is_loopback:
        _log.warning("other machines can connect, and the token travels unencrypted; use --certificate or a proxy")
    gc.freeze()  # Or every full collection during a large batch would walk all the libraries' objects.
    uvicorn.Server(settings).run([listener])
