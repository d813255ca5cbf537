"""Finding links in running text."""

import re

import msgspec

_START = r"h[tx]{2}ps?(?:://|\[://\]|\[:\]//)|www\."
_DEFANGED = r"(?:[a-z0-9-]{1,63}\.){0,8}[a-z0-9-]{1,63}\[(?:\.|dot)\][a-z0-9]"
# Chinese and Japanese have no spaces, so their letters may touch a link, and their punctuation ends it.
_LINK = re.compile(
    rf"(?<![a-z0-9])(?:{_START}|(?<![.-]){_DEFANGED})"
    r"[^\s<>\"`\x00-\x1f\ufffd\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f\uff3b-\uff3d\uff5b-\uff64“”«»]*",
    re.IGNORECASE,
)
_LINK_MARK = re.compile(r":\\?/\\?/|\[:|www\.|\[(?:\.|dot)\]", re.IGNORECASE)
_JSON_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-cA-Ce-fE-F][0-9a-fA-F]{3}|[/\\"bfnrt]))+')


def may_hold_links(text: str) -> bool:
    return bool(_LINK_MARK.search(text))


def links_in_text(text: str) -> list[str]:
    """Punctuation after a link belongs to the sentence, as does a bracket that the link did not open."""
    found = map(_trimmed, _LINK.findall(text) if may_hold_links(text) else ())
    return [link for link in found if not link.endswith("//") and link.lower() != "www"]


def without_json_escapes(text: str) -> str:
    return _JSON_ESCAPES.sub(lambda escapes: msgspec.json.decode(f'"{escapes[0]}"', type=str), text)


def _trimmed(link: str) -> str:
    end = len(link)
    unopened = {close: link.count(close) - link.count(opening) for opening, close in (("(", ")"), ("[", "]"))}
    while (last := link[end - 1]) in ".,;:!?'*" or unopened.get(last, 0) > 0:
        unopened[last] = unopened.get(last, 0) - 1
        end -= 1
    return link[:end]
