"""Outlook's .msg files (MS-OXMSG) and winmail.dat (MS-OXTNEF)."""

import email.parser
import io
import logging
import re
import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import olefile

from tocsin.detectors.mail.reading.message import Message, Piece, as_mime
from tocsin.errors import InputError
from tocsin.intake import limits
from tocsin.intake.source import Source

# Property numbers, from MS-OXPROPS.
_SUBJECT, _HEADERS, _MESSAGE_ID, _SENDER_NAME, _BODY, _RTF, _HTML = "0037 007D 1035 0C1A 1000 1009 1013".split()  # noqa: SIM905
_SENDER_ADDRESSES, _RECIPIENT_ADDRESSES, _FILE_NAMES = ("5D01", "0C1F"), ("39FE", "3003"), ("3707", "3704", "3001")
_CONTENT, _SUBMIT_TIME, _DELIVERY_TIME, _CODE_PAGE = "3701", 0x0039, 0x0E06, 0x3FDE
_ANY_FILE = "application/octet-stream"
_RTF_CONTROL = re.compile(rb"\\htmlrtf(?!0).*?\\htmlrtf0 ?|\\'([0-9a-f]{2})|\\\*|\\[a-z]+-?\d* ?|[{}\r\n]", re.DOTALL)

# It warns of every attribute that it does not know, and those reach the terminal unless they have a handler.
logging.getLogger("tnefparse").addHandler(logging.NullHandler())


def is_msg(source: Source) -> bool:
    try:
        with source.open() if source.path else io.BytesIO(source.read_bytes(limits.MAIL_BYTES)) as stream:
            return bool(olefile.OleFileIO(stream).exists("__properties_version1.0"))
    except Exception:  # olefile raises whatever the damage leads it to.
        return False


def read_msg(source: Source) -> Message:
    content = source.read_bytes(limits.MAIL_BYTES)
    try:
        with olefile.OleFileIO(io.BytesIO(content), raise_defects=olefile.DEFECT_INCORRECT) as file:
            return Message(source, *_Storage(file, file.root, "").message())
    except Exception as error:  # As above.
        raise InputError(f"the Outlook message is cut off or damaged ({error})") from error


class _Storage:
    """A message, a recipient or an attachment: a folder with a stream for each property."""

    def __init__(self, file: olefile.OleFileIO, entry: olefile.olefile.OleDirectoryEntry, path: str) -> None:
        self._file, self._entries, self._path = file, {kid.name.upper(): kid for kid in entry.kids}, path

    def _read(self, name: str) -> bytes:
        return bytes(self._file.openstream(self._path + name).read()) if name.upper() in self._entries else b""

    def _inside(self, prefix: str) -> Iterator[_Storage]:
        for name, entry in sorted(self._entries.items()):
            if name.startswith(prefix.upper()) and entry.entry_type == olefile.STGTY_STORAGE:
                yield _Storage(self._file, entry, f"{self._path}{name}/")

    def binary(self, number: str) -> bytes:
        return self._read(f"__substg1.0_{number}0102")

    def text(self, *numbers: str) -> str:
        """The first of these properties that it has, in Unicode or in the Windows code page."""
        for number in numbers:
            for ending, encoding in (("001F", "utf-16-le"), ("001E", "cp1252")):
                if value := self._read(f"__substg1.0_{number}{ending}"):
                    return value.decode(encoding, errors="replace").rstrip("\0")
        return ""

    def _numbers(self) -> dict[int, int]:
        """Properties of a fixed length follow a header, which is 8 bytes shorter in an attached message."""
        table = self._read("__properties_version1.0")[24 if self._path else 32 :]
        return {number: value for _, number, _, value in struct.iter_unpack("<HHIQ", table[: len(table) // 16 * 16])}

    def message(self) -> tuple[list[tuple[str, str]], list[Piece]]:
        numbers = self._numbers()
        code_page = numbers.get(_CODE_PAGE, 0) & 0xFFFF
        pieces = [Piece("text/plain", self.text(_BODY).encode())]
        if html := self.binary(_HTML):
            pieces.append(Piece("text/html", html, charset=f"cp{code_page}"))
        elif html := self.text(_HTML).encode():
            pieces.append(Piece("text/html", html))
        elif packed := self.binary(_RTF):
            from compressed_rtf import decompress

            pieces.append(_from_rtf(decompress(packed)))
        for attachment in self._inside("__attach"):
            inner = next(attachment._inside(f"__substg1.0_{_CONTENT}000D"), None)
            is_message = inner is not None and "__PROPERTIES_VERSION1.0" in inner._entries
            content = as_mime(*inner.message()) if inner and is_message else attachment.binary(_CONTENT)
            pieces.append(Piece(_ANY_FILE, content, attachment.text(*_FILE_NAMES) or "attachment"))
        return self._fields(numbers), pieces

    def _fields(self, numbers: dict[int, int]) -> list[tuple[str, str]]:
        """The fields that it came with. A draft or an internal message has none, so Outlook's own facts follow."""
        received = email.parser.HeaderParser().parsestr(self.text(_HEADERS).split("Version 2.0\r\n", 1)[-1])
        ticks = numbers.get(_DELIVERY_TIME) or numbers.get(_SUBMIT_TIME)
        moment = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10) if ticks else None
        sender = self.text(_SENDER_NAME).replace('"', ""), self.text(*_SENDER_ADDRESSES)
        own = {
            "from": '"{}" <{}>'.format(*sender) if any(sender) else "",
            "to": ", ".join(each.text(*_RECIPIENT_ADDRESSES) for each in self._inside("__recip")),
            "subject": self.text(_SUBJECT),
            "message-id": self.text(_MESSAGE_ID),
            "date": format_datetime(moment) if moment else "",
        }
        fields = [(name.lower(), value) for name, value in received.raw_items()]
        return fields + [(name, value) for name, value in own.items() if value and name not in received]


def tnef_pieces(content: bytes) -> list[Piece]:
    from tnefparse import TNEF

    try:
        tnef = TNEF(content)
        bodies = (("text/plain", tnef.body), ("text/html", tnef.htmlbody))
        pieces = [Piece(kind, body if isinstance(body, bytes) else body.encode()) for kind, body in bodies if body]
        pieces += [_from_rtf(rtf)] if (rtf := tnef.rtfbody) else []
        pieces += [
            Piece(_ANY_FILE, bytes(each.data), each.long_filename() or "attachment") for each in tnef.attachments
        ]
    except Exception as error:  # tnefparse raises whatever the damage leads it to.
        raise InputError(f"its winmail.dat is cut off or damaged ({type(error).__name__})") from error
    if not all(each.good_checksum for each in tnef.objects):
        raise InputError("its winmail.dat is cut off or damaged")
    return pieces


def _from_rtf(rtf: bytes) -> Piece:
    """Without its control words, what is left is the text, or the HTML that it wraps (MS-OXRTFEX)."""
    if b"\\objdata" in rtf:
        return Piece("application/rtf", rtf, "body.rtf")
    rtf = rtf.replace(b"\\par ", b" ").replace(b"\\par\r", b" ")
    text = _RTF_CONTROL.sub(lambda found: bytes.fromhex(found[1].decode()) if found[1] else b"", rtf)
    return Piece("text/html" if b"\\fromhtml" in rtf[:1024] else "text/plain", text, charset="cp1252")
