"""Adding up the evidence in each process tree: known behaviours, the model, rarity, and events around it."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import NamedTuple

from tocsin.detectors.events.event import Event
from tocsin.detectors.events.ngram_model import NgramModel
from tocsin.detectors.events.profile import Profile, command_matches, event_at, profile
from tocsin.detectors.events.rarity import Baseline, Habit, Habits
from tocsin.detectors.events.trees import Host, Process
from tocsin.rules.behaviour import HINT, SIGN

# A busy tree collects weak evidence by chance, so each further piece counts for less.
_DECAY = 0.75
_POINTS_PER_LOG_ODDS, _MOST_MODEL_POINTS = 0.4, 1.0
_POINTS_PER_BIT = 0.25
_MOST_RARITY_POINTS, _MOST_WITH_BASELINE = 1.0, 2.5
_MINUTE = 60_000_000
_NEARBY = 5 * _MINUTE
_MANY_FAILURES = 10
_REMOTE_DESKTOP = "10"


class Sign(NamedTuple):
    """`process` is None for an event of the host's."""

    points: float
    text: str
    attack: str
    process: Process | None
    event: Event


class _SharedSign(NamedTuple):
    """A sign that refers to its process and event by position, so that equal trees can share it."""

    points: float
    text: str
    attack: str
    process: int
    event: int


@dataclass
class ScoredTree:
    """`evidence` is strongest first, with the points that each piece added."""

    host: Host
    processes: list[Process]
    evidence: list[Sign]
    repeats: list[list[Process]] = field(default_factory=list)
    """Other trees that did the same."""

    @property
    def story(self) -> object:
        """Equal for trees in which the same programs showed the same behaviours."""
        known = [piece for piece in self.evidence if piece.attack and piece.process]
        return frozenset((piece.text, piece.process and piece.process.name) for piece in known) or id(self)

    @property
    def points(self) -> float:
        return sum(piece.points for piece in self.evidence)


def _in_words(habit: Habit, observations: int) -> str:
    return {
        "child": f"is a child that {habit.context} had in none of {observations:,} other starts",
        "folder": f"runs from a folder used in none of {observations:,} other starts on this host",
        "key": f"writes under {habit.value}, unlike in its {observations:,} other writes",
    }[habit.relation]


class _Surroundings:
    """A host's events that name no process. They never raise a finding alone."""

    def __init__(self, context: list[Event]) -> None:
        self._by_action = {
            action: [event for event in context if event.action == action]
            for action in ("cleared", "service", "failed logon")
        }
        self._by_action["logon"] = [e for e in context if e.action == "logon" and e.text == _REMOTE_DESKTOP]

    def _between(self, action: str, start: int, end: int) -> list[Event]:
        events, time = self._by_action[action], attrgetter("time")
        return events[bisect_left(events, start, key=time) : bisect_right(events, end, key=time)]

    def support(self, own: list[Sign], processes: list[Process]) -> Iterator[Sign]:
        moment = own[0].event.time
        for event in self._between("cleared", moment - _NEARBY, moment + _NEARBY)[:1]:
            yield Sign(HINT, "the Security log was cleared within five minutes", "T1070.001", None, event)
        names = {process.name for process in processes if process.name}
        for event in self._between("service", moment - _NEARBY, moment + _NEARBY)[:20]:
            if command_matches(event) or any(name in event.text.lower() for name in names):
                yield Sign(SIGN, f"the service {event.target} was installed for it", "T1543.003", None, event)
                break
        if len(failures := self._between("failed logon", moment - 2 * _NEARBY, moment)) >= _MANY_FAILURES:
            yield Sign(HINT, f"{len(failures):,} logons failed in the ten minutes before", "T1110", None, failures[-1])
        for event in self._between("logon", moment - _NEARBY, moment)[-1:]:
            yield Sign(HINT / 2, "a Remote Desktop logon came shortly before", "T1021.001", None, event)


