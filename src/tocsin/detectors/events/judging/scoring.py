"""Adding up an incident's evidence: its signs, the n-gram model, and rarity."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter

from msgspec.structs import replace

from tocsin.detectors.events.judging.actors import account_of, source_of
from tocsin.detectors.events.judging.hosts import Host
from tocsin.detectors.events.judging.incidents import Incident, incidents_of
from tocsin.detectors.events.judging.ngram_model import NgramModel
from tocsin.detectors.events.judging.profile import Profile, fingerprint, profile
from tocsin.detectors.events.judging.rarity import Baseline, Habit, Habits
from tocsin.detectors.events.judging.signs import Sign
from tocsin.detectors.events.judging.trees import Process
from tocsin.detectors.events.reading.event import Event
from tocsin.rules.points import HINT, SIGN, diminishing

_POINTS_PER_LOG_ODDS, _MOST_MODEL_POINTS = 0.4, 1.0
_POINTS_PER_BIT = 0.25
_MOST_RARITY_POINTS, _MOST_WITH_BASELINE = 1.0, 2.5
# With fewer, nothing is known of what is usual.
_FEWEST_OBSERVATIONS = 20
# Each harmless machine on which a rule fires leaves it this share of its points.
_NOISE_SHARE = 1 / 3
# Several rules often describe one act.
_ECHO_SHARE = 0.5
_MOST_RANK_SHARE = 0.25
_MINUTE, _DAY = 60_000_000, 86_400_000_000

_Statistic = tuple[float, str, Profile]


def _in_words(habit: Habit, observations: int) -> str:
    return {
        "child": f"is a child that {habit.context} had in none of {observations:,} other starts",
        "folder": f"runs from a folder used in none of {observations:,} other starts on this host",
        "key": f"writes under {habit.value}, unlike in its {observations:,} other writes",
    }[habit.relation]


def _sources(host: Host) -> Iterator[tuple[Event, Habit]]:
    for logon in host.logons:
        if (source := source_of(logon)) and (account := account_of(logon)) and not account.endswith("$"):
            yield logon, Habit("source", account, source)


class Scorer:
    def __init__(self, model: NgramModel, baseline: Baseline | None, noise: Mapping[str, int]) -> None:
        self._model, self._noise = model, noise
        self._baseline = Habits(baseline) if baseline else None
        self._routine = set(baseline.routine if baseline else ())

    def _first_logons(self, host: Host) -> Iterator[Sign]:
        """From a source that is new to an account with settled habits."""
        seen = Habits()
        for logon, habit in _sources(host):
            known = (seen, self._baseline) if self._baseline else (seen,)
            earlier = sum(habits.observations(habit) for habits in known)
            is_settled = earlier >= _FEWEST_OBSERVATIONS and (self._baseline or logon.time - host.logons[0].time > _DAY)
            if is_settled and not any(habit in habits.counts for habits in known):
                text = "An account logged on from a source that it had never used"
                yield Sign(SIGN if logon["LogonType"] == "10" else HINT, text, logon)
            seen.add([habit])

    def _weighed(self, host: Host) -> list[Sign]:
        """What the baseline has seen is routine here. Of a run of equal signs, one a minute is kept."""
        signs, strongest = [], dict[Event, Sign]()
        for sign in sorted([*host.signs, *self._first_logons(host)], key=lambda sign: sign.event.time):
            if sign.rule and self._routine and fingerprint(sign, host.process_of.get(sign.event)) in self._routine:
                continue
            noise = self._noise.get(sign.rule.id, 0) if sign.rule else 0
            signs.append(sign := replace(sign, points=sign.points * _NOISE_SHARE**noise))
            if sign.points > strongest.setdefault(sign.event, sign).points:
                strongest[sign.event] = sign
        kept, latest = [], dict[object, Sign]()
        for sign in signs:
            event = sign.event
            if sign.is_foreign and strongest[event] is not sign:
                sign.points *= _ECHO_SHARE
            key = (sign.text, sign.points, host.process_of.get(event) or (account_of(event), source_of(event)))
            if key in latest and event.time - latest[key].event.time < _MINUTE and not sign.counted:
                latest[key].repeats += 1
            else:
                kept.append(sign)
                latest[key] = sign
        return kept

    def _modelled(self, profiles: Iterable[Profile]) -> list[_Statistic]:
        log_odds, _, most = max((self._model.log_odds(each.tokens), -at, each) for at, each in enumerate(profiles))
        if log_odds <= 0 or not (strongest := self._model.strongest(most.tokens)):
            return []
        text = f"resembles recorded attacks in {', '.join(strongest)}"
        return [(min(_POINTS_PER_LOG_ODDS * log_odds, _MOST_MODEL_POINTS), text, most)]

    def _rare(self, profiles: Iterable[Profile], on_host: Habits) -> list[_Statistic]:
        """The greatest surprise of each relation."""
        habits, own, most = (
            (self._baseline, 0, _MOST_WITH_BASELINE) if self._baseline else (on_host, 1, _MOST_RARITY_POINTS)
        )
        greatest: dict[str, tuple[float, Habit, Profile]] = {}
        for each in profiles:
            for habit in each.habits:
                bits = habits.surprise(habit, own) if habits.observations(habit) - own >= _FEWEST_OBSERVATIONS else 0
                if bits and (habit.relation not in greatest or (bits, habit) > greatest[habit.relation][:2]):
                    greatest[habit.relation] = bits, habit, each
        total = sum(bits for bits, _, _ in greatest.values())
        return [
            (bits * min(_POINTS_PER_BIT, most / total), _in_words(habit, habits.observations(habit) - own), each)
            for _, (bits, habit, each) in sorted(greatest.items())
        ]

    def _statistics(self, kinds: Mapping[tuple[Profile, ...], bool]) -> dict[tuple[Profile, ...], list[_Statistic]]:
        """For each kind of tree. `kinds` says which are suspects."""
        on_host, found = Habits(), {}
        habits = {kind: frozenset[Habit]().union(*(each.habits for each in kind)) for kind in kinds}
        # An intruder must not make itself a habit. So repeats count once, and a suspect only for itself.
        for kind in {frozenset(kind): kind for kind, is_suspect in kinds.items() if not is_suspect}.values():
            on_host.add(habits[kind])
        for kind, is_suspect in kinds.items():
            on_host.add(own := habits[kind] if is_suspect else ())
            found[kind] = self._modelled(kind) + self._rare(kind, on_host)
            on_host.remove(own)
        return found

    def score(self, host: Host) -> list[Incident]:
        """Every incident, flagged or not. Trees that are alike and have no sign are given once."""
        incidents = incidents_of(host, self._weighed(host))
        firsts: dict[Process, dict[Profile, Process]] = {}
        kinds: dict[tuple[Profile, ...], bool] = {}
        for incident in incidents:
            is_suspect = any(sign.points >= SIGN for sign in incident.signs)
            for tree in incident.trees:
                first_of_kind = firsts[tree[0]] = {}
                for process in tree:
                    first_of_kind.setdefault(profile(process), process)
                kinds[tuple(first_of_kind)] = is_suspect or kinds.get(tuple(first_of_kind), False)
        statistics, distinct = self._statistics(kinds), dict[object, Incident]()
        for incident in incidents:
            trees = [firsts[tree[0]] for tree in incident.trees]
            if distinct.setdefault(incident if incident.signs else frozenset(trees[0]), incident) is not incident:
                continue
            # Each sign once, however often it recurs.
            strongest: dict[str, Sign] = {}
            for sign in sorted(incident.signs, key=lambda sign: -sign.points):
                strongest.setdefault(sign.text, sign)
            added = zip(strongest.values(), diminishing(sign.points for sign in strongest.values()), strict=True)
            incident.evidence = [(sign, points, host.process_of.get(sign.event)) for sign, points in added]
            if trees:
                best = max(trees, key=lambda tree: sum(points for points, _, _ in statistics[tuple(tree)]))
                for points, text, kind in statistics[tuple(best)]:
                    incident.evidence.append(
                        (Sign(points, text, best[kind].start or best[kind].first), points, best[kind])
                    )
            incident.evidence.sort(key=lambda piece: -piece[1])
        return list(distinct.values())


def collapsed(incidents: Iterable[Incident]) -> Iterator[Incident]:
    """The strongest incident of each story, with the others as its repeats."""
    by_story: dict[object, list[Incident]] = {}
    for incident in incidents:
        by_story.setdefault(incident.story, []).append(incident)
    for alike in by_story.values():
        strongest = max(alike, key=attrgetter("points"))
        strongest.repeats = [incident for incident in alike if incident is not strongest]
        yield strongest


def rank_points(incidents: list[Incident]) -> dict[Incident, float]:
    """More for signs that are rare on their host and among the recording's machines.

    They order findings and decide no verdict, or an attack could hide by spreading.
    """
    spread = Counter(sign.text for incident in incidents for sign, _, _ in incident.evidence if sign.is_known)
    return {
        incident: _MOST_RANK_SHARE
        * sum(
            points / incident.host.machines_with[sign.text] / (1 + math.log2(spread[sign.text]))
            for sign, points, _ in incident.evidence
            if sign.is_known
        )
        for incident in incidents
    }


def learn_baseline(hosts: Iterable[Host]) -> Baseline:
    habits: Counter[Habit] = Counter()
    routine: set[int] = set()
    for host in hosts:
        for tree in host.trees:
            habits.update(frozenset().union(*(each.habits for each in set(map(profile, tree)))))
        habits.update(habit for _, habit in _sources(host))
        routine.update(fingerprint(sign, host.process_of.get(sign.event)) for sign in host.signs)
    return Baseline(sorted((*habit, count) for habit, count in habits.items()), sorted(routine))
