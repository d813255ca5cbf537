"""A message as its header fields and a flat list of pieces, whatever form it came in."""

import base64
import re
from dataclasses import dataclass, field
from email.errors import HeaderParseError
from email.header import decode_header
from typing import NamedTuple

from tocsin.intake.source import Source

_LONGEST_FIELD = 4096
_TEXTS = ("text/plain", "text/html")
# Reports and invitations are text that a mail program shows, whether or not they have a file name.
_SHOWN_AS_TEXT = re.compile(r"text/(calendar|rfc822-headers)|application/ics|message/.*(status|report|notification)")
_SIGNATURE = re.compile(r"application/(x-)?(pkcs7|pgp)-signature")


class Piece(NamedTuple):
    content_type: str
    content: bytes
    name: str | None = None
    charset: str | None = None
    soft_break: str | None = None
    """In `format=flowed`, what joins a line that ends in a space to the next."""

    @property
    def is_own_text(self) -> bool:
        return (self.content_type in _TEXTS and not self.name) or bool(_SHOWN_AS_TEXT.fullmatch(self.content_type))

    @property
    def is_signature(self) -> bool:
        """A sender chooses the type, so one that a program would be saved as is no signature."""
        is_named_so = (self.name or ".asc").lower().endswith((".p7s", ".asc", ".sig"))
        return is_named_so and bool(_SIGNATURE.fullmatch(self.content_type))

    @property
    def text(self) -> str:
        return decoded(self.content, self.charset)


@dataclass
class Message:
    """`fields` have lower-case names and raw values, from the top down. `faults` say what could not be read."""

    source: Source
    fields: list[tuple[str, str]]
    pieces: list[Piece]
    faults: list[str] = field(default_factory=list)
    is_encrypted: bool = False

    def raw(self, name: str) -> str:
        return next((value[:_LONGEST_FIELD] for each, value in self.fields if each == name), "")

    def header(self, name: str) -> str:
        """As a mail program shows it."""
        return shown(self.raw(name))

    @property
    def attachments(self) -> list[Piece]:
        return [piece for piece in self.pieces if not piece.is_own_text and not piece.is_signature]


def decoded(content: bytes, charset: str | None) -> str:
    try:
        return content.decode(charset or "utf-8", errors="replace").encode(errors="replace").decode()
    except LookupError, ValueError:  # The sender names a character set that does not exist.
        return content.decode(errors="replace")


def shown(value: str) -> str:
    """Without encoded words (RFC 2047) and folding."""
    return " ".join(_ENCODED_WORDS.sub(_decoded_words, value).split())


def _decoded_words(words: re.Match[str]) -> str:
    try:
        runs = decode_header(words[0])
    except HeaderParseError:
        return words[0]
    return "".join(run if isinstance(run, str) else decoded(run, charset) for run, charset in runs)


def as_mime(fields: list[tuple[str, str]], pieces: list[Piece]) -> bytes:
    """For a message inside an Outlook file, which has no bytes of its own."""
    kept = [f"{name}: {' '.join(value.split())}" for name, value in fields if not name.startswith("content-")]
    lines = [*kept, "MIME-Version: 1.0", 'Content-Type: multipart/mixed; boundary="=-"', ""]
    for piece in pieces:
        name = f'; name="=?utf-8?b?{base64.b64encode(piece.name.encode()).decode()}?="' if piece.name else ""
        lines += ["--=-", f"Content-Type: {piece.content_type}; charset={piece.charset or 'utf-8'}{name}"]
        lines += ["Content-Transfer-Encoding: base64", "", base64.encodebytes(piece.content).decode()]
    return "\n".join([*lines, "--=---", ""]).encode(errors="replace")


_WORD = r"=\?[\w*-]{1,40}\?[bqBQ]\?[ ->@-~]*\?="
_ENCODED_WORDS = re.compile(rf"{_WORD}(?:\s*{_WORD})*")
