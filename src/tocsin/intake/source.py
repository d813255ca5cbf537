"""One input, wherever it came from, as bytes or as text."""

import hashlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast

from tocsin.errors import InputError, require_extra
from tocsin.intake import limits
from tocsin.intake.compression import Decompressed, codec_of

HEAD_BYTES = 1 << 17
_USUAL_COMPRESSION = 8
_HEADS = ("_stored_head", "head", "head_text")

# What Windows, Excel and PowerShell write. With more code pages to choose from, Western text is mistaken for them.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "gb18030", "cp949"),
)
# Hostile text has these in it, and is text all the same.
_TERMINAL_CONTROLS = bytes.maketrans(b"\a\b\x1b", b"   ")
_LINE_END = re.compile(r"\r\n?")
# A power cut leaves zeros where a log's last blocks were. UTF-32 has shorter runs of its own.
_ZERO_BYTES = re.compile(rb"(?:\0\0\0\0){2,}")
_ZEROS = re.compile("\0{4,}")
_DAMAGE = re.compile(rb"[\x01-\x06\x0e-\x1a\x1c-\x1f]|\0{8}")
_ENOUGH_TO_DECODE = 256
# A table takes room for every line, however short, so a flood of blank ones is dropped and a block has a limit.
_FLOOD = "\n" * 1000
_LINES_PER_BLOCK = 200_000


