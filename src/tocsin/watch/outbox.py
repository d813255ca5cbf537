"""Sending alerts from a thread of their own, so that a slow receiver never holds up the watch."""

import errno
import logging
import socket
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from itertools import count
from logging.handlers import SYSLOG_UDP_PORT, SysLogHandler
from pathlib import Path
from queue import SimpleQueue

from tocsin.errors import TocsinError
from tocsin.intake.output import replacing
from tocsin.phrases import counted
from tocsin.watch.shortening import shortened
from tocsin.watch.state import beside

_log = logging.getLogger("tocsin")

Send = Callable[[str], None]

_DIGITS = 12
_TIMEOUT_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 300
_PARTING_SECONDS = 3
_WORTH_REPEATING = (408, 425, 429)
# rsyslog by default cuts a message at 8 KB, over any transport. This leaves room for the headers of relays.
_SYSLOG_BYTES = 7500


class _RefusedError(Exception):
    """The receiver will never take this alert."""


class Outbox:
    """Alerts go out in order. Each is tried again, ever more slowly, until it is taken or refused.

    Until then it is a numbered file in `folder`, where the next watch finds it.
    """

    def __init__(self, name: str, send: Send, folder: Path) -> None:
        self._name, self._send, self._folder = name, send, folder
        folder.mkdir(mode=0o700, exist_ok=True)
        kept = sorted(folder.glob("[0-9]" * _DIGITS + ".json"))
        self._numbers = count(int(kept[-1].stem) + 1 if kept else 0)
        self._waiting: SimpleQueue[tuple[Path, str] | None] = SimpleQueue()
        for path in kept:
            self._waiting.put((path, path.read_text("utf-8")))
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def put(self, line: str) -> None:
        path = self._folder / f"{next(self._numbers):0{_DIGITS}}.json"
        try:
            with replacing(path) as draft:
                draft.write_text(line, "utf-8")
        except TocsinError as error:
            # A full disk is just when the alert must still go out.
            _log.warning("%s", error)
        self._waiting.put((path, line))

    def close(self) -> None:
        self._waiting.put(None)
        self._closing.set()
        self._thread.join(_PARTING_SECONDS)
        if self._thread.is_alive():
            left = counted(self._waiting.qsize(), "alert")
            _log.warning("%s has not taken %s; the next watch sends what waits in %s", self._name, left, self._folder)

    def _work(self) -> None:
        for path, line in iter(self._waiting.get, None):
            pause = 0.5
            while not self._tried(line):
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
                if self._closing.wait(pause):
                    time.sleep(1)
            with suppress(OSError):
                path.unlink()

    def _tried(self, line: str) -> bool:
        try:
            self._send(line)
        except _RefusedError as error:
            _log.warning("%s refused an alert: %s", self._name, error)
        except (OSError, HTTPException) as error:
            _log.warning("%s: %s; trying again", self._name, error)
            return False
        return True


def webhook(url: str, state: Path) -> Outbox:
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

    return Outbox("the webhook", send, beside(state, "webhook"))


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirected POST would lose its body and seem delivered."""

    def redirect_request(self, *_: object) -> None:
        return None


class _LoudSyslog(SysLogHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        raise


def syslog(address: str, state: Path) -> Outbox:
    """`address` is a socket's path, `HOST[:PORT]` for UDP, or `tcp://HOST[:PORT]`."""
    parts = urllib.parse.urlsplit(address if "://" in address else f"udp://{address}")
    try:
        target = address if address.startswith("/") else (parts.hostname or "", parts.port or SYSLOG_UDP_PORT)
    except ValueError as error:
        raise TocsinError(f"--syslog {address}: {error}") from None
    is_stream = parts.scheme == "tcp"

    def send(line: str) -> None:
        line = shortened(line, _SYSLOG_BYTES)
        handler = _LoudSyslog(target, SysLogHandler.LOG_DAEMON, socket.SOCK_STREAM if is_stream else None)
        handler.ident, handler.append_nul = "tocsin: ", False
        try:
            handler.emit(logging.makeLogRecord({"msg": line if is_stream else line.rstrip(), "levelname": "WARNING"}))
        except OSError as error:
            if error.errno == errno.EMSGSIZE:
                raise _RefusedError(error) from error
            raise
        finally:
            handler.close()

    return Outbox("syslog", send, beside(state, "syslog"))
