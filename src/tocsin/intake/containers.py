"""Disc images, and Windows' CAB and RAR archives."""

import io
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from tocsin.errors import InputError
from tocsin.intake import limits
from tocsin.intake.archives import Member, Unpacker
from tocsin.intake.source import Source

_Files = list[tuple[str, bytes]]

_SECONDS = 120
_HELD_BYTES = 512 * limits.MIB


def unpacker_of(source: Source) -> Unpacker | None:
    head = source.head
    if head.startswith(b"MSCF\0\0\0\0"):
        return partial(_in_own_process, _cab_files)
    if head.startswith(b"Rar!\x1a\x07"):
        return partial(_in_own_process, _rar_files)
    # The first 32 KiB of an image are free, so a program or a document can also look like one.
    return (
        _image_members if head[32769:32774] == b"CD001" and not head.startswith((b"MZ", b"%PDF", b"\x7fELF")) else None
    )


def _image_members(source: Source, _password: str) -> Iterator[Member]:
    """An image can list other files under each of its naming schemes, and systems differ in which they show."""
    import pycdlib

    image, seen = pycdlib.PyCdlib(), set()
    with io.BytesIO(source.read_bytes()) if source.codec else source.open() as stream:
        image.open_fp(cast("BinaryIO", stream))
        end = stream.seek(0, io.SEEK_END)
        schemes = {"udf_path": image.has_udf(), "joliet_path": image.has_joliet(), "rr_path": image.has_rock_ridge()}
        for scheme in [*filter(schemes.get, schemes), "iso_path"]:
            for folder, _, names in image.walk(**{scheme: "/"}):
                for path in (f"{folder.rstrip('/')}/{name}" for name in sorted(names)):
                    record = image.get_record(**{scheme: path})
                    if (
                        record.inode
                        and (place := (record.inode.extent_location(), record.get_data_length())) not in seen
                    ):
                        seen.add(place)
                        opener: Callable[[], IO[bytes]] = partial(_opened, image, scheme, path)
                        yield Member(path[1:].removesuffix(";1"), place[1], opener)
        if end < image.pvd.space_size * image.pvd.logical_block_size():
            raise InputError("the disc image is cut off")


def _opened(image: Any, scheme: str, path: str) -> IO[bytes]:
    return io.BufferedReader(image.open_file_from_iso(**{scheme: path}).__enter__())


def _in_own_process(read: Callable[[bytes, str, int], _Files], source: Source, password: str) -> Iterator[Member]:
    """These libraries unpack in memory with no limit, one in native code, so they must not be able to end the scan."""
    import loky

    content = source.read_bytes(_HELD_BYTES)
    limit = min(limits.expansion(len(content)), _HELD_BYTES)
    pool = loky.ProcessPoolExecutor(1, initializer=_limit_memory, initargs=(4 * (limit + len(content)),))
    try:
        files = pool.submit(read, content, password, limit).result(_SECONDS)
    except (BrokenExecutor, MemoryError, TimeoutError) as error:
        raise InputError("unpacking it went past the limit of memory or time, or crashed") from error
    finally:
        pool.shutdown(kill_workers=True)
    for name, member in files:
        yield Member(name.replace("\\", "/"), len(member), partial(io.BytesIO, member))


def _limit_memory(more: int) -> None:
    if sys.platform == "linux":
        import resource

        import psutil

        resource.setrlimit(resource.RLIMIT_AS, (most := psutil.Process().memory_info().vms + more, most))


def _check_size(total: int, limit: int) -> None:
    if total > limit:
        raise InputError(f"it expands past the limit of {limits.size_text(limit)} for a file of its size")


def _cab_files(content: bytes, _password: str, limit: int) -> _Files:
    import cabarchive

    try:
        files = [(name, file.buf or b"") for name, file in cabarchive.CabArchive(content).items()]
    except cabarchive.NotSupportedError as error:
        raise InputError(f"it is a CAB archive of a sort that cannot be opened ({error})") from None
    _check_size(sum(len(member) for _, member in files), limit)
    return files


def _rar_files(content: bytes, password: str, limit: int) -> _Files:
    from unrar.cffi.rarfile import RarFile

    # The library reads only from a path.
    with tempfile.TemporaryDirectory(prefix="tocsin-") as folder:
        (path := Path(folder, "archive")).write_bytes(content)
        try:
            archive = RarFile(path, pwd=password)
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            _check_size(sum(entry.file_size for entry in entries), limit)
            return [(entry.filename, archive.read(entry)) for entry in entries]
        except InputError:
            raise
        except Exception as error:  # Its own errors cannot be sent to another process.
            raise InputError(f"it is damaged, or has another password than --password ({error})") from None
