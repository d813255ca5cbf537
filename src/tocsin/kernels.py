"""The one way that tocsin compiles a hot loop."""

# numba has no type annotations for its cache.
# mypy: allow-untyped-calls

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import caching, event


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and keep the result on disk. Indexes are unchecked: check lengths read from input."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    # What `cache=True` does, with our cache. numba raises RuntimeError where it finds no folder to write to.
    with suppress(RuntimeError, OSError):
        compiled._cache = _OptionalCache(function)
    return cast(Function, compiled)


class _OptionalCache(caching.FunctionCache):
    """A cache that is damaged, full or read-only costs a compilation and nothing else."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # A damaged index can fail in any way. Emptying it lets the next save mend it.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


class _CheckedFiles(caching.IndexDataCacheFile):
    """Damaged machine code would load and then crash, so each file ends in a checksum, which numba's reader ignores."""

    def _dump(self, obj: object) -> bytes:
        content: bytes = super()._dump(obj)
        return content + zlib.crc32(content).to_bytes(4)

    def _load_data(self, name: str) -> Any:
        content = Path(self._data_path(name)).read_bytes()
        is_whole = content[-4:] == zlib.crc32(content[:-4]).to_bytes(4)
        return super()._load_data(name) if is_whole else None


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