class Scorer:
    def __init__(self, model: NgramModel, baseline: Baseline | None = None) -> None:
        self._model = model
        self._baseline = Habits(baseline) if baseline else None
        self._routine = set(baseline.routine if baseline else ())

    def _behaviours(self, profiles: tuple[Profile, ...]) -> list[_SharedSign]:
        """Each once, however often it recurs. What the baseline has seen is routine here."""
        shared: dict[str, _SharedSign] = {}
        for at, each in enumerate(profiles):
            for (behaviour, fingerprint), event in each.matches:
                if fingerprint not in self._routine:
                    shared.setdefault(
                        behaviour.text, _SharedSign(behaviour.points, behaviour.text, behaviour.attack, at, event)
                    )
        return list(shared.values())

    def _modelled(self, profiles: tuple[Profile, ...]) -> list[_SharedSign]:
        log_odds, at = max((self._model.log_odds(each.tokens), at) for at, each in enumerate(profiles))
        if log_odds <= 0 or not (strongest := self._model.strongest(profiles[at].tokens)):
            return []
        text = f"resembles recorded attacks in {', '.join(strongest)}"
        return [_SharedSign(min(_POINTS_PER_LOG_ODDS * log_odds, _MOST_MODEL_POINTS), text, "", at, -1)]

    def _rare(self, profiles: tuple[Profile, ...], on_host: Habits) -> list[_SharedSign]:
        """The greatest surprise of each relation."""
        habits, own, most = (
            (self._baseline, 0, _MOST_WITH_BASELINE) if self._baseline else (on_host, 1, _MOST_RARITY_POINTS)
        )
        greatest: dict[str, tuple[float, Habit, int]] = {}
        for at, each in enumerate(profiles):
            for habit in each.habits:
                if bits := habits.surprise(habit, own):
                    greatest[habit.relation] = max(greatest.get(habit.relation, (0.0, habit, at)), (bits, habit, at))
        total = sum(bits for bits, _, _ in greatest.values())
        return [
            _SharedSign(
                bits * min(_POINTS_PER_BIT, most / total),
                _in_words(habit, habits.observations(habit) - own),
                "",
                at,
                -1,
            )
            for _, (bits, habit, at) in sorted(greatest.items())
        ]

    def score(self, host: Host) -> list[ScoredTree]:
        """One entry for each distinct tree."""
        alike: dict[frozenset[Profile], list[list[Process]]] = {}
        for tree in host.trees:
            alike.setdefault(frozenset(map(profile, tree)), []).append(tree)
        on_host, surroundings = Habits(), _Surroundings(host.context)
        habits = {kinds: frozenset[Habit]().union(*(each.habits for each in kinds)) for kinds in alike}
        # An intruder must not make itself a habit. So repeats count once, and a tree with a sign only for itself.
        suspects = {kinds for kinds in alike if any(sign.points >= SIGN for sign in self._behaviours(tuple(kinds)))}
        for kinds in alike.keys() - suspects:
            on_host.add(habits[kinds])
        scored = []
        for kinds, trees in alike.items():
            own = habits[kinds] if kinds in suspects else ()
            on_host.add(own)
            # Equal trees differ in what happened around them, so the strongest stands for all.
            tried = trees if kinds in suspects and host.context else trees[:1]
            best = max(
                (self._score_tree(host, tree, on_host, surroundings) for tree in tried), key=attrgetter("points")
            )
            scored.append(replace(best, repeats=[tree for tree in trees if tree is not best.processes]))
            on_host.remove(own)
        return scored

    def _score_tree(self, host: Host, tree: list[Process], on_host: Habits, around: _Surroundings) -> ScoredTree:
        first_of_kind: dict[Profile, Process] = {}
        for process in tree:
            first_of_kind.setdefault(profile(process), process)
        profiles, processes = tuple(first_of_kind), list(first_of_kind.values())

        def located(shared: list[_SharedSign]) -> list[Sign]:
            return [
                Sign(*sign[:3], processes[sign.process], event_at(processes[sign.process], sign.event))
                for sign in shared
            ]

        known = sorted(located(self._behaviours(profiles)), key=lambda piece: -piece.points)
        if known and known[0].points >= SIGN:
            known = sorted([*known, *around.support(known, processes)], key=lambda piece: -piece.points)
        evidence = [piece._replace(points=piece.points * _DECAY**rank) for rank, piece in enumerate(known)]
        evidence += located(self._modelled(profiles) + self._rare(profiles, on_host))
        return ScoredTree(host, tree, sorted(evidence, key=lambda piece: -piece.points))


def collapsed(trees: list[ScoredTree]) -> Iterator[ScoredTree]:
    """The strongest tree of each story, with the others as its repeats."""
    by_story: dict[object, list[ScoredTree]] = {}
    for tree in trees:
        by_story.setdefault(tree.story, []).append(tree)
    for alike in by_story.values():
        strongest = max(alike, key=attrgetter("points"))
        others = [processes for tree in alike for processes in (tree.processes, *tree.repeats)]
        yield replace(strongest, repeats=[processes for processes in others if processes is not strongest.processes])


def learn_baseline(hosts: list[Host]) -> Baseline:
    habits: Counter[Habit] = Counter()
    routine: set[int] = set()
    for host in hosts:
        for tree in host.trees:
            profiles = set(map(profile, tree))
            habits.update(frozenset().union(*(each.habits for each in profiles)))
            routine.update(match.fingerprint for each in profiles for match, _ in each.matches)
    return Baseline(sorted((*habit, count) for habit, count in habits.items()), sorted(routine))
