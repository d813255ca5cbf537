"""A time limit that needs no signals, so that it works in any thread and on Windows."""

import ctypes
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(BaseException):
    """Not an `Exception`, because parsers catch those and carry on."""


class Watchdog:
    """Allows `seconds` in all, over any number of `running` blocks."""

    def __init__(self, seconds: float) -> None:
        self._left = seconds

    @contextmanager
    def running(self) -> Iterator[None]:
        if math.isinf(self._left):
            yield
            return
        thread = ctypes.c_ulong(threading.get_ident())
        finished, lock = threading.Event(), threading.Lock()

        def interrupt() -> None:
            wait = min(self._left, threading.TIMEOUT_MAX)
            while not finished.wait(wait):
                with lock:
                    if not finished.is_set():
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(OutOfTime))
                # A bare `except` swallows it, so keep on.
                wait = 0.5

        if self._left <= 0:
            raise OutOfTime
        started = time.monotonic()
        try:
            threading.Thread(target=interrupt, daemon=True).start()
            yield
        finally:
            with lock:
                finished.set()
            self._left -= time.monotonic() - started
