"""A case as a story: who was affected, and what happened in which order."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from tocsin import attack
from tocsin.detectors import KINDS
from tocsin.findings import Case, Chapter, Finding, Verdict, instant, stable_id
from tocsin.phrases import counted, in_a_row
from tocsin.scanner import sides

_MOST_CHAPTERS = 12
_MOST_LISTED = 50
_MOST_IN_A_TITLE = 5
_SAME_MOMENT = timedelta(minutes=5)
_LAST = datetime.max.replace(tzinfo=UTC)


class Brief(NamedTuple):
    """What a story needs of a finding."""

    id: str
    kind: str
    is_part: bool
    verdict: Verdict
    rank: tuple[int, float, float]
    start: str | None
    end: str | None
    what: str
    attack: list[str]
    machines: list[str]
    accounts: list[str]
    outside: list[str]

    @classmethod
    def of(cls, finding: Finding) -> Brief:
        machines = sides.machines(finding)
        # Without a machine, the title alone would not say which message or file is meant.
        what = finding.title if machines else f"{finding.title}: {finding.subject[:160]}"
        return cls(
            id=finding.id,
            kind=finding.kind,
            is_part=finding.parent is not None,
            verdict=finding.verdict,
            rank=finding.rank,
            start=finding.start,
            end=finding.end,
            what=what,
            attack=finding.attack,
            machines=machines,
            accounts=finding.entities.users,
            outside=[*sides.outside_domains(finding), *sides.outside_addresses(finding)],
        )


def told(briefs: Sequence[Brief], joined_by: list[str], aliases: Mapping[str, list[str]]) -> Case:
    """`briefs` come worst first."""
    in_order = sorted(briefs, key=lambda brief: instant(brief.start) if brief.start else _LAST)
    names = _names_of_addresses(briefs, aliases)
    machines: dict[str, list[str]] = {}
    for machine in _distinct(brief.machines for brief in in_order):
        machines.setdefault(name := names.get(machine, machine), [name]).extend([machine] * (machine != name))
    accounts = _distinct(brief.accounts for brief in in_order)
    wholes = [brief for brief in in_order if not brief.is_part]
    return Case(
        id=stable_id("case", *sorted(brief.id for brief in briefs)),
        title=_title(wholes, list(machines), accounts),
        findings=[brief.id for brief in briefs],
        joined_by=joined_by,
        verdict=min((brief for brief in briefs if not brief.is_part), key=lambda brief: brief.rank).verdict,
        start=in_order[0].start,
        end=max((brief.end or brief.start for brief in briefs if brief.start), key=instant, default=None),
        machines=list(machines.values()),
        accounts=accounts[:_MOST_LISTED],
        outside=_distinct(brief.outside for brief in in_order)[:_MOST_LISTED],
        story=_chapters(wholes, names),
    )


def _distinct(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(item for items in lists for item in items))


def _names_of_addresses(briefs: Sequence[Brief], aliases: Mapping[str, list[str]]) -> dict[str, str]:
    """An address is a named machine's if the user says so, or if a log and the traffic tell of the same call.

    They do when one named machine and one address alone call a peer, and the traffic begins when the log says.
    """
    callers: dict[str, dict[str, Brief]] = {}
    for brief in briefs:
        for peer in brief.outside if brief.start else ():
            callers.setdefault(peer, {}).update(dict.fromkeys(brief.machines, brief))
    found = {}
    for pair in (pair for pair in callers.values() if len(pair) == 2):
        name, address = sorted(pair, key=sides.is_private)
        if sides.is_private(address) and not sides.is_address(name) and _begins_during(pair[address], pair[name]):
            found[address] = name
    return found | {address: name for name, addresses in aliases.items() for address in addresses}


def _begins_during(traffic: Brief, logged: Brief) -> bool:
    begin, start, end = (instant(time or "") for time in (traffic.start, logged.start, logged.end or logged.start))
    return start - _SAME_MOMENT <= begin <= end + _SAME_MOMENT


def _title(wholes: Sequence[Brief], machines: list[str], accounts: list[str]) -> str:
    deeds = dict.fromkeys(attack.in_plain_words(brief.attack) or f"a {KINDS[brief.kind].finding}" for brief in wholes)
    title = in_a_row(list(deeds)[:_MOST_IN_A_TITLE])
    if machines:
        title += f" on {in_a_row(machines) if len(machines) <= 3 else counted(len(machines), 'machine')}"
    elif accounts:
        title += f" against {accounts[0] if len(accounts) == 1 else counted(len(accounts), 'account')}"
    if len(deeds) == len({brief.kind for brief in wholes}) == 1:
        title += f" ({counted(len(wholes), KINDS[wholes[0].kind].finding)})"
    return title[0].upper() + title[1:]


def _chapters(in_order: Sequence[Brief], names: Mapping[str, str]) -> list[Chapter]:
    """Where there are too many, findings of one sort stand as the first of them, and then the worst are kept."""
    sorts: dict[object, list[Brief]] = {}
    for brief in in_order:
        sorts.setdefault(brief.id if len(in_order) <= _MOST_CHAPTERS else (brief.kind, *brief.attack), []).append(brief)
    kept = sorted(sorts, key=lambda sort: min(brief.rank for brief in sorts[sort]))[:_MOST_CHAPTERS]
    chapters = []
    for first, *rest in (briefs for sort, briefs in sorts.items() if sort in kept):
        places = [names.get(machine, machine) for machine in first.machines] or first.accounts
        where = places[0] + f" and {len(places) - 1:,} more" * (len(places) > 1) if places else ""
        chapters.append(Chapter(first.start, where, first.what, attack.tactics(first.attack), first.id, len(rest)))
    return chapters
