"""A process as the n-grams that the model reads (after Berlin, Slater and Saxe 2015).

No host, user or tool can be named in a token: only Windows' own programs keep their names, and of an argument only a
switch, a leading verb or the kind of a path is kept.
"""

import re
from functools import lru_cache
from itertools import pairwise

from tocsin.detectors.events.reading.event import NETWORK_ACTIONS, REGISTRY_ACTIONS, Event
from tocsin.rules.normalise import extension, file_name, place, plain, plain_key

MOST_CHANGES = 64
_MOST_ARGUMENTS = 24
_KEY_DEPTH = 6
_ARGUMENT = re.compile(r'"([^"]*)"?|([^\s"]+)')
_SWITCH = re.compile(r"(?:--?|/)([a-z]{1,24})(?:[:=]|$)")
_VERB = re.compile("[a-z]{2,16}")
_TAKES_VERBS = {f"{name}.exe" for name in ("reg", "sc", "net", "net1", "netsh", "wmic", "wevtutil", "vssadmin")}
_IN_WINDOWS = re.compile(r"\\(system32|syswow64|microsoft\.net)\\|\\(explorer|regedit|hh)\.exe$")


@lru_cache(maxsize=1 << 14)
def program_token(image: str) -> str:
    where = place(image)
    return (
        plain(file_name(image)).replace(" ", "_")
        if where == "system" and _IN_WINDOWS.search(image.lower())
        else f"({where})"
    )


def _argument_token(argument: str) -> str:
    if switch := _SWITCH.match(argument):
        return f"-{switch[1]}"
    if "://" in argument:
        return "(link)"
    if argument.startswith("hk"):
        return "(key)"
    return f"({place(argument)}{extension(argument)})" if "\\" in argument else "(word)"


def start_tokens(image: str, parent_image: str, command: str) -> list[str]:
    """`command` is already plain."""
    program, parent = program_token(image), program_token(parent_image)
    arguments = [quoted or bare for quoted, bare in _ARGUMENT.findall(command[:2000])[1:_MOST_ARGUMENTS]]
    shape = [program]
    for position, argument in enumerate(arguments):
        is_verb = position < 2 and program in _TAKES_VERBS and _VERB.fullmatch(argument)
        if (token := argument if is_verb else _argument_token(argument)) != "(word)":
            shape.append(token)
    tokens = [f"runs:{program}", *(f"argument:{token}" for token in shape[1:])]
    tokens += [f"command:{first}_{second}" for first, second in pairwise(shape)]
    return [*tokens, f"parent:{parent}", f"lineage:{parent}>{program}"] if parent_image else tokens


@lru_cache(maxsize=1 << 16)
def _region(in_registry: bool, target: str) -> str:
    if in_registry:
        return "\\".join(plain_key(target).split("\\")[:-1][:_KEY_DEPTH]).replace(" ", "_")
    # Only the extension of a file's name is kept, which also does away with temporary names.
    return f"({place(target)}{extension(target.lower())})"


def change_token(event: Event) -> str:
    """What an event did, and to what kind of file or which part of the registry."""
    if event.action in NETWORK_ACTIONS or event.action == "script":
        return event.action
    return f"{event.action}:{_region(event.action in REGISTRY_ACTIONS, event.target)}"


def change_tokens(changes: list[str]) -> list[str]:
    """Distinct changes in their order, alone and in pairs."""
    first = changes[:MOST_CHANGES]
    return [*first, *(f"{earlier}>{later}" for earlier, later in pairwise(first))]
