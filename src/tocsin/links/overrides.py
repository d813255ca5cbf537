"""What outranks the model: the user's lists and protected domains, and a link's text that names another site."""

from collections.abc import Sequence
from typing import NamedTuple

from tocsin.errors import TocsinError
from tocsin.findings import Verdict
from tocsin.links.brands import BrandFinder, Imitation
from tocsin.links.link import Link, parse_or_none
from tocsin.links.lists import Lists
from tocsin.links.options import ListOptions
from tocsin.links.scoring.reasons import imitation_text
from tocsin.options import ScanOptions


class Override(NamedTuple):
    """A `final` verdict replaces the model's. Any other is the least that the link gets."""

    verdict: Verdict
    title: str
    reason: str
    final: bool = False
    owner: str | None = None
    """The protected domain that the link imitates."""


class Overrides:
    def __init__(self, options: ScanOptions) -> None:
        self.lists = Lists(options.of(ListOptions).allow, options.of(ListOptions).block)
        protected: dict[str, list[str]] = {}
        for domain in options.of(ListOptions).protect:
            if (link := parse_or_none(domain)) is None or link.is_address or not link.name:
                raise TocsinError(f"--protect {domain}: give a domain, such as mycompany.example")
            protected.setdefault(link.name, []).append(link.site)
        self.protected_sites = protected
        self._protected = BrandFinder(protected, shortest_for_typos=4) if protected else None

    def find(self, links: Sequence[Link], established: Sequence[bool]) -> dict[int, Override]:
        found = {}
        for at, link in enumerate(links):
            if link.shown:
                is_usual = established[at] or link.counts_clicks or link.host == "t.co"
                reason = f"Its text shows {link.shown}, but it leads to {link.host}"
                found[at] = Override("unflagged" if is_usual else "suspicious", "Link that names another site", reason)
        for at, match in self._protected.find(links).items() if self._protected else ():
            verdict: Verdict = "malicious" if match.how is Imitation.HOMOGLYPH else "suspicious"
            found[at] = Override(
                verdict, f"Look-alike of {match.owner}", imitation_text(links[at], match), owner=match.owner
            )
        for at, listing in enumerate(map(self.lists.find, links) if self.lists else ()):
            if listing and listing.blocked:
                found[at] = Override("malicious", "Blocked link", f"{listing.entry} is on the --block list", final=True)
            elif listing:
                found[at] = Override("unflagged", "Allowed link", f"{listing.entry} is on the --allow list", final=True)
        return found
