"""7z archives. Their members are compressed as one stream, so all are unpacked in one pass, into one temporary file."""

import io
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import IO, Any, cast

import py7zr

from tocsin.errors import InputError, writing_temporary_files
from tocsin.intake import limits

_OTHER_PASSWORD = "it is encrypted with another password, or damaged; pass --password"


class _Stretch(io.RawIOBase):
    """One member's part of the temporary file. py7zr writes it once, and then it is read once."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._position = spool, spool.seek(0, io.SEEK_END)
        self.length = self.checksum = 0
        self._left = 0

    def write(self, data: Any) -> int:
        with writing_temporary_files():
            self._spool.write(data)
        self.length = self._left = self.length + len(data)
        self.checksum = zlib.crc32(data, self.checksum)
        return len(data)

    def readinto(self, buffer: Any) -> int:
        self._spool.seek(self._position + self.length - self._left)
        data = self._spool.read(min(len(buffer), self._left))
        buffer[: len(data)] = data
        self._left -= len(data)
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        return 0

    def close(self) -> None:
        """py7zr closes it before it is read."""


class _Spool(py7zr.io.WriterFactory):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.written: list[_Stretch] = []

    def create(self, filename: str) -> Any:
        self.written.append(_Stretch(self._file))
        return self.written[-1]


def _opened(stream: IO[bytes], password: str, limit: int) -> py7zr.SevenZipFile:
    """Without the password at first, as py7zr takes any archive that is given one for encrypted."""
    with suppress(py7zr.PasswordRequired):
        if not (archive := py7zr.SevenZipFile(stream, max_extract_size=limit)).needs_password():
            return archive
    stream.seek(0)
    try:
        return py7zr.SevenZipFile(stream, password=password, max_extract_size=limit)
    except Exception as error:  # A wrong key turns the list of files into noise.
        raise InputError(_OTHER_PASSWORD) from error


def members(stream: IO[bytes], password: str, limit: int) -> Iterator[tuple[str, int, Callable[[], IO[bytes]]]]:
    """Each file's name, its size and how to open it. Damage loses the files from there on."""
    archive = _opened(stream, password, limit)
    with archive, tempfile.TemporaryFile(prefix="tocsin-") as file:
        entries = [entry for entry in archive.list() if not entry.is_directory and not entry.is_symlink]
        if sum(entry.uncompressed for entry in entries) > limit:
            raise InputError(f"it expands past the limit of {limits.size_text(limit)} for a file of its size")

        @cache
        def unpacked() -> tuple[dict[tuple[int, int | None], list[_Stretch]], str]:
            spool, cause = _Spool(file), "it is damaged"
            try:
                archive.extractall(factory=spool)
            except InputError as error:
                cause = str(error)
            except Exception as error:  # Each codec has errors of its own.
                cause = _OTHER_PASSWORD if archive.needs_password() else f"it cannot be unpacked ({str(error)[:100]})"
            # By content, as names can repeat and py7zr rewrites them.
            whole: dict[tuple[int, int | None], list[_Stretch]] = {}
            for stretch in spool.written:
                for checksum in (stretch.checksum, None):
                    whole.setdefault((stretch.length, checksum), []).append(stretch)
            return whole, cause

        def open_member(size: int, checksum: int | None) -> IO[bytes]:
            if not size:
                return io.BytesIO()
            whole, cause = unpacked()
            if not whole.get((size, checksum)):
                raise InputError(cause)
            return cast(IO[bytes], whole[size, checksum].pop(0))

        for entry in entries:
            yield entry.filename, entry.uncompressed, partial(open_member, entry.uncompressed, entry.crc32)
