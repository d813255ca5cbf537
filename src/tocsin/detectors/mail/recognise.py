"""Telling mail from other content."""

import re
from itertools import takewhile

from tocsin.intake.source import Source

TNEF = b"\x78\x9f\x3e\x22"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
# A mailbox starts with a separator, and Apple's .emlx with the message's length.
_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:(From )|(\d+) *\r?\n[\w-]+:|[\w-]+:)")
_FIELD = re.compile(
    rb"(from|to|subject|date|received|message-id|mime-version|return-path|content-type):\s*\S", re.IGNORECASE
)


def recognise(source: Source, forced: bool) -> str | None:
    if source.head.startswith(TNEF):
        return "tnef"
    if source.head.startswith(_COMPOUND_FILE):
        from tocsin.detectors.mail.reading.outlook import is_msg

        return "msg" if is_msg(source) else None
    # PowerShell and Notepad save a message as UTF-16.
    head = source.head_text.encode() if is_wide(source) else source.head
    if not (start := _START.match(head)):
        return None
    header = takewhile(bool, head.removeprefix(b"\xef\xbb\xbf").lstrip().splitlines())
    fields = {field[1].lower() for line in header if (field := _FIELD.match(line))}
    if len(fields) < 2 and not (fields and (forced or start[1])):
        return None
    return "mailbox" if start[1] else "emlx" if start[2] else "message"


def is_wide(source: Source) -> bool:
    return source.head.startswith((b"\xff\xfe", b"\xfe\xff"))


def group(source: Source, format: str) -> str | None:
    return None
