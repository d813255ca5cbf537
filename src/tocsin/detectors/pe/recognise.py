"""Which files are Windows programs, or a program's listing or picture."""

import re

from tocsin.intake.source import Source

_HEX_DUMP = re.compile(rb"(?:[0-9A-F]{8}(?: [0-9A-F?]{2}){16} ?\r?\n){2}")
_DISASSEMBLY = re.compile(rb"(?:[\w.$]+:[0-9A-F]{8}\b.*\n){5}")


def recognise(source: Source, forced: bool) -> str | None:
    head = source.head
    # Text can start with these letters too, but has no zero bytes.
    if head.startswith(b"MZ") and b"\0" in head[:1024]:
        return "program"
    if _HEX_DUMP.match(head):
        return "hex dump"
    if _DISASSEMBLY.match(head):
        return "disassembly"
    if not forced:
        return None
    if head.startswith((b"\x89PNG", b"\xff\xd8\xff", b"BM")):
        return "picture"
    return "rows" if source.head_text.lstrip().startswith("{") else "program" if source.named else None


def group(source: Source, format: str) -> str | None:
    """A sample of BIG 2015 is a hex dump and a disassembly with one name."""
    return re.sub(r"\.(bytes|asm)(\.\w+)?$", "", source.name) if format in ("hex dump", "disassembly") else None
