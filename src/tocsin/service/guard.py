"""What every request passes before its body is read: host, token, rate and size."""

import hmac
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tocsin.intake import limits
from tocsin.service import config as settings
from tocsin.service.config import Config, browser_token

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_OPEN_PATHS = ("/", "/healthz", "/docs", "/openapi.json", "/extension.zip")
_BROWSER_PATHS = ("/v1/scan", "/v1/reports")
_BURST_SECONDS = 10
_MOST_CLIENTS = 10_000
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]


@dataclass
class _Bucket:
    tokens: float
    filled: float


class Guard:
    """Sets `request.state.from_browser`. `observe` is told each request's route, status and duration."""

    def __init__(self, app: ASGIApp, config: Config, token: str, observe: Callable[[str, int, float], None]) -> None:
        self._app, self._config, self._observe = app, config, observe
        self._token, self._browser_token = token.encode(), browser_token(token).encode()
        self._hosts = {host.lower() for host in (*_LOOPBACK, *config.allowed_hosts)}
        self._buckets: dict[tuple[str, bool], _Bucket] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
                route = getattr(scope.get("route"), "path", "other")
                self._observe(route, message["status"], time.perf_counter() - started)
            await send(message)

        try:
            largest = self._admit(scope, Headers(scope=scope))
        except HTTPException as refusal:
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await answer(scope, receive, send_with_headers)
        return await self._app(scope, _bounded(receive, largest), send_with_headers)

    def _admit(self, scope: Scope, headers: Headers) -> int:
        """How large the body may be."""
        host = headers.get("host", "").lower()
        # A page on another site can point its own name at this address, but it cannot change this header.
        if host not in self._hosts and host.rpartition(":")[0] not in self._hosts:
            raise HTTPException(400, "unknown Host header; start the service with --allowed-host NAME")
        if scope["method"] in ("GET", "HEAD") and (
            scope["path"] in _OPEN_PATHS or scope["path"].startswith("/static/")
        ):
            return 0
        scheme, _, given = headers.get("authorization", "").partition(" ")
        token = given.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
        from_browser = hmac.compare_digest(token, self._browser_token)
        if not from_browser and not hmac.compare_digest(token, self._token):
            raise HTTPException(
                401, "send the service's token as Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"}
            )
        is_upload = headers.get("content-type", "").lower().startswith("multipart/")
        if from_browser and (is_upload or scope["path"] not in _BROWSER_PATHS):
            raise HTTPException(403, "this token can only check and report links")
        self._spend(((scope.get("client") or ("",))[0], from_browser))
        scope["state"] = {**scope.get("state", {}), "from_browser": from_browser}
        largest = (
            settings.BROWSER_BYTES if from_browser else self._config.upload_bytes if is_upload else settings.JSON_BYTES
        )
        if (length := headers.get("content-length", "")).isdecimal() and int(length) > largest:
            raise _too_large(largest)
        return largest

    def _spend(self, client: tuple[str, bool]) -> None:
        now, rate = time.monotonic(), self._config.rate
        if len(self._buckets) > _MOST_CLIENTS:
            self._buckets.clear()
        burst = max(rate * _BURST_SECONDS, 1)
        bucket = self._buckets.setdefault(client, _Bucket(burst, now))
        bucket.tokens, bucket.filled = min(bucket.tokens + (now - bucket.filled) * rate, burst), now
        if bucket.tokens < 1:
            wait = math.ceil((1 - bucket.tokens) / rate)
            raise HTTPException(429, f"more than the limit of {rate:g} requests a second", {"Retry-After": str(wait)})
        bucket.tokens -= 1


def _too_large(largest: int) -> HTTPException:
    return HTTPException(413, f"the request is larger than the limit of {limits.size_text(largest)}")


def _bounded(receive: Receive, largest: int) -> Receive:
    """A chunked body states no length beforehand."""
    received = 0

    async def bounded() -> Message:
        nonlocal received
        message = await receive()
        if (received := received + len(message.get("body", b""))) > largest:
            raise _too_large(largest)
        return message

    return bounded
