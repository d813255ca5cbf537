"""The 30 features of Mohammad, Thabtah and McCluskey, named and coded as in the UCI table.

1 is legitimate, 0 suspicious and -1 phishing. A feature that cannot be known is left out.
"""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from tocsin.links.link import Link
from tocsin.links.platforms import Platform

if TYPE_CHECKING:
    from tocsin.detectors.url.online.visiting import Visit
    from tocsin.links.lists import Ranking
    from tocsin.links.page import Page

Values = dict[str, int]

COLUMNS = """having_IP_Address URL_Length Shortining_Service having_At_Symbol double_slash_redirecting Prefix_Suffix
    having_Sub_Domain SSLfinal_State Domain_registeration_length Favicon port HTTPS_token Request_URL URL_of_Anchor
    Links_in_tags SFH Submitting_to_email Abnormal_URL Redirect on_mouseover RightClick popUpWidnow Iframe age_of_domain
    DNSRecord web_traffic Page_Rank Google_Index Links_pointing_to_page Statistical_report""".split()  # noqa: SIM905

VIEWS = {
    "address": [*COLUMNS[:7], "port", "HTTPS_token"],
    "page": ["Favicon", *COLUMNS[12:18], *COLUMNS[19:23]],
    "online": ["SSLfinal_State", "Domain_registeration_length", "Redirect", "age_of_domain", "DNSRecord"],
    "ranking": ["web_traffic", "Google_Index"],
    "page-rank": ["Page_Rank"],
    "inbound-links": ["Links_pointing_to_page"],
    "blocklist": ["Statistical_report"],
}
"""The columns by what it takes to know them."""

_DEAD_ANCHOR = re.compile(r"#|javascript:|$", re.IGNORECASE)
_SCRIPT_SIGNS = {
    "on_mouseover": re.compile(r"onmouseover[^>]{0,200}?\bstatus\s*=", re.IGNORECASE),
    "RightClick": re.compile(
        r"\.button\s*={2,3}\s*2|contextmenu[^>]{0,80}?(return\s+false|preventDefault)", re.IGNORECASE
    ),
    "popUpWidnow": re.compile(r"\bprompt\s*\(|\bwindow\.open\s*\("),
}


def address_features(link: Link) -> Values:
    """`port` reads the link only: the paper's scan of the server's ports would be an attack."""
    url, host, subdomain = link.url, link.host, link.subdomain
    labels = 0 if subdomain in ("", "www") else 1 + ("." in subdomain.removeprefix("www."))
    return {
        "having_IP_Address": 1 if link.suffix else -1,
        "URL_Length": 1 if len(url) < 54 else 0 if len(url) <= 75 else -1,
        "Shortining_Service": -1 if link.platform is Platform.SHORTENER else 1,
        "having_At_Symbol": -1 if "@" in url else 1,
        "double_slash_redirecting": -1 if "//" in link.rest else 1,
        "Prefix_Suffix": -1 if "-" in host.replace("xn--", "") else 1,
        "having_Sub_Domain": max(1 - labels - (link.platform is Platform.HOSTING), -1),
        "port": 1 if link.port is None else -1,
        "HTTPS_token": -1 if "https" in host else 1,
    }


def page_features(page: Page) -> Values:
    """Telling foreign from own needs the page's address."""
    actions = page.values("form", "action")
    values = {name: _flag(pattern.search(page.html)) for name, pattern in _SCRIPT_SIGNS.items()}
    values["Iframe"] = _flag(page.tree.css_first("iframe") is not None)
    values["Submitting_to_email"] = _flag(any(action.lower().startswith("mailto:") for action in actions))
    if any(action.lower() in ("", "about:blank") for action in page.values("form[action]", "action")):
        values["SFH"] = -1
    if page.address is None:
        return values if actions else values | {"SFH": 1}
    own = page.address.site

    def foreign(references: Iterable[str]) -> list[bool]:
        return [(link := page.resolve(each)) is not None and link.site != own for each in references]

    anchors = page.values("a[href]", "href")
    tags = (
        page.values("script[src]", "src")
        + page.values("link[href]", "href")
        + page.values("meta[content^=http]", "content")
    )
    values.setdefault("SFH", 0 if any(foreign(actions)) else 1)
    return values | {
        "Favicon": _flag(any(foreign(page.values("link[rel~=icon i]", "href")))),
        "Request_URL": _graded(
            foreign(page.values("img[src], video[src], audio[src], source[src], embed[src]", "src")), 0.22, 0.22
        ),
        "URL_of_Anchor": _graded(
            [far or bool(_DEAD_ANCHOR.match(each)) for far, each in zip(foreign(anchors), anchors, strict=True)],
            0.31,
            0.67,
        ),
        "Links_in_tags": _graded(foreign(tags), 0.17, 0.81),
        "Abnormal_URL": _flag(_identity(page, anchors) not in (None, own)),
    }


def visit_features(visit: Visit) -> Values:
    """The paper also wants a certificate a year old, but none lives that long any more."""
    now, values = datetime.now(UTC), {}
    if visit.answered:
        values["SSLfinal_State"] = {True: 1, False: 0, None: -1}[visit.trusted]
        values["Redirect"] = int(len(visit.hops) > 1)  # The table codes this one as 0 and 1.
    if visit.resolves is not None:
        values["DNSRecord"] = _flag(not visit.resolves)
    if visit.registered:
        values["age_of_domain"] = _flag((now - visit.registered).days < 183)
    if visit.expires:
        values["Domain_registeration_length"] = _flag((visit.expires - now).days <= 365)
    return values


def ranking_features(link: Link, ranking: Ranking) -> Values:
    """Being in the ranking stands in for being in a search index. Page ranks run from 0 to 10."""
    domain = next((name for name in (link.host.removeprefix("www."), link.site) if name in ranking.ranks), "")
    values = {"web_traffic": int(ranking.ranks[domain] <= 100_000) if domain else -1, "Google_Index": _flag(not domain)}
    if ranking.page_ranks is not None:
        values["Page_Rank"] = _flag(ranking.page_ranks.get(domain, 0) < 2)
    if ranking.inbound_links is not None:
        links = ranking.inbound_links.get(domain, 0)
        values["Links_pointing_to_page"] = int(links > 2) if links else -1
    return values


def _identity(page: Page, anchors: list[str]) -> str | None:
    """The site that the page says it is, or else the one that most of its anchors lead to."""
    declared = page.values("link[rel=canonical i]", "href") + page.values("meta[property='og:url']", "content")
    sites = Counter(link.site for link in map(page.resolve, declared or anchors) if link)
    return next((site for site, count in sites.most_common(1) if count > sites.total() / 2), None)


def _flag(is_sign: object) -> int:
    return -1 if is_sign else 1


def _graded(foreign: list[bool], low: float, high: float) -> int:
    share = sum(foreign) / max(len(foreign), 1)
    return 1 if share < low else 0 if share <= high else -1
