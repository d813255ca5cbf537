"""What the statistics know of a process, and what a baseline knows of a sign."""

from functools import lru_cache
from typing import NamedTuple

import mmh3

from tocsin.detectors.events.judging.actors import account_of, gist
from tocsin.detectors.events.judging.rarity import Habit
from tocsin.detectors.events.judging.signs import Sign
from tocsin.detectors.events.judging.tokens import change_token, change_tokens, start_tokens
from tocsin.detectors.events.judging.trees import Process
from tocsin.detectors.events.reading.event import REGISTRY_ACTIONS
from tocsin.rules.normalise import decoded, place, plain, plain_key, program_name

# Windows' own limit for a command line. Longer scripts are logged in pieces.
_LONGEST_TEXT = 32_768


class Profile(NamedTuple):
    """Equal for processes that did the same."""

    tokens: tuple[str, ...]
    habits: frozenset[Habit]


class Actor(NamedTuple):
    """Stored baselines hold hashes of how this prints, so its name and fields must stay."""

    name: str
    place: str
    parent: str
    parent_place: str


_UNSTARTED = Profile((), frozenset())


def _plain_text(text: str) -> str:
    return plain(decoded(text[:_LONGEST_TEXT]))


@lru_cache(maxsize=1 << 15)
def _of_start(image: str, parent_image: str, command: str) -> Profile:
    habits = {Habit("folder", "", plain(image).rpartition("\\")[0])}
    if parent_image:
        habits.add(Habit("child", plain(program_name(parent_image)), plain(program_name(image))))
    return Profile(tuple(dict.fromkeys(start_tokens(image, parent_image, command))), frozenset(habits))


def profile(process: Process) -> Profile:
    # Every console program gets one, so it says nothing of its own.
    start = None if process.name == "conhost.exe" and place(process.image) == "system" else process.start
    started = _of_start(process.image, start.parent_image, _plain_text(start.text)) if start else _UNSTARTED
    if not process.events:
        return started
    name, changes = plain(program_name(process.image)), list(dict.fromkeys(map(change_token, process.events.values())))
    keys = {Habit("key", name, change.partition(":")[2]) for change in changes if change.startswith("set:")}
    return Profile((*started.tokens, *change_tokens(changes)), started.habits | keys)


def fingerprint(sign: Sign, process: Process | None) -> int:
    """Equal for events that differ only in what normalising removes."""
    event, action = sign.event, sign.event.action
    facts: tuple[object, ...]
    if process is None or action == "other":
        facts = (sign.text, plain(event.image) if process else account_of(event), plain(gist(event)))
    else:
        actor = Actor(
            program_name(process.image),
            place(process.image),
            program_name(event.parent_image),
            place(event.parent_image),
        )
        value = _plain_text(event.text)
        target = (plain_key if action in REGISTRY_ACTIONS else plain)(event.target)
        facts = (action, actor, (value if action in ("start", "script") else target)[:_LONGEST_TEXT], value)
    return mmh3.hash64(ascii(facts))[0]
