"""A saved page or a mail's HTML: its links, and what its markup shows. Nothing in it is run or fetched."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ada_url import join_url
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from tocsin.errors import InputError
from tocsin.links.link import Link, NotALinkError, parse, parse_or_none

LARGEST = 32 << 20
# The parser's time grows with the square of the nesting.
_MOST_OPEN_TAGS = 20_000
_NESTING_TAG = re.compile(r"<(/?)(?:div|span|table|font|b|i|em|strong|ul|ol|dl|section|center|blockquote)\b", re.I)
_SAVED_FROM = re.compile(
    r"<!--\s*(?:saved from url=\(\d+\)|Page saved with SingleFile\s+url: )(\S+?)\s*(?:-->|\s)", re.I
)
_REFRESH = re.compile(r"url\s*=\s*['\"]?([^'\"]+)", re.IGNORECASE)
_NAMES_A_SITE = re.compile(
    r"(https?://|www\.)\S+|[\w.-]+\.(com|net|org|gov|edu|(co\.)?(uk|jp|de|fr|br|au))(/\S*)?", re.I
)
_NO_SITE = re.compile(r"\s*(#|$|(mailto|tel|sms|cid|about|callto|javascript):)", re.IGNORECASE)
# Outlook draws its buttons in VML.
_ANCHORS = r":is(a, area, v\:roundrect, v\:rect, v\:shape)[href]"
_UNLABELLED = (("form[action]", "action"), ("[formaction]", "formaction"), ("iframe[src], frame[src]", "src"))
_LITTLE_TEXT = 200


@dataclass
class Page:
    """`address` is where it came from, if that is known."""

    html: str
    address: Link | None = None

    @classmethod
    def saved(cls, html: str) -> Page:
        """Browsers note the address in a comment. A page's own canonical link is not believed: copies keep it."""
        found = _SAVED_FROM.search(html[:4096])
        return cls(html, parse_or_none(found[1]) if found else None)

    def check_nesting(self) -> None:
        closing = _NESTING_TAG.findall(self.html) if self.html.count("<") > _MOST_OPEN_TAGS else []
        if len(closing) - 2 * closing.count("/") > _MOST_OPEN_TAGS:
            raise InputError(f"its markup nests deeper than the limit of {_MOST_OPEN_TAGS:,} elements")

    @cached_property
    def tree(self) -> LexborHTMLParser:
        self.check_nesting()
        return LexborHTMLParser(self.html)

    def values(self, selector: str, attribute: str) -> list[str]:
        """The attribute of each element that matches, or "" where it has none."""
        return [(node.attributes.get(attribute) or "").strip() for node in self.tree.css(selector)]

    @cached_property
    def base(self) -> str | None:
        own = self.address.url if self.address else None
        return next((_joined(own, href) for href in self.values("base[href]", "href")), own)

    def resolve(self, reference: str) -> Link | None:
        """None for a reference that leads to no web site, or to the page's own where that is unknown."""
        target = _joined(self.base, reference)
        return parse_or_none(target) if target else None

    @property
    def has_scripts(self) -> bool:
        return self.tree.css_first("script:not([type*=json])") is not None

    @property
    def is_built_by_script(self) -> bool:
        """Then its markup tells nothing, as with a page that decodes itself or smuggles a file."""
        if re.search(r"<hta:|vbscript", self.html, re.IGNORECASE):
            return True
        if not self.has_scripts or self.tree.css_first("form, input") is not None:
            return False
        bare = self.tree.clone()
        bare.strip_tags(["script", "style"])
        return len(bare.text(strip=True)) < _LITTLE_TEXT

    def links(self) -> Iterator[tuple[str, str]]:
        """Each place that the page can send a reader or a form to, with the text that it is shown under."""
        refreshes = map(_REFRESH.search, self.values("meta[http-equiv=refresh i]", "content"))
        anchors = [(node.attributes.get("href") or "", node.text().strip()) for node in self.tree.css(_ANCHORS)]
        others = [value for selector, attribute in _UNLABELLED for value in self.values(selector, attribute)]
        others += [found[1] for found in refreshes if found]
        for reference, text in (*anchors, *((each, "") for each in others)):
            if not _NO_SITE.match(reference) and (target := _joined(self.base, reference)):
                written = reference.strip()
                yield written if written.lower().startswith(("http://", "https://")) else target, text


def named_site(text: str) -> Link | None:
    """The site that a link's text claims to lead to."""
    return parse_or_none(text) if len(text) < 2048 and _NAMES_A_SITE.fullmatch(text) else None


def links_of(targets: Mapping[str, Sequence[str]]) -> tuple[list[Link], list[str]]:
    """Each target as a link, marked if any of its texts names another site; and what could not be judged of them."""
    links, faults = [], []
    for target, texts in targets.items():
        try:
            link = parse(target)
        except NotALinkError as error:
            # What no browser can open leads nowhere.
            if not str(error).startswith("not a link"):
                faults.append(f"{target[:80]} is {error}")
            continue
        if link.only_host_known:
            faults.append(f"{link.wrappers[-1]} hides where its links lead; only the domain it names was judged")
        others = (each.host for each in map(named_site, set(texts)) if each and each.site != link.site)
        links.append(replace(link, shown=shown) if (shown := min(others, default=None)) else link)
    return links, faults


def _joined(base: str | None, reference: str) -> str | None:
    unknown = "https://unknown.invalid/"
    try:
        target = join_url(base or unknown, reference)
    except ValueError:
        return None
    return None if target.startswith(unknown) else target
