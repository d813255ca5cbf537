"""A time limit that needs no signals, so that it works in any thread and on Windows."""

import ctypes
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_ROUND_SECONDS = 0.02
_REPEAT_SECONDS = 0.5


class OutOfTime(BaseException):
    """Not an `Exception`, because parsers catch those and carry on."""


class _Sentry:
    """One thread watches every deadline, as one each would cost more than scanning a small file. It ends when idle."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._deadlines: dict[tuple[int, object], float] = {}
        self._thread: threading.Thread | None = None

    def add(self, key: tuple[int, object], deadline: float) -> None:
        """`key` begins with the thread to interrupt."""
        with self._lock:
            self._deadlines[key] = deadline
            # A forked process has its parent's thread object, and not the thread.
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._patrol, daemon=True)
                self._thread.start()

    def remove(self, key: tuple[int, object]) -> None:
        with self._lock:
            self._deadlines.pop(key, None)

    def _patrol(self) -> None:
        never = threading.Event()
        while not never.wait(_ROUND_SECONDS):
            with self._lock:
                if not self._deadlines:
                    self._thread = None
                    return
                now = time.monotonic()
                for key in [key for key, deadline in self._deadlines.items() if deadline <= now]:
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(key[0]), ctypes.py_object(OutOfTime))
                    # A bare `except` swallows it, so keep on.
                    self._deadlines[key] = now + _REPEAT_SECONDS


_SENTRY = _Sentry()


class Watchdog:
    """Allows `seconds` in all, over any number of `running` blocks."""

    def __init__(self, seconds: float) -> None:
        self._left = seconds

    @contextmanager
    def running(self) -> Iterator[None]:
        if math.isinf(self._left):
            yield
            return
        if self._left <= 0:
            raise OutOfTime
        key, started = (threading.get_ident(), self), time.monotonic()
        try:
            _SENTRY.add(key, started + self._left)
            yield
        finally:
            _SENTRY.remove(key)
            self._left -= time.monotonic() - started
