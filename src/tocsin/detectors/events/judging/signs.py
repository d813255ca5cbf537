"""The evidence in a recording: what the rules matched, and what is on the user's lists."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from msgspec import Struct

from tocsin.detectors.events.reading.event import Event, Shape
from tocsin.links.link import NotALinkError, parse
from tocsin.links.lists import Listing, Lists
from tocsin.rules.points import PROOF
from tocsin.rules.sigma.compiled import About, field_key
from tocsin.rules.sigma.records import Block
from tocsin.rules.sigma.ruleset import RuleSet

_NAMES = ("DestinationIp", "DestAddress", "DestinationHostname", "QueryName", "IpAddress", "ClientAddress", "Address")
_TEXTS = ("CommandLine", "ScriptBlockText", "ImagePath", "ServiceFileName", "TaskContent", "url", "Contents")
_LINK = re.compile(r"(?i)\b(?:https?|ftp)://[^\s\"'<>()]{1,2000}")
_DIGEST = re.compile(r"(?:MD5|SHA1|SHA256)=(\w+)")


class Sign(Struct, eq=False, gc=False):
    """One piece of evidence. A `text` in lower case reads on from the name of what did it.

    `counted` has all the events of a correlation. `repeats` is how many like it were left out.
    """

    points: float
    text: str
    event: Event
    rule: About | None = None
    counted: Sequence[Event] = ()
    listing: Listing | None = None
    repeats: int = 0

    @property
    def is_foreign(self) -> bool:
        return self.rule is not None and not self.rule.is_builtin

    @property
    def is_known(self) -> bool:
        """From a rule or a list, rather than from a statistic."""
        return bool(self.rule or self.listing)


def by_shape(events: Sequence[Event]) -> Mapping[Shape, list[Event]]:
    alike: dict[Shape, list[Event]] = defaultdict(list)
    for event in events:
        alike[event.shape].append(event)
    return alike


def matched(table: Mapping[Shape, list[Event]], rules: RuleSet) -> Iterator[Sign]:
    events_of = {
        Block(shape.channel, shape.code, shape.positions, [event.values for event in events], shape.shared): events
        for shape, events in table.items()
        # Rules excuse Security events by their fields, so without any they would take routine for an attack.
        if not (shape.has_only_a_message and shape.channel == "Security")
    }
    for rule, block, row, counted in rules.match(list(events_of), lambda block, row: events_of[block][row].time):
        if rule.points:
            others = [events_of[other][at] for other, at in counted] if counted else ()
            yield Sign(rule.points, rule.title, events_of[block][row], rule, others)


def listed(table: Mapping[Shape, list[Event]], lists: Lists) -> Iterator[Sign]:
    def in_text(text: str) -> Listing | None:
        for link in _LINK.findall(text):
            try:
                if (listing := lists.find(parse(link))) and listing.blocked:
                    return listing
            except NotALinkError:
                continue
        return None

    searches = (
        (_NAMES, cache(lists.find_name)),
        (_TEXTS, cache(in_text)),
        (("Hashes", "Hash"), cache(lambda hashes: lists.find_hash(*_DIGEST.findall(hashes)))),
    )
    for shape, events in table.items():
        for names, search in searches:
            for position in (shape.positions[key] for key in map(field_key, names) if key in shape.positions):
                for event in events:
                    if (listing := search(event.values[position])) and listing.blocked:
                        yield Sign(PROOF, f"involves {listing.entry}, which is blocked", event, listing=listing)
