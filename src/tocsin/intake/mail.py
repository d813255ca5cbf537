"""Mail messages and mailboxes, read as leniently as mail programs do."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, cast

from tocsin.findings import Coverage
from tocsin.intake import limits
from tocsin.intake.source import Source

if TYPE_CHECKING:
    from email.message import EmailMessage

_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(From |[\w-]+:)")
_FIELD = re.compile(
    rb"^(from|to|subject|date|received|message-id|mime-version|return-path|content-type):\s*\S", re.IGNORECASE
)
_NEXT_IN_MAILBOX = re.compile(rb"(?<=\n)(?=From [^\n]*\n[\w-]+:)")
_SOFT_LINE_BREAK = re.compile(rb"=[ \t]*(\r\n?|\n)")
_DAMAGE = re.compile(rb"[\x00-\x06]")
_ENCODING = "Content-Transfer-Encoding"


def is_mail(source: Source) -> bool:
    if not (start := _START.match(source.head)):
        return False
    header = takewhile(bool, source.head[start.start(1) :].splitlines())
    return len({field[1].lower() for line in header if (field := _FIELD.match(line))}) >= 2


def messages(source: Source, coverage: Coverage | None = None) -> Iterator[EmailMessage]:
    """The one message of a mail file, or each of a mailbox. One that cannot be read is counted in `coverage`."""
    import email
    import email.policy

    content = source.read_bytes(limits.MAIL_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    if coverage and _DAMAGE.search(content):
        coverage.fall_short("zeros or junk stand in place of some of its text")
    for number, text in enumerate(_NEXT_IN_MAILBOX.split(content) if content.startswith(b"From ") else [content], 1):
        try:
            message = email.message_from_bytes(text, policy=email.policy.default)
            for piece in message.walk():
                _drop_padding(piece)
                piece.get_filename()
        except Exception as error:  # The parser of headers raises whatever a broken one leads it to.
            if coverage:
                coverage.skip(1, f"message {number} has a broken header ({type(error).__name__})")
        else:
            yield message


def is_encrypted(piece: EmailMessage) -> bool:
    kind = piece.get_content_type()
    is_armoured = kind == "text/plain" and b"-----BEGIN PGP MESSAGE-----" in content_of(piece)
    return is_armoured or kind == "multipart/encrypted" or kind.endswith("pkcs7-mime")


def is_own_text(piece: EmailMessage) -> bool:
    """False for an attachment."""
    return piece.get_content_type() in ("text/plain", "text/html") and not piece.get_filename()


def content_of(piece: EmailMessage) -> bytes:
    return cast(bytes, piece.get_payload(decode=True) or b"")


def _drop_padding(piece: EmailMessage) -> None:
    """RFC 2045 allows padding around an encoding's name and after a soft line break. Python then decodes neither."""
    if not piece.is_multipart() and (name := re.search(r"[\w-]+", str(piece.get(_ENCODING, "")))):
        del piece[_ENCODING]
        if name[0].lower() == "quoted-printable":
            piece.set_payload(_SOFT_LINE_BREAK.sub(b"=\n", content_of(piece)))
        piece[_ENCODING] = name[0]
