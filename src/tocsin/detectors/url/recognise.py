"""Telling lists of links and saved pages from other content."""

import re

from tocsin.detectors.base import Part
from tocsin.intake.source import HEAD_BYTES, Source
from tocsin.links.tables import SURE_LINK, is_link, link_column
from tocsin.links.text import may_hold_links
from tocsin.options import ScanOptions

_FIRST_TAG = r"<(!doctype html|html|head|body|form|div|meta|a\s|p>|table|script|title>|style[\s>]|iframe|center>)"
_PAGE = re.compile(rf"\s*(<\?xml[^>]*>\s*)?(?><!--.*?-->\s*)*{_FIRST_TAG}", re.IGNORECASE | re.DOTALL)
_PAGE_NAME = re.compile(r"\.[sx]?html?(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
_PAGE_RECORD = re.compile(r'\s*\{[^\n]{0,2000}"html"\s*:\s*"')
_SAMPLE_LINES = 200


def recognise(source: Source, forced: bool) -> str | None:
    if not (text := source.head_text):
        return None
    # A browser goes by the name, whatever the file starts with.
    named_page = "<" in text and _PAGE_NAME.search(source.name)
    if named_page or _PAGE.match(text) or (forced and re.match(r"\s*<\w+[\s>]", text)):
        return "page"
    if _PAGE_RECORD.match(text):
        return "pages"
    lines = [
        line for line in map(str.strip, text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]) if line and line[0] != "#"
    ]
    if lines and lines[0][0] in "{[" and not forced:
        return None
    if link_column(source):
        return "table"
    return "list" if forced or _is_list(lines) else None


def also_read(source: Source, owner: Part | None, options: ScanOptions) -> str | None:
    """Any text of no known format can hold links, and a long one anywhere."""
    is_long = len(source.head) == HEAD_BYTES
    return "text" if not owner and source.head_text and (is_long or may_hold_links(source.head_text)) else None


def _is_list(lines: list[str]) -> bool:
    """Most lines are links, a heading aside. Bare names need a real ending, since a list of files looks the same."""
    from_second = lines[1:] if len(lines) == 2 else lines
    if sum(map(is_link, from_second)) * 2 <= len(from_second) and not any(map(SURE_LINK.fullmatch, lines[:1])):
        return False
    from tocsin.links.link import parse_or_none

    sure = bool(SURE_LINK.fullmatch(lines[0])) and " " not in lines[0]
    return sure or sum(is_link(line) and parse_or_none(line) is not None for line in from_second) * 2 > len(from_second)


def group(source: Source, format: str) -> str | None:
    return None
