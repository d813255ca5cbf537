"""Telling by a quick look what is a link, and which column of a table holds links."""

import re

from tocsin.intake.layout import Layout, find_layout, key
from tocsin.intake.source import Source

HEADINGS = frozenset({"url", "urls", "link", "links", "domain", "domains", "website", "uri", "host"})
_COLUMNS = ("url", "urls", "link", "links", "uri", "phishurl", "fullurl", "requesturl", "targeturl", "href", "website")
_DOMAIN_COLUMNS = ("domain", "domains", "site", "indicator", "ioc")
_WITH_SCHEME = r"(h[tx*_]{2}ps?|ftp|meows?)\[?:\]?(//|\[//\]|//\]).+"
_BARE = r"([\w-]+(\.|\[\.\]|\(\.\)|\[dot\]))+([^\W\d_]{2,}|xn--[\w-]+)\.?(:\d+)?([/?#]\S*)?"
SURE_LINK = re.compile(rf"[<\"']?{_WITH_SCHEME}", re.IGNORECASE)
_LINK = re.compile(rf"[<\"']?({_WITH_SCHEME}|{_BARE})[>\"']?", re.IGNORECASE)
_SAMPLE_LINES = 200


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
        if _share(layout, name, _LINK if is_named else SURE_LINK) > 0.6:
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
