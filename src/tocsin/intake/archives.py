"""Containers, told by content: zip, 7z, tar and workbooks."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import IO, cast

from tocsin.errors import InputError
from tocsin.intake import limits
from tocsin.intake.source import Source

# Zip files with one of these are documents or applications, of which the parts mean nothing alone.
_PACKAGE_MARKERS = {"[Content_Types].xml", "mimetype", "META-INF/MANIFEST.MF", "AndroidManifest.xml"}
_ACTIVE_WORKBOOK_PARTS = re.compile(r"xl/(vbaProject|macrosheets/|embeddings/|activeX/|externalLinks/)", re.I)
_ROW, _CELL = re.compile(rb"<(?:\w+:)?row\b"), re.compile(rb"<(?:\w+:)?c\b")
_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,12})0*(\d{1,12})""")


@dataclass(frozen=True)
class Member:
    """`open` is valid only until the next member is asked for. `size` is what the container claims."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]


Unpacker = Callable[[Source, str], Iterator[Member]]


def unpacker_of(source: Source) -> Unpacker | None:
    """What lists the members of `source`, given a password; None if it is no container."""
    if source.head.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")):
        names = zip_names(source)
        if "xl/workbook.xml" in names and not any(map(_ACTIVE_WORKBOOK_PARTS.match, names)):
            return sheets
        return None if names & _PACKAGE_MARKERS else _zip_members
    if source.head.startswith(b"7z\xbc\xaf\x27\x1c"):
        return _seven_zip_members
    if source.head[257:262] == b"ustar":
        return _tar_members
    return None


def zip_names(source: Source) -> set[str]:
    import zipfile

    try:
        with _seekable(source) as stream, zipfile.ZipFile(stream) as archive:
            return set(archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError("the zip archive is cut off or damaged") from error


def _seekable(source: Source) -> IO[bytes]:
    return io.BytesIO(source.read_bytes()) if source.codec else source.open()


def _zip_members(source: Source, password: str) -> Iterator[Member]:
    import pyzipper

    def open_member(entry: pyzipper.ZipInfo) -> IO[bytes]:
        try:
            return cast(IO[bytes], archive.open(entry, pwd=password.encode()))
        except RuntimeError as error:
            if "password" not in str(error):
                raise
            raise InputError("it is encrypted with another password; pass --password") from error

    with _seekable(source) as stream, pyzipper.AESZipFile(stream) as archive:
        for entry in archive.infolist():
            if not entry.is_dir() or entry.file_size:
                yield Member(entry.filename, entry.file_size, partial(open_member, entry))


def _seven_zip_members(source: Source, password: str) -> Iterator[Member]:
    from tocsin.intake.seven_zip import members

    with _seekable(source) as stream:
        yield from (Member(*each) for each in members(stream, password, limits.expansion(source.size)))


def _tar_members(source: Source, _password: str) -> Iterator[Member]:
    import tarfile

    with source.open() as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for entry in archive:
            if entry.isfile():
                yield Member(entry.name, entry.size, cast(Callable[[], IO[bytes]], partial(archive.extractfile, entry)))
        # tarfile takes a cut between members for the end; a whole archive has a second block of zeros.
        if cast(IO[bytes], archive.fileobj).read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise InputError("the tar archive is cut off or damaged")


def _check_extent(part: bytes) -> None:
    """calamine makes room for the whole rectangle around a sheet's cells, and aborts the process if it cannot."""
    rows = _ROW.split(part)[1:]
    if not rows:
        return
    places = _PLACE.findall(part)
    letters = max((letters.upper() for letters, _ in places), key=lambda letters: (len(letters), letters), default=b"")
    counts = [len(_CELL.findall(row)) for row in rows]
    # A cell or row that does not give its place follows the one before it.
    unplaced = max(counts) if sum(counts) > sum(bool(letters) for letters, _ in places) else 0
    width = reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0) + unplaced
    height = max((int(row) for _, row in places), default=0) + len(rows)
    if width * height > max(limits.SHEET_CELLS, 8 * sum(counts)):
        raise InputError(f"a sheet's few cells are spread over more than {limits.SHEET_CELLS:,}; delete the stray ones")


def sheets(source: Source, _password: str) -> Iterator[Member]:
    """Each sheet that has cells, as CSV."""
    import zipfile

    import fastexcel

    content = source.read_bytes()
    limit = limits.expansion(len(content))
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        if sum(entry.file_size for entry in package.infolist()) > limit:
            raise InputError(f"it expands past the limit of {limits.size_text(limit)} for a file of its size")
        for entry in package.infolist():
            _check_extent(package.read(entry))
    workbook = fastexcel.read_excel(content)
    for name in workbook.sheet_names:
        cells = workbook.load_sheet(name, header_row=None, dtypes="string").to_polars()
        if not cells.is_empty():
            text = cells.write_csv(include_header=False).encode()
            yield Member(name, len(text), partial(io.BytesIO, text))
