"""Which signs belong together: those of a process tree, a logon session, an account or a source, close in time.

Further evidence can only join incidents, never part them, so it cannot lower a verdict.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from tocsin.detectors.events.judging.actors import account_of, session_of, source_of
from tocsin.detectors.events.judging.hosts import Host
from tocsin.detectors.events.judging.signs import Sign
from tocsin.detectors.events.judging.trees import Process
from tocsin.detectors.events.reading.event import Event
from tocsin.rules.points import BY_LEVEL

_MINUTE = 60_000_000
_NEARBY = 10 * _MINUTE
_REMOTE_LOGONS = ("3", "8", "10", "12")
# The least points with which a sign draws others to itself.
_ANCHOR = BY_LEVEL["medium"]
# The ties of what has no account: a tree, or an event outside any.
_SYSTEM, _MACHINE = object(), object()
_TIME = attrgetter("time")


@dataclass(eq=False)
class Incident:
    """Its signs are in order of time. Once it is scored, `evidence` has the strongest first, with what each added."""

    host: Host
    trees: list[list[Process]]
    signs: list[Sign]
    logons: list[Event] = field(default_factory=list)
    """Those of the sessions in which it happened."""
    evidence: list[tuple[Sign, float, Process | None]] = field(default_factory=list)
    repeats: list[Incident] = field(default_factory=list)
    """Others in which the same happened."""

    @property
    def points(self) -> float:
        return sum(points for _, points, _ in self.evidence)

    @property
    def first(self) -> Event:
        """Its earliest sign, or else its first event."""
        return self.signs[0].event if self.signs else self.trees[0][0].first

    @property
    def story(self) -> object:
        """Equal where the same programs or accounts showed the same signs."""
        known = (piece for piece in self.evidence if piece[0].is_known)
        return frozenset((sign.text, by.name if by else account_of(sign.event)) for sign, _, by in known) or id(self)


class _Moment(NamedTuple):
    """A sign, with the tree or itself as its `unit`, and the account, source and remote session that it is tied to."""

    time: int
    sign: Sign
    unit: Process | Sign
    ties: tuple[object, ...]
    logon: Event | None

    @property
    def is_in_tree(self) -> bool:
        return self.unit is not self.sign


class _Sessions:
    """Ids begin again at each boot, so an event belongs to the latest logon before it that has its id."""

    def __init__(self, logons: Iterable[Event]) -> None:
        self._logons: dict[int, list[Event]] = defaultdict(list)
        for logon in logons:
            if session := session_of(logon):
                self._logons[session].append(logon)

    def logon_of(self, event: Event) -> Event | None:
        logons = self._logons.get(session_of(event), []) if self._logons else []
        return logons[at - 1] if (at := bisect_right(logons, event.time + 1_000_000, key=_TIME)) else None


def _moment(sign: Sign, process: Process | None, sessions: _Sessions) -> _Moment:
    event = process.start if process and process.start else sign.event
    logon = sessions.logon_of(event)
    names = (account_of(event) or account_of(sign.event), source_of(sign.event) or (logon and source_of(logon)))
    session = logon if logon and logon["LogonType"] in _REMOTE_LOGONS else None
    unit = (process.root or process) if process else sign
    return _Moment(sign.event.time, sign, unit, tuple(filter(None, (*names, session))), logon)


def _lasting(moment: _Moment) -> list[_Moment]:
    """A correlation is near to whatever happens while it goes on."""
    minutes = {event.time // _MINUTE: event.time for event in moment.sign.counted}
    return [moment, *(moment._replace(time=time) for time in minutes.values())]


class _Groups:
    def __init__(self) -> None:
        self._above: dict[object, object] = {}

    def leader(self, unit: object) -> object:
        while (above := self._above.get(unit, unit)) is not unit:
            self._above[unit] = self._above.get(above, above)
            unit = above
        return unit

    def join(self, one: object, other: object) -> None:
        self._above[self.leader(other)] = self.leader(one)


def _near(moments: list[_Moment], time: int) -> list[_Moment]:
    """The closest on either side. Whatever else is near is near to those."""
    at = bisect_left(moments, time, key=_TIME)
    return [moment for moment in moments[max(at - 1, 0) : at + 1] if abs(moment.time - time) <= _NEARBY]


def _joined(anchors: list[_Moment]) -> tuple[_Groups, dict[object, list[_Moment]]]:
    """Also gives the anchors by what they are tied to."""
    groups = _Groups()
    tied: dict[object, list[_Moment]] = defaultdict(list)
    for moment in anchors:
        for tie in moment.ties or (_SYSTEM if moment.is_in_tree else _MACHINE,):
            # A remote session is one visit, however long it lasts.
            is_close = tied[tie] and (isinstance(tie, Event) or moment.time - tied[tie][-1].time <= _NEARBY)
            if is_close and tie is not _SYSTEM:
                groups.join(tied[tie][-1].unit, moment.unit)
            tied[tie].append(moment)
    outside_trees = [moment for moment in anchors if not moment.is_in_tree]
    for moment in anchors:
        # What befalls the whole machine bears on all that is near. A service's tree may be anyone's doing.
        others = outside_trees if moment.is_in_tree and not moment.ties else tied[_MACHINE]
        for other in _near(others, moment.time):
            groups.join(other.unit, moment.unit)
    return groups, tied


def incidents_of(host: Host, signs: list[Sign]) -> list[Incident]:
    """Every tree is in one. A weak sign outside any tree only backs up the incidents near it."""
    sessions = _Sessions(host.logons)
    moments = [_moment(sign, host.process_of.get(sign.event), sessions) for sign in signs]
    anchors = sorted(
        (each for moment in moments if moment.sign.points >= _ANCHOR for each in _lasting(moment)), key=_TIME
    )
    groups, tied = _joined(anchors)
    incidents: dict[object, Incident] = defaultdict(lambda: Incident(host, [], []))
    for tree in host.trees:
        incidents[groups.leader(tree[0])].trees.append(tree)
    for moment in moments:
        units: list[object] = [moment.unit]
        if not moment.is_in_tree and moment.sign.points < _ANCHOR:
            near = [tied[tie] for tie in (*moment.ties, _SYSTEM)] if moment.ties else [anchors]
            units = [other.unit for others in near for other in _near(others, moment.time)]
        for leader in dict.fromkeys(map(groups.leader, units)):
            incident = incidents[leader]
            incident.signs.append(moment.sign)
            if moment.logon and moment.logon not in incident.logons[-8:]:
                incident.logons.append(moment.logon)
    return list(incidents.values())
