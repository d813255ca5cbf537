"""Compressed streams, told by their first bytes."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from compression import zstd
from typing import IO, Any

from tocsin.errors import InputError
from tocsin.intake import limits

# Decoders lose the whole of a read that meets damage, so reads are kept short.
_STEP = 1 << 18

_CODECS: dict[str, tuple[re.Pattern[bytes], Callable[[IO[bytes]], Any]]] = {
    "gzip": (re.compile(rb"\x1f\x8b"), gzip.open),
    "bzip2": (re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)"), bz2.open),
    "xz": (re.compile(rb"\xfd7zXZ\x00"), lzma.open),
    "zstd": (re.compile(rb"\x28\xb5\x2f\xfd"), zstd.open),
}


def codec_of(start: bytes) -> str | None:
    return next((name for name, (magic, _) in _CODECS.items() if magic.match(start)), None)


class Decompressed(io.RawIOBase):
    """Gives all that precedes any damage, tells `on_damage`, and then ends."""

    def __init__(self, packed: IO[bytes], codec: str, limit: int, on_damage: Callable[[str], None]) -> None:
        self._packed, self._codec, self._limit, self._on_damage = packed, codec, limit, on_damage
        self._stream = _CODECS[codec][1](packed)
        self._given = 0
        self._damaged = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._damaged:
            return 0
        try:
            data = self._stream.read1(min(len(buffer), _STEP))
        except EOFError:
            return self._end(f"the {self._codec} stream is cut off")
        except (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            return self._end(f"the {self._codec} stream is damaged ({error})")
        self._given += len(data)
        if self._given > self._limit:
            raise InputError(f"it expands past the limit of {limits.size_text(self._limit)} for a file of its size")
        buffer[: len(data)] = data
        return len(data)

    def _end(self, damage: str) -> int:
        self._damaged = True
        self._on_damage(damage)
        return 0

    def close(self) -> None:
        self._stream.close()
        self._packed.close()
        super().close()
