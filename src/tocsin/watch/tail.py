"""The latest lines of a log, read on across rotation.

No file stays open between reads, since on Windows that would stop its rotation. So the file that was being read is
found again each time by its content, whatever it is called by then.
"""

import hashlib
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec

from tocsin.errors import InputError, TocsinError
from tocsin.intake import limits
from tocsin.intake.source import Source, cause_of
from tocsin.watch.rotation import Neighbour, neighbours

WINDOW_BYTES = 64 * limits.MIB
STEP_BYTES = WINDOW_BYTES // 4
# A file is known by this much of its start, and of what was last read from it.
_MARK_BYTES = 4096


class Place(msgspec.Struct):
    """How many bytes of a file have been read, their digest, and how many of the last were in the window.

    `start` is the digest of its first bytes, and `modified` its time in nanoseconds. Version 0.2.0 stored neither.
    """

    end: int
    digest: str
    window: int
    start: str | None = None
    modified: int = 0
    inode: int = 0


class Tail:
    """The latest whole lines of a log, and of the files that it was before, under their header.

    `lost_lines` is set when a file went away before it was seen to its end. The caller clears it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.open("rb").close()
            self._modified = path.stat().st_mtime_ns
        except OSError as error:
            raise TocsinError(f"{path}: {cause_of(error)}") from error
        self.lost_lines = False
        self._chunks: deque[bytes] = deque()
        self._size = self._inode = 0
        self._unfinished = self._header = b""
        self._begin_file()

    @classmethod
    def resumed(cls, path: Path, place: Place) -> Tail:
        """With the window of an earlier watch, rebuilt from the log or from the file that it has become."""
        for file in (path, *(one.path for one in reversed(neighbours(path.resolve(), place.inode)))):
            tail = cls(path)
            tail._modified = place.modified
            with suppress(OSError, InputError):
                if tail._returns_to(file, place):
                    return tail
        tail = cls(path)
        tail._modified = place.modified
        # Bytes that no file begins with, so that the first look finds the old one gone.
        tail._start, tail._position = bytes.fromhex(place.digest), _MARK_BYTES
        return tail

    def content(self) -> bytes:
        return b"".join([self._header, *self._chunks])

    def place(self) -> Place:
        window = self._size + len(self._unfinished)
        start = hashlib.sha256(self._start).hexdigest()
        return Place(self._position, self._digest.hexdigest(), window, start, self._modified, self._inode)

    def advance(self) -> int:
        """Read on by at most a quarter of the window, so that every line is judged. Gives the bytes read."""
        total = 0
        while total < STEP_BYTES and (read := self._read_on(STEP_BYTES - total)):
            total += read
        return total

    def let_go(self) -> None:
        """Empty the window, but for its header."""
        self._shrink_to(0)

    def _begin_file(self) -> None:
        self._position, self._start, self._last, self._digest = 0, b"", b"", hashlib.sha256()

    def _returns_to(self, file: Path, place: Place) -> bool:
        with Source(str(file), file).open() as stream:
            for end, kept in (place.end - place.window, 0), (place.end, WINDOW_BYTES):
                while (left := end - self._position) > 0 and (data := stream.read(min(left, STEP_BYTES))):
                    self._take(data)
                    is_other = place.start not in (None, hashlib.sha256(self._start).hexdigest())
                    if is_other and len(self._start) == _MARK_BYTES:
                        return False
                self._shrink_to(kept)
        self._inode = place.inode
        return self._digest.hexdigest() == place.digest

    def _read_on(self, most: int) -> int:
        try:
            # Little more than a header is the same in every file, so the log may only seem to be the one that was read.
            for one in self._rotated_since(None) if self._position < _MARK_BYTES else ():
                if read := self._read(one.path, most):
                    return read
            with suppress(FileNotFoundError):
                if (read := self._read(self._path, most)) is not None:
                    return read
            if not self._position:
                return 0
            for one in reversed(neighbours(self._path.resolve(), self._inode)):
                if self._position < _MARK_BYTES and one.modified < self._modified:
                    break
                with suppress(PermissionError, InputError):
                    if (read := self._read(one.path, most)) is not None:
                        return read or self._move_on(one, most)
            return self._move_on(None, most)
        except FileNotFoundError:
            return 0  # Rotation is under way.
        except OSError as error:
            raise TocsinError(f"{error.filename or self._path}: {cause_of(error)}") from error

    def _rotated_since(self, last: Neighbour | None) -> list[Neighbour]:
        rotated = (one for one in neighbours(self._path.resolve(), self._inode) if one.is_rotated)
        return [one for one in rotated if (one > last if last else one.modified > self._modified)]

    def _move_on(self, last: Neighbour | None, most: int) -> int:
        """From the end of `last`, or from a file that is gone, to the start of the next."""
        following = (*(one.path for one in self._rotated_since(last)), self._path)
        file = next((file for file in following if Source(str(file), file).head), None)
        # The writer may still add to the old file until it has begun the new one.
        if file is None and last:
            return 0
        self.lost_lines |= last is None
        self._add(b"\n" if self._unfinished else b"")
        self._begin_file()
        return (self._read(file, most) or 0) if file else 0

    def _read(self, file: Path, most: int) -> int | None:
        """Take the next bytes from `file`, and give their number; None if it is not the file that was being read."""
        source, status = Source(str(file), file), file.stat()
        with source.open() as stream:
            if stream.read(len(self._start)) != self._start:
                return None
        with source.open() as stream:
            _skip(stream, self._position - len(self._last))
            if stream.read(len(self._last)) != self._last:
                return None
            self._take(data := stream.read(most))
        self.lost_lines |= bool(source.damage and data)
        self._modified, self._inode = max(self._modified, status.st_mtime_ns), status.st_ino
        return len(data)

    def _take(self, data: bytes) -> None:
        self._digest.update(data)
        self._position += len(data)
        self._start += data[: _MARK_BYTES - len(self._start)]
        self._last = (self._last + data[-_MARK_BYTES:])[-_MARK_BYTES:]
        # A writer that keeps its offset when the log is emptied leaves zeros where the old lines were.
        self._add(data if any(self._start) else data.lstrip(b"\0"))

    def _add(self, data: bytes) -> None:
        lines, newline, self._unfinished = (self._unfinished + data).rpartition(b"\n")
        if len(self._unfinished) > limits.LINE_BYTES:
            raise TocsinError(f"{self._path}: a line is longer than the limit of {limits.size_text(limits.LINE_BYTES)}")
        if newline:
            self._chunks.append(lines + newline)
            self._size += len(lines) + 1
        self._shrink_to(WINDOW_BYTES)

    def _shrink_to(self, size: int) -> None:
        while self._size > size:
            dropped = self._chunks.popleft()
            self._size -= len(dropped)
            if (fields := dropped.rfind(b"#fields")) >= 0 or not self._header:
                line = dropped[max(fields, 0) :].partition(b"\n")[0]
                self._header = b"\n" if line.lstrip().startswith(b"{") else line + b"\n"


def _skip(stream: IO[bytes], count: int) -> None:
    if stream.seekable():
        stream.seek(count)
        return
    while count > 0 and (data := stream.read(min(count, limits.MIB))):
        count -= len(data)
