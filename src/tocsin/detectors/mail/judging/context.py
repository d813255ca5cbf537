"""Signs in a message's links, each seen beside its sender."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from tocsin.detectors.mail.judging.sign import Sign
from tocsin.links.judged import JudgedLink
from tocsin.links.platforms import EVERYDAY, Platform
from tocsin.links.scoring.reasons import imitation_text

_LEANING_RATE = 0.03
_COUNTED = 4
_SMALL_PRINT = re.compile(r"unsub|opt.?out|abmeld|desinscri|desabonn|privacy|preferences", re.IGNORECASE)


def is_own(judged: JudgedLink, site: str) -> bool:
    return judged.link.site == site and not judged.link.platform


def is_strange(judged: JudgedLink) -> bool:
    """Neither a site with a good name nor a click counter, whose random text the link model would mistake."""
    link = judged.link
    # Mail programs make a link of any four numbers, such as a version.
    is_number = link.is_address and link.rest == "/" and link.port is None
    return not (judged.is_established or link.counts_clicks or link.is_local or is_number)


def leans(judged: JudgedLink) -> bool:
    return judged.false_alarms is not None and judged.false_alarms.rate <= _LEANING_RATE


def outlet(links: Sequence[JudgedLink], site: str, is_established: bool) -> float:
    """How far the reader is led away from the sender, from 0 to 1. A click counter could lead anywhere."""
    away = [each for each in links if not each.is_established and not (is_established and is_own(each, site))]
    if any(not each.link.counts_clicks and not is_own(each, site) for each in away):
        return 1.0
    return 0.5 if away else 0.0


def link_signs(links: Sequence[JudgedLink]) -> Iterator[Sign]:
    strange = [each for each in links if is_strange(each)]
    if worst := max(strange, key=lambda each: each.score, default=None):
        shown = worst.link.url[:120]
        if leans(worst):
            yield Sign("leaning link", f"The link {shown} is more like phishing than most")
        if worst.verdict != "unflagged":
            yield Sign("suspicious link", f"The link model flags {shown}")
        if worst.verdict == "malicious":
            yield Sign("malicious link", f"Hardly any harmless link scores as high as that to {worst.link.host}")
    # A counter of unknown shape still shows itself by having an address for each of a newsletter's links.
    carried = Counter(each.link.host for each in links)
    for each in strange:
        link = each.link
        if each.imitation and each.verdict != "unflagged":
            yield Sign("look-alike link", imitation_text(link, each.imitation))
        if link.shown and link.site not in EVERYDAY and carried[link.host] < _COUNTED:
            yield Sign("disguised link", f"A link shows {link.shown}, but leads to {link.host}")
        if link.is_address:
            yield Sign("link to an address", f"A link leads to the bare address {link.host}")
    offers = [each.link for each in links if not each.is_established and not _SMALL_PRINT.search(each.link.rest)]
    if offers and all(link.platform != Platform.NONE and not link.counts_clicks for link in offers):
        # People share documents and videos all day.
        strength = 0.5 if all(link.host in EVERYDAY or link.site in EVERYDAY for link in offers) else 1.0
        yield Sign("only links to free hosts", f"It leads only to where anyone can publish: {offers[0].host}", strength)