@dataclass
class Source:
    """A file, an archive member, an upload or standard input.

    `name` is how reports refer to it. `location` is a path, an fsspec URL or the content itself. `named` is false for
    what was merely met in a folder or archive. Compression is undone on reading; a stream that turns out to be cut
    off ends early and sets `damage`. A run of zeros in text is read as a line end, and sets `has_holes`.
    """

    name: str
    location: Path | str | bytes
    named: bool = True
    damage: str | None = None
    workbook: bool = False
    temporary: bool = False
    listed_size: int | None = None
    has_holes: bool = False
    parent: Source | None = None
    """The archive, message or document that it was found in."""
    is_enclosed: bool = False
    """It came in a message, however deep."""
    is_unpacked: bool = False
    """Its members are sources too, as a workbook's sheets are."""

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    def part(self, name: str, location: Path | bytes, *, is_enclosed: bool = False) -> Source:
        """Something inside it. Its `parent` has no content, so that a worker is not sent the whole for each part."""
        whole = Source(self.name, b"", self.named, parent=self.parent)
        name = f"{self.name}!{name}".encode(errors="backslashreplace").decode()
        is_enclosed |= self.is_enclosed
        return Source(name, location, named=False, temporary=True, parent=whole, is_enclosed=is_enclosed)

    @property
    def folder(self) -> str:
        """The folder or archive that holds it."""
        return self.name[: max(map(self.name.rfind, "/\\!")) + 1]

    @property
    def path(self) -> Path | None:
        """The local file that holds exactly the content, for readers that map or seek."""
        return self.location if isinstance(self.location, Path) and not self.codec else None

    @cached_property
    def size(self) -> int:
        """Bytes as stored, before any decompression."""
        if self.listed_size is not None:
            return self.listed_size
        with self.open_stored() as stream:
            return stream.seek(0, io.SEEK_END)

    @property
    def unpacked_size(self) -> int:
        """A guess, for sharing out work."""
        return self.size * (_USUAL_COMPRESSION if self.codec else 1)

    def version(self) -> str:
        """Changes when the content does."""
        if isinstance(self.location, str):
            filesystem, path = in_store(self.location)
            return str(filesystem.ukey(path))
        if isinstance(self.location, Path) and not self.temporary:
            status = self.location.stat()
            return f"{status.st_size} {status.st_mtime_ns}"
        with self.open_stored() as stream:
            return hashlib.file_digest(cast(io.BytesIO, stream), "sha256").hexdigest()

    def portable(self) -> Source:
        """For another machine, which shares the user's files but not our temporary ones."""
        return (
            replace(self, location=self.location.read_bytes())
            if self.temporary and isinstance(self.location, Path)
            else self
        )

    @cached_property
    def codec(self) -> str | None:
        return codec_of(self._stored_head)

    @cached_property
    def _stored_head(self) -> bytes:
        if isinstance(self.location, str):
            # One request, where opening the object would fetch tens of megabytes ahead.
            filesystem, path = in_store(self.location)
            return bytes(filesystem.cat_file(path, start=0, end=min(self.size, HEAD_BYTES))) if self.size else b""
        with self.open_stored() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def head(self) -> bytes:
        """The first 128 KiB of the content."""
        if self.codec is None:
            return self._stored_head
        with self.open(ahead=HEAD_BYTES) as stream:
            return stream.read(HEAD_BYTES)

    @property
    def head_is_whole(self) -> bool:
        return len(self.head) < HEAD_BYTES

    @cached_property
    def encoding(self) -> str | None:
        """None for content that is not text."""
        import chardet

        # Damage further on must not make all of a text count as binary.
        intact = _DAMAGE.search(self.head)
        sample = self.head[: intact.start()] if intact and intact.start() >= _ENOUGH_TO_DECODE else self.head
        sample = _ZERO_BYTES.sub(b"", sample).translate(_TERMINAL_CONTROLS)
        found = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
        return "utf-8" if found == "ascii" else found

    @property
    def encoding_is_a_guess(self) -> bool:
        """Bytes alone cannot prove which Windows code page they are in."""
        return not (self.encoding or "utf").lower().startswith("utf")

    @cached_property
    def head_text(self) -> str:
        """The whole lines in `head`, ended by line feeds; empty for content that is not text."""
        if self.encoding is None:
            return ""
        # A short capture can pass for UTF-16. Zeros count as holes only once a reader takes the content for text.
        text = _LINE_END.sub("\n", _tidied(self.head.decode(self.encoding, errors="replace"))[0])
        return text if self.head_is_whole else text[: text.rfind("\n") + 1] or text

    def open_stored(self, ahead: int | None = None) -> IO[bytes]:
        """`ahead` is how much to fetch from a store at a time."""
        if isinstance(self.location, bytes):
            return io.BytesIO(self.location)
        if isinstance(self.location, Path):
            return self.location.open("rb")
        filesystem, path = in_store(self.location)
        return cast(IO[bytes], filesystem.open(path, "rb", block_size=ahead))

    def open(self, ahead: int | None = None) -> IO[bytes]:
        if self.codec is None:
            return self.open_stored(ahead)
        return io.BufferedReader(
            Decompressed(self.open_stored(ahead), self.codec, limits.expansion(self.size), self._note_damage), 1 << 16
        )

    def open_text(self) -> IO[str]:
        """The content as text, with every kind of line end turned into a line feed."""
        if self.encoding is None:
            raise InputError("it is not text")
        if b"\0\0" in self.head:
            self._noting_holes(self.head.decode(self.encoding, errors="replace"))
        stream = io.BytesIO(self.head) if self.head_is_whole else self.open()
        return io.TextIOWrapper(stream, self.encoding, errors="replace")

    def read_bytes(self, limit: int = limits.WHOLE_FILE_BYTES) -> bytes:
        """The whole content, for formats that are of no use in part."""
        too_large = InputError(f"it is larger than the limit of {limits.size_text(limit)} for its format")
        if self.size > limit:
            raise too_large
        with self.open() as stream:
            content = stream.read(min(limit, limits.expansion(self.size)) + 1 if self.codec else -1)
        if len(content) > limit:
            raise too_large
        if self.damage:
            raise InputError(self.damage)
        return content

    def read_text(self, limit: int = limits.WHOLE_FILE_BYTES) -> str:
        if self.encoding is None:
            raise InputError("it is not text")
        return self._noting_holes(self.read_bytes(limit).decode(self.encoding, errors="replace"))

    def text_blocks(self, size: int = 8 * limits.MIB) -> Iterator[str]:
        """Runs of whole lines, each of about `size` characters."""
        with self.open_text() as stream:
            while block := stream.read(size):
                block = self._noting_holes(block + stream.readline(limits.LINE_BYTES))
                if len(block) - block.rfind("\n") > limits.LINE_BYTES:
                    raise InputError(f"a line is longer than the limit of {limits.size_text(limits.LINE_BYTES)}")
                yield from _in_few_lines(block)

    def lines(self) -> Iterator[str]:
        """Every line, blank ones too, without its end."""
        for block in self.text_blocks(limits.MIB):
            yield from block.removesuffix("\n").split("\n")

    def _noting_holes(self, text: str) -> str:
        text, has_holes = _tidied(text)
        self.has_holes |= has_holes
        return text

    def _note_damage(self, damage: str) -> None:
        self.damage = damage

    def __getstate__(self) -> dict[str, object]:
        # A worker reads the head again more cheaply than it can be sent.
        return {name: value for name, value in vars(self).items() if name not in _HEADS}

    def forget_head(self) -> None:
        """Free what recognising or reading it cached, since a scan keeps every source to its end."""
        for cached in _HEADS:
            vars(self).pop(cached, None)


@dataclass(frozen=True)
class Unread:
    """Something that was met and could not be opened."""

    name: str
    cause: str


def _in_few_lines(block: str) -> Iterator[str]:
    if block.count("\n") > _LINES_PER_BLOCK and 0 < (middle := block.find("\n", len(block) // 2) + 1) < len(block):
        yield from _in_few_lines(block[:middle])
        yield from _in_few_lines(block[middle:])
    else:
        yield block


def in_store(url: str) -> tuple[Any, str]:
    """The fsspec file system that holds `url`, and the path in it."""
    require_extra("cluster", "s3fs" if url.startswith("s3") else "fsspec", "An object store")
    import fsspec

    return cast(tuple[Any, str], fsspec.url_to_fs(url))


def cause_of(error: Exception) -> str:
    """An error as a phrase to put after an input's name."""
    if isinstance(error, FileNotFoundError) and error.strerror:
        return "no such file or directory"  # Windows has several wordings, in the user's language.
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    return str(error) or type(error).__name__


def _tidied(text: str) -> tuple[str, bool]:
    """Without runs of zeros and floods of blank lines; and whether it had such zeros."""
    text, holes = _ZEROS.subn("\n", text) if "\0" in text else (text, 0)
    return re.sub(f"{_FLOOD}+", "\n", text) if _FLOOD in text else text, bool(holes)
