"""Internet messages (RFC 5322 and MIME), read as leniently as mail programs do."""

import email.message
import email.parser
import re
from collections.abc import Iterator
from typing import cast

from tocsin.detectors.mail.reading.message import Message, Piece, shown
from tocsin.detectors.mail.recognise import TNEF
from tocsin.errors import InputError
from tocsin.intake.source import Source

_MOST_PIECES = 1000
_ENCODING = "Content-Transfer-Encoding"
_SOFT_LINE_BREAK = re.compile(rb"=[ \t]*(?:\r\n?|\n)")
_JUNK = bytes(range(7))


class _Entity(email.message.Message):
    """Keeps an attached message whole, so that its transfer encoding is undone before it is parsed."""

    def get_content_maintype(self) -> str:
        return "attached" if (kind := super().get_content_maintype()) == "message" else kind

    def get_content_type(self) -> str:
        # The parser takes this type apart before it asks for the main type.
        return super().get_content_type().replace("message/delivery-status", "message/x-delivery-status")


def read_message(source: Source, content: bytes) -> Message:
    content = content.removeprefix(b"\xef\xbb\xbf").lstrip()
    try:
        whole = email.parser.BytesParser(_Entity).parsebytes(content)
        entities = list(whole.walk())
    except RecursionError:
        raise InputError("its parts nest too deep") from None
    message = Message(source, [(name.lower(), _unescaped(value)) for name, value in whole.raw_items()], [])
    if len(entities) > _MOST_PIECES:
        message.faults.append(f"it has more parts than the limit of {_MOST_PIECES:,}")
    for entity in entities[:_MOST_PIECES]:
        kind = entity.get_content_type()
        message.is_encrypted |= kind == "multipart/encrypted" or kind.endswith("pkcs7-mime")
        if any(type(defect).__name__.startswith("CloseBoundary") for defect in entity.defects):
            message.faults.append("it is cut off or its parts are damaged")
        if not entity.is_multipart():
            message.pieces += _pieces(entity, message)
    message.is_encrypted |= any(b"-----BEGIN PGP MESSAGE-----" in piece.content[:4096] for piece in message.pieces)
    if any(byte in content for byte in _JUNK) and b"binary" not in content.lower():
        message.faults.append("zeros or junk stand in place of some of its text")
    return message


def _pieces(entity: email.message.Message, message: Message) -> Iterator[Piece]:
    content, kind = _content(entity), entity.get_content_type()
    if content.startswith(TNEF):
        from tocsin.detectors.mail.reading.outlook import tnef_pieces

        try:
            yield from tnef_pieces(content)
        except InputError as error:
            message.faults.append(str(error))
        return
    if kind.startswith("multipart/"):
        # Its boundary is missing, so mail programs show it as it stands.
        message.faults.append("its parts are damaged")
        kind = "text/html" if b"</" in content else "text/plain"
    name = shown(_unescaped(_raw_name(entity))) or None
    is_flowed, drops_space = (str(entity.get_param(key, "")).lower() for key in ("format", "delsp"))
    soft_break = None if is_flowed != "flowed" else "" if drops_space == "yes" else " "
    yield Piece(kind, content, name, entity.get_content_charset(), soft_break)


def _raw_name(entity: email.message.Message) -> str:
    try:
        return entity.get_filename() or ""
    except ValueError, TypeError:  # Its character set is nonsense.
        return "unnamed"


def _content(entity: email.message.Message) -> bytes:
    """RFC 2045 allows padding around an encoding's name and after a soft line break. Python then decodes neither."""
    if name := re.search(r"[\w-]+", str(entity.get(_ENCODING, ""))):
        del entity[_ENCODING]
        if name[0].lower() == "quoted-printable":
            entity.set_payload(_SOFT_LINE_BREAK.sub(b"=\n", cast(bytes, entity.get_payload(decode=True))))
        entity[_ENCODING] = name[0]
    return cast(bytes, entity.get_payload(decode=True) or b"")


def _unescaped(value: str) -> str:
    """The parser keeps bytes outside ASCII as lone surrogates."""
    return value if value.isascii() else value.encode(errors="surrogateescape").decode(errors="replace")
