"""From what the user named to every file in it: folders, archives, standard input and remote stores."""

import os
import re
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Self

from tocsin.errors import InputError, writing_temporary_files
from tocsin.intake import archives, containers, limits
from tocsin.intake.compression import codec_of
from tocsin.intake.source import Source, Unread, cause_of, in_store

Input = str | os.PathLike[str] | Source
Found = Iterator[Source | Unread]

_STORE = re.compile(r"(s3|s3a|gs|gcs|az|abfs|abfss|hdfs)://")
_KEPT_IN_MEMORY = 64 * limits.MIB
_REQUESTS_AT_ONCE = 32
_HEADS_AT_ONCE = 256


def is_store(argument: str) -> bool:
    """True for the URL of an object store. Every other URL is evidence, and is never requested."""
    return bool(_STORE.match(argument))


def files_under(root: str, seen: set[tuple[int, int]]) -> Iterator[tuple[str, os.stat_result | Exception]]:
    """Each path that is no folder, in order of name, with its status or why it has none. `seen` gathers the folders."""
    pending = [root]
    while pending:
        path = pending.pop()
        try:
            status = os.stat(path)  # noqa: PTH116 (Path would take "" for the current folder)
            if not stat.S_ISDIR(status.st_mode):
                yield path, status
            # A link that leads back up would otherwise never end.
            elif not status.st_ino or (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))
                with os.scandir(path) as entries:
                    pending += sorted((entry.path for entry in entries), reverse=True)
        except (OSError, ValueError) as error:
            yield path, error


class _PastLimitError(InputError):
    """Ends the archive that is being read, where another error ends only the member."""


