"""Sending alerts from a thread of their own, so that a slow receiver never holds up the watch."""

import logging
import socket
import threading
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from logging.handlers import SYSLOG_UDP_PORT, SysLogHandler
from queue import Full, Queue

from tocsin.errors import TocsinError

_log = logging.getLogger("tocsin")

Send = Callable[[str], None]

_MOST_WAITING = 10_000
_TIMEOUT_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 300
_PARTING_SECONDS = 3
_WORTH_REPEATING = (408, 425, 429)


class _RefusedError(Exception):
    """The receiver will never take this alert."""


class Outbox:
    """Alerts go out in order. Each is tried again, ever more slowly, until it is taken or refused."""

    def __init__(self, name: str, send: Send) -> None:
        self._name, self._send = name, send
        self._waiting: Queue[str | None] = Queue(_MOST_WAITING)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def put(self, line: str | None) -> None:
        try:
            self._waiting.put_nowait(line)
        except Full:
            _log.warning("%s: %s alerts are waiting, so this one is not sent", self._name, _MOST_WAITING)

    def close(self) -> None:
        self.put(None)
        self._closing.set()
        self._thread.join(_PARTING_SECONDS)
        if self._thread.is_alive():
            _log.warning("%s: %s alerts were not delivered", self._name, self._waiting.qsize())

    def _work(self) -> None:
        while (line := self._waiting.get()) is not None:
            pause = 0.5
            while not self._tried(line):
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
                if self._closing.wait(pause):
                    threading.Event().wait(1)

    def _tried(self, line: str) -> bool:
        try:
            self._send(line)
        except _RefusedError as error:
            _log.warning("%s refused an alert: %s", self._name, error)
        except (OSError, HTTPException) as error:
            _log.warning("%s: %s; trying again", self._name, error)
            return False
        return True


def webhook(url: str) -> Outbox:
    """Messages never show the URL, which often holds a secret."""
    if urllib.parse.urlsplit(url).scheme not in ("http", "https"):
        raise TocsinError("--webhook needs an http or https URL")

    def send(line: str) -> None:
        request = urllib.request.Request(url, line.encode(), {"Content-Type": "application/json"})
        try:
            urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS).close()
        except urllib.error.HTTPError as error:
            if error.code < 500 and error.code not in _WORTH_REPEATING:
                raise _RefusedError(error) from error
            raise

    return Outbox("the webhook", send)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirected POST would lose its body and seem delivered."""

    def redirect_request(self, *_: object) -> None:
        return None


class _LoudSyslog(SysLogHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        raise


def syslog(address: str) -> Outbox:
    """`address` is a socket's path, `HOST[:PORT]` for UDP, or `tcp://HOST[:PORT]`."""
    parts = urllib.parse.urlsplit(address if "://" in address else f"udp://{address}")
    try:
        target = address if address.startswith("/") else (parts.hostname or "", parts.port or SYSLOG_UDP_PORT)
    except ValueError as error:
        raise TocsinError(f"--syslog {address}: {error}") from None
    is_stream = parts.scheme == "tcp"

    def send(line: str) -> None:
        handler = _LoudSyslog(target, SysLogHandler.LOG_DAEMON, socket.SOCK_STREAM if is_stream else None)
        handler.ident, handler.append_nul = "tocsin: ", False
        try:
            handler.emit(logging.makeLogRecord({"msg": line if is_stream else line.rstrip(), "levelname": "WARNING"}))
        finally:
            handler.close()

    return Outbox("syslog", send)
