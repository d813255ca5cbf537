"""Making hostile text harmless to show."""

import re
from collections.abc import Iterable

# Controls, line separators, and the invisible characters that reorder or hide their neighbours.
UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\ud800-\udfff\ufeff\ufff9-\ufffb]"
)
_LINK = re.compile(r"\b(?:(h)tt(ps?)|(f)t(ps?))(:[/\\]*)([^/\s?#]*)|\bwww\.[\w.-]+", re.IGNORECASE)
# Spreadsheets take these, also in their full-width forms, for the start of a formula.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_LIVE_DOT = re.compile(r"(?<!\[)\.(?!\]|$)")


def visible(text: str) -> str:
    """Text with each character that could steer a terminal or reorder a line spelled out."""
    return text if text.isprintable() else UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def defanged(text: str, domains: Iterable[str] = ()) -> str:
    """Text in which no link, and none of `domains`, can be clicked or pasted into a browser."""
    if "." not in text and ":" not in text:
        return text
    lowered = text.lower()
    if "tp" in lowered or "www." in lowered:
        text = _LINK.sub(_defang_link, text)
    for domain in sorted(domains, key=len, reverse=True):
        while "." in domain.strip(".") and (at := text.lower().find(domain.lower())) >= 0:
            found = text[at : at + len(domain)]
            if (inert := _LIVE_DOT.sub("[.]", found)) == found:
                break
            text = text.replace(found, inert)
    return text


def _defang_link(link: re.Match[str]) -> str:
    if not link[5]:
        return _LIVE_DOT.sub("[.]", link[0])
    scheme = f"{link[1]}xx{link[2]}" if link[1] else f"{link[3]}x{link[4]}"
    return scheme + link[5] + _LIVE_DOT.sub("[.]", link[6])


def as_cell(text: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    text = visible(text)
    for start in _FORMULA_STARTS:
        text = text.replace(f";{start}", f";'{start}")
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text


def shortened(text: str, most: int) -> str:
    """Keeps both ends, because a link's host and a path's file name matter alike."""
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3) :]}"