@dataclass
class _Allowance:
    """What an archive, with all that nests in it, may still unpack to."""

    bytes: int
    members: int = limits.ARCHIVE_MEMBERS
    reserve: int = field(init=False)

    def __post_init__(self) -> None:
        self.reserve = self.bytes // 4

    def spend(self, size: int = 0, members: int = 0) -> None:
        self.bytes, self.members = self.bytes - size, self.members - members
        if self.bytes < 0:
            raise _PastLimitError("it expands past the limit for a file of its size; the rest of it was not read")
        if self.members < 0:
            raise _PastLimitError(f"it holds more files than the limit of {limits.ARCHIVE_MEMBERS:,} allows")

    @contextmanager
    def share(self) -> Iterator[_Allowance]:
        """For a member that unpacks further. The reserve is kept back, so that bombs cannot starve plain files."""
        given = _Allowance(max(self.bytes - self.reserve, 0), self.members * 3 // 4)
        share = replace(given)
        try:
            yield share
        finally:
            self.bytes -= given.bytes - max(share.bytes, 0)
            self.members -= given.members - max(share.members, 0)


class Walker:
    """Lists sources. Members and pipes are held in memory or under random names until the walker is closed.

    `own_files` are the paths or descriptors of what this run writes, which is no evidence where a folder holds it.
    """

    def __init__(self, password: str = "infected", own_files: Iterable[str | Path | int] = ()) -> None:
        self._password = password
        self._own_files = set()
        for own in own_files:
            with suppress(OSError):
                status = os.stat(own)  # noqa: PTH116 (it may be a descriptor)
                self._own_files.add((status.st_dev, status.st_ino))
        self._cleanup = ExitStack()
        self._scratch: str | None = None
        self._memory_left = _KEPT_IN_MEMORY
        self._seen: set[tuple[int, int]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def walk(self, inputs: Iterable[Input]) -> Found:
        """Every file, in a fixed order, with an `Unread` for whatever could not be opened."""
        for given in inputs:
            if isinstance(given, Source):
                yield from self._unpack_outermost(given)
            elif given == "-":
                yield from self._stream("<stdin>", sys.stdin.buffer)
            elif is_store(name := os.fspath(given)):
                yield from self._store(name)
            else:
                yield from self._tree(name)

    def _tree(self, root: str) -> Found:
        for path, status in files_under(root, self._seen):
            name, named = os.fsencode(path).decode(errors="backslashreplace"), path == root
            try:
                if isinstance(status, Exception):
                    yield Unread(name, cause_of(status))
                elif not named and status.st_ino and (status.st_dev, status.st_ino) in self._own_files:
                    continue
                elif stat.S_ISREG(status.st_mode):
                    source = Source(name, Path(path).absolute(), named, listed_size=status.st_size)
                    yield from self._unpack_outermost(source)
                elif stat.S_ISFIFO(status.st_mode) and named:
                    with _open_pipe(path) as pipe:
                        yield from self._stream(name, pipe)
                else:
                    yield Unread(name, "it is a pipe, socket or device, not a file")
            except (OSError, ValueError) as error:
                yield Unread(name, cause_of(error))

    def _stream(self, name: str, stream: IO[bytes]) -> Found:
        try:
            source = Source(name, self._hold(stream, _Allowance(limits.FILE_BYTES)), temporary=True)
        except (OSError, InputError) as error:
            yield Unread(name, cause_of(error))
        else:
            yield from self._unpack_outermost(source)

    def _store(self, url: str) -> Found:
        from concurrent.futures import ThreadPoolExecutor

        try:
            filesystem, root = in_store(url)
            sizes = {path: facts["size"] for path, facts in filesystem.find(root, detail=True).items()}
        except Exception as error:  # Each store's client has errors of its own.
            yield Unread(url, cause_of(error))
            return
        if not sizes:
            yield Unread(url, "no such file or directory")

        def with_head(path: str) -> Source | Unread:
            location = filesystem.unstrip_protocol(path)
            source = Source(location, location, named=path == root, listed_size=sizes[path])
            try:
                _ = source.head  # Fetched here, in one of many threads.
            except Exception as error:  # As above.
                return Unread(location, cause_of(error))
            return source

        paths = sorted(sizes)
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            for start in range(0, len(paths), _HEADS_AT_ONCE):
                for found in pool.map(with_head, paths[start : start + _HEADS_AT_ONCE]):
                    yield from self._unpack_outermost(found) if isinstance(found, Source) else [found]

    def _unpack_outermost(self, source: Source) -> Found:
        try:
            if source.depth > limits.ARCHIVE_DEPTH:
                raise InputError(f"it is nested deeper than the limit of {limits.ARCHIVE_DEPTH}")
            if source.size > limits.FILE_BYTES:
                raise InputError(f"it is larger than the limit of {limits.size_text(limits.FILE_BYTES)}")
            if _may_be_a_bomb(source) and not archives.unpacker_of(source):
                _measure(replace(source), _Allowance(limits.expansion(source.size)))
            yield from self._unpack(source, _Allowance(limits.expansion(source.size)), source.depth)
        except (OSError, InputError) as error:
            yield Unread(source.name, cause_of(error))

    def _unpack(self, source: Source, allowance: _Allowance, depth: int) -> Found:
        wrapped_twice = codec_of(source.head) is not None
        unpacker = archives.unpacker_of(source) or containers.unpacker_of(source)
        if unpacker is None and not wrapped_twice:
            yield source
            return
        if depth >= limits.ARCHIVE_DEPTH:
            raise InputError(f"archives nest deeper than the limit of {limits.ARCHIVE_DEPTH}")
        if unpacker is None:
            with source.open() as stream:
                held = self._hold(stream, allowance)
            inner = replace(source, location=held, temporary=True, listed_size=None)
            yield from self._unpack(inner, allowance, depth + 1)
            return
        if unpacker is archives.sheets:
            yield replace(source, is_unpacked=True)
        try:
            empty = unpacker is not archives.sheets
            for member in unpacker(source, self._password):
                empty = False
                yield from self._member(source, member, allowance, depth + 1, is_sheet=unpacker is archives.sheets)
        except InputError:
            raise
        except Exception as error:  # Archive libraries raise whatever the damage leads them to.
            raise InputError(source.damage or f"it is cut off or damaged ({cause_of(error)})") from error
        if source.damage:
            raise InputError(source.damage)
        if empty:
            raise InputError("it holds no files")

    def _member(
        self, container: Source, member: archives.Member, allowance: _Allowance, depth: int, *, is_sheet: bool
    ) -> Found:
        source = container.part(member.name, b"")
        name, source.workbook = source.name, is_sheet
        allowance.spend(members=1)
        if member.size > max(allowance.bytes, limits.MIB):
            yield Unread(name, f"at {limits.size_text(member.size)} it expands past the limit for its archive")
            return
        try:
            with member.open() as stream:
                source.location = self._hold(stream, allowance)
        except _PastLimitError:
            raise
        except InputError as error:
            yield Unread(name, cause_of(error))
        except Exception as error:  # As in `_unpack`.
            yield Unread(name, f"it cannot be unpacked ({cause_of(error)})")
        else:
            yield from self._unpack_member(source, allowance, depth)

    def _unpack_member(self, source: Source, allowance: _Allowance, depth: int) -> Found:
        try:
            # Charged for what it unpacks to, or many small bombs would each get a limit of their own.
            if source.codec:
                with allowance.share() as share:
                    _measure(replace(source), share)
            with allowance.share() as share:
                yield from self._unpack(source, share, depth)
        except (OSError, InputError) as error:
            yield Unread(source.name, cause_of(error))

    def _hold(self, stream: IO[bytes], allowance: _Allowance) -> bytes | Path:
        content = stream.read(limits.MIB)
        allowance.spend(len(content))
        if len(content) < min(limits.MIB, self._memory_left):
            self._memory_left -= len(content)
            return content
        with writing_temporary_files():
            self._scratch = self._scratch or self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tocsin-"))
            descriptor, name = tempfile.mkstemp(dir=self._scratch)
        try:
            with os.fdopen(descriptor, "wb", buffering=0) as held:
                while content:
                    with writing_temporary_files():
                        content = content[held.write(content) :]
                    if not content:
                        content = stream.read(limits.MIB)
                        allowance.spend(len(content))
        except BaseException:
            Path(name).unlink()  # Its room is needed for the files after it.
            raise
        return Path(name)


def _measure(source: Source, allowance: _Allowance) -> None:
    with source.open() as stream:
        while chunk := stream.read(limits.MIB):
            allowance.spend(len(chunk))


def _may_be_a_bomb(source: Source) -> bool:
    """Unpacking is far quicker than scanning, so a likely bomb is measured before any of it is scanned."""
    return bool(source.codec) and 50 * len(zlib.compress(source.head, 1)) < len(source.head)


def _open_pipe(path: str) -> IO[bytes]:
    """Open without waiting for a writer, so that a pipe with none reads as empty instead of hanging."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
    os.set_blocking(descriptor, True)
    return os.fdopen(descriptor, "rb")
