"""The one way that tocsin compiles a hot loop."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk. Indexes are unchecked: check lengths read from input."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


class _FirstRunNotice(event.Listener):
    """Explains the pause. numba sends this event only for code that is not in its cache."""

    shown = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.shown and compilation.data["dispatcher"].py_func.__module__.startswith("tocsin"):
            self.shown = True
            logging.getLogger("tocsin").info("Compiling for this machine. This takes a few seconds, once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())
