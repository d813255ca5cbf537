"""What is worked out about each process, once for each distinct event however often it repeats."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

import mmh3

from tocsin.detectors.events.event import REGISTRY_ACTIONS, Event
from tocsin.detectors.events.rarity import Habit
from tocsin.detectors.events.tokens import change_token, change_tokens, start_tokens
from tocsin.detectors.events.trees import Process
from tocsin.rules.behaviour import Actor, Behaviour, behaviours_by_action, compiled
from tocsin.rules.normalise import decoded, file_name, place, plain, plain_key
from tocsin.rules.prefilter import Prefilter

# Windows' own limit for a command line. Longer scripts are logged in pieces.
_LONGEST_TEXT = 32_768


class Match(NamedTuple):
    """`fingerprint` is equal for events that differ only in what normalising removes."""

    behaviour: Behaviour
    fingerprint: int


class Profile(NamedTuple):
    """Equal for processes that did the same. Each match has the position of its event, or -1 for the start."""

    tokens: tuple[str, ...]
    habits: frozenset[Habit]
    matches: tuple[tuple[Match, int], ...]


_UNSTARTED = Profile((), frozenset(), ())


@lru_cache(maxsize=1 << 14)
def _actor(image: str, parent_image: str) -> Actor:
    name, parent = (file_name(path).removesuffix(".exe") for path in (image, parent_image))
    return Actor(name, place(image), parent, place(parent_image))


@lru_cache(maxsize=1 << 14)
def _candidates(action: str, actor: Actor) -> list[tuple[Behaviour, re.Pattern[str], re.Pattern[str]]]:
    fitting = [each for each in behaviours_by_action().get(action, ()) if each.fits(actor)]
    return [(each, compiled(each.pattern), compiled(each.also)) for each in fitting]


@cache
def _commands() -> tuple[list[Behaviour], Prefilter]:
    """The behaviours that need only a pattern, whoever the actor is."""
    commands = behaviours_by_action()["command"]
    return commands, Prefilter([compiled(each.pattern).pattern for each in commands])


def _matches(action: str, actor: Actor, subject: str, value: str) -> tuple[Match, ...]:
    found = [
        each for each, pattern, also in _candidates(action, actor) if pattern.search(subject) and also.search(value)
    ]
    if action in ("start", "script"):
        commands, prefilter = _commands()
        found += [commands[at] for at in prefilter.possible(subject) if compiled(commands[at].pattern).search(subject)]
    fingerprint = mmh3.hash64(ascii((action, actor, subject, value)))[0] if found else 0
    return tuple(Match(behaviour, fingerprint) for behaviour in found)


@lru_cache(maxsize=1 << 15)
def _of_start(image: str, parent_image: str, command: str) -> Profile:
    actor, folder = _actor(image, parent_image), plain(image).rpartition("\\")[0]
    habits = {Habit("folder", "", folder)}
    if parent_image:
        habits.add(Habit("child", plain(actor.parent), plain(actor.name)))
    matches = tuple((match, -1) for match in _matches("start", actor, command, command))
    return Profile(tuple(dict.fromkeys(start_tokens(image, parent_image, command))), frozenset(habits), matches)


@lru_cache(maxsize=1 << 16)
def _of_change(image: str, action: str, target: str, text: str) -> tuple[Match, ...]:
    actor = _actor(image, "")
    if action != "script" and not _candidates(action, actor):
        return ()
    value = plain(decoded(text[:_LONGEST_TEXT]))
    subject = value if action == "script" else plain_key(target) if action in REGISTRY_ACTIONS else plain(target)
    return _matches(action, actor, subject[:_LONGEST_TEXT], value)


def command_matches(event: Event) -> tuple[Match, ...]:
    """For a command that is not a process's own, such as a new service's."""
    return _of_change("", "script", "", event.text)


def event_at(process: Process, position: int) -> Event:
    """The event that a match's position refers to."""
    if position < 0 or not process.events:
        return process.start or process.first
    return list(process.events.values())[position]


def first_sign(tree: list[Process]) -> Event:
    """The earliest event that shows a known behaviour, or else the tree's first."""
    signs = (event_at(process, matches[0][1]) for process in tree if (matches := profile(process).matches))
    return min(signs, key=lambda event: event.time, default=tree[0].first)


def profile(process: Process) -> Profile:
    started = _UNSTARTED
    if start := process.start:
        parent_image = start.parent_image or (process.parent.image if process.parent else "")
        started = _of_start(process.image, parent_image, plain(decoded(start.text[:_LONGEST_TEXT])))
    if not process.events:
        return started
    events, name = process.events.values(), plain(process.name.removesuffix(".exe"))
    changes = list(dict.fromkeys(map(change_token, events)))
    keys = {Habit("key", name, change.partition(":")[2]) for change in changes if change.startswith("set:")}
    matches = [
        (match, position)
        for position, event in enumerate(events)
        for match in _of_change(process.image, event.action, event.target, event.text)
    ]
    return Profile((*started.tokens, *change_tokens(changes)), started.habits | keys, (*started.matches, *matches))
