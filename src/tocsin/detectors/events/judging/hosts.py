"""A recording's machines, each with its process trees and its evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter

from msgspec import Struct

from tocsin.detectors.base import Recording
from tocsin.detectors.events.judging.signs import Sign, by_shape, listed, matched
from tocsin.detectors.events.judging.trees import Process, TreeBuilder, name_parents
from tocsin.detectors.events.reading import read_events
from tocsin.detectors.events.reading.event import Event
from tocsin.links.lists import Lists
from tocsin.options import ScanOptions
from tocsin.rules.sigma.ruleset import RuleSet


class Host(Struct):
    """What one recording shows of one machine. Each tree lists its root first, and all is in order of time."""

    name: str
    recording: str
    trees: list[list[Process]]
    signs: list[Sign]
    process_of: dict[Event, Process]
    """For the events with a sign that name a process."""
    logons: list[Event]
    machines_with: Counter[str]
    """For each text of a sign, how many machines of the recording have it."""


def _in_order(events: list[Event]) -> list[Event]:
    # A start comes before whatever else has its time.
    events.sort(key=lambda event: event.action != "start")
    events.sort(key=attrgetter("time"))
    return events


def _host(events: list[Event], signs: list[Sign], machines_with: Counter[str]) -> Host:
    builder, signed = TreeBuilder(), {sign.event for sign in signs}
    process_of = {}
    for event in events:
        if event.action != "other" or (event in signed and (event.image or event.shape.channel == "PowerShell")):
            process = builder.take(event)
            if process and event in signed:
                process_of[event] = process
    # Of a start that was logged twice, others' rules get the record that has the fields which they excuse by.
    signs = [
        sign
        for sign in signs
        if not (sign.is_foreign and sign.event.action == "start" and process_of[sign.event].start is not sign.event)
    ]
    with_signs = set(process_of.values())
    trees = [
        tree
        for tree in builder.trees.values()
        if len(tree) > 1 or tree[0].start or tree[0].events or tree[0] in with_signs
    ]
    logons = [event for event in events if event.shape.code == 4624 and event.shape.channel == "Security"]
    signs.sort(key=lambda sign: (sign.event.time, sign.event.record, sign.text))
    return Host(events[0].shape.host, events[0].recording, trees, signs, process_of, logons, machines_with)


def hosts_of(events: Iterable[Event], rules: RuleSet, lists: Lists | None = None) -> Iterator[Host]:
    recordings: dict[str, list[Event]] = defaultdict(list)
    for event in events:
        recordings[event.recording].append(event)
    for recorded in map(_in_order, recordings.values()):
        machines: dict[str, tuple[list[Event], list[Sign]]] = defaultdict(lambda: ([], []))
        for event in recorded:
            machines[event.shape.host.lower()][0].append(event)
        for own, _ in machines.values():
            name_parents(own)
        table = by_shape(recorded)
        # Rules run over all machines at once, as a correlation may span them.
        for sign in (*matched(table, rules), *(listed(table, lists) if lists else ())):
            machines[sign.event.shape.host.lower()][1].append(sign)
        machines_with = Counter(text for _, signs in machines.values() for text in {sign.text for sign in signs})
        yield from (_host(own, signs, machines_with) for own, signs in machines.values())


def read_hosts(
    recording: Recording,
    options: ScanOptions,
    rules: RuleSet,
    lists: Lists | None = None,
    label_column: str | None = None,
) -> Iterator[Host]:
    return hosts_of(read_events(recording, options, rules.reads, label_column), rules, lists)
