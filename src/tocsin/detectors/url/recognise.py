"""Telling lists of links, mail and saved pages from other content."""

import re

from tocsin.detectors.url.text import may_hold_links
from tocsin.intake.layout import Layout, find_layout, key
from tocsin.intake.mail import is_mail
from tocsin.intake.source import HEAD_BYTES, Source

_COLUMNS = ("url", "urls", "link", "links", "uri", "phishurl", "fullurl", "requesturl", "targeturl", "href", "website")
_DOMAIN_COLUMNS = ("domain", "domains", "site", "indicator", "ioc")
_WITH_SCHEME = r"(h[tx*_]{2}ps?|ftp|meows?)\[?:\]?(//|\[//\]|//\]).+"
_BARE = r"([\w-]+(\.|\[\.\]|\(\.\)|\[dot\]))+([^\W\d_]{2,}|xn--[\w-]+)\.?(:\d+)?([/?#]\S*)?"
_SURE_LINK = re.compile(rf"[<\"']?{_WITH_SCHEME}", re.IGNORECASE)
_LINK = re.compile(rf"[<\"']?({_WITH_SCHEME}|{_BARE})[>\"']?", re.IGNORECASE)
_FIRST_TAG = r"<(!doctype html|html|head|body|form|div|meta|a\s|p>|table|script|title>|style[\s>]|iframe|center>)"
_PAGE = re.compile(rf"\s*(<\?xml[^>]*>\s*)?(?><!--.*?-->\s*)*{_FIRST_TAG}", re.IGNORECASE | re.DOTALL)
_PAGE_NAME = re.compile(r"\.[sx]?html?(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
_PAGE_RECORD = re.compile(r'\s*\{[^\n]{0,2000}"html"\s*:\s*"')
_SAMPLE_LINES = 200


def recognise(source: Source, forced: bool) -> str | None:
    if not (text := source.head_text):
        return None
    if is_mail(source):
        return "mail"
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


def left_over(source: Source) -> str | None:
    """Any text can hold links, and a long one anywhere."""
    is_long = len(source.head) == HEAD_BYTES
    return "text" if source.head_text and (is_long or may_hold_links(source.head_text)) else None


def _is_list(lines: list[str]) -> bool:
    """Most lines are links, a heading aside. Bare names need a real ending, since a list of files looks the same."""
    from_second = lines[1:] if len(lines) == 2 else lines
    if sum(map(is_link, from_second)) * 2 <= len(from_second) and not any(map(_SURE_LINK.fullmatch, lines[:1])):
        return False
    from tocsin.detectors.url.link import parse_or_none

    sure = bool(_SURE_LINK.fullmatch(lines[0])) and " " not in lines[0]
    return sure or sum(is_link(line) and parse_or_none(line) is not None for line in from_second) * 2 > len(from_second)


def group(source: Source, format: str) -> str | None:
    return None


def is_link(text: str) -> bool:
    """A quick look; only parsing can tell for sure."""
    return len(text) < 8192 and bool(_LINK.fullmatch(text))


def link_column(source: Source) -> tuple[Layout, str] | None:
    """The layout of a table with several columns, and the one of them that holds links."""
    layout = find_layout(source, lambda cells: len(cells) > 1 and any(key(cell) in _COLUMNS for cell in cells))
    if layout and len(layout.names) > 1 and (name := layout.find(*_COLUMNS)) and _share(layout, name, _LINK) > 0.3:
        return layout, name
    if (layout := _around_first_link(source)) is None:
        return None
    for name in layout.names:
        is_named = key(name) in _DOMAIN_COLUMNS or (not layout.has_header and len(layout.names) == 2)
        if _share(layout, name, _LINK if is_named else _SURE_LINK) > 0.6:
            return layout, name
    return None


def _share(layout: Layout, name: str, pattern: re.Pattern[str]) -> float:
    at = layout.names.index(name)
    cells = [row[at] for row in layout.sample if at < len(row) and row[at]]
    return sum(bool(pattern.fullmatch(cell[:2048])) for cell in cells) / max(len(cells), 1)


def _around_first_link(source: Source) -> Layout | None:
    """For a table whose header names no link column: its rows start at the first that has a link among other cells."""
    if (first := find_layout(source, lambda cells: len(cells) > 1 and any(map(is_link, cells)))) is None:
        return None
    start = first.skip_lines - 1
    lines = list(filter(str.strip, source.head_text.split("\n", _SAMPLE_LINES)[start:_SAMPLE_LINES]))
    with_separator = sum(first.separator in line for line in lines)
    # In a plain list, the separator only turns up inside some of the links.
    if with_separator < 0.9 * len(lines) or (len(lines) == 1 and not start and is_link(lines[0].strip())):
        return None
    headed = find_layout(source, lambda cells: len(cells) == len(first.names) and sum(map(bool, cells)) > 1)
    if headed and headed.separator == first.separator and headed.skip_lines <= start:
        return headed
    names = [f"column_{at + 1}" for at in range(len(first.names))]
    return Layout(first.separator, names, False, start, [first.names, *first.sample])
