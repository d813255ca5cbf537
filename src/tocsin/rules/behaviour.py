"""What defenders look for, as the files in `behaviours/` describe it."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

# Points of evidence. A hint is common on ordinary machines; a proof hardly ever occurs there.
HINT, SIGN, STRONG, PROOF = 1.0, 2.0, 3.0, 4.0
_POINTS = {"hint": HINT, "sign": SIGN, "strong": STRONG, "proof": PROOF}
# A table in those files is named for the action that it describes. `command` is for any start and any script.
_ACTIONS = {"network": ("connect", "lookup")}
_FOLDER = Path(__file__).with_name("behaviours")
_TERM = re.compile(r"<([a-z_]+)>")


class Actor(NamedTuple):
    """A process and its parent: file names without `.exe`, and kinds of folder."""

    name: str
    place: str
    parent: str
    parent_place: str


class Behaviour(msgspec.Struct, eq=False, forbid_unknown_fields=True):
    """`text` completes a sentence whose subject is the process. The fields from `by` on are regular expressions.

    `by`, `at`, `under` and `under_at` must match the whole of the actor's four fields, and `unless` must not match its
    name. `pattern` must occur in the normalised command line, path or key, and `also` in the command line or value.
    """

    text: str
    weight: Literal["hint", "sign", "strong", "proof"]
    attack: str
    by: str = ""
    at: str = ""
    under: str = ""
    under_at: str = ""
    unless: str = ""
    pattern: str = ""
    also: str = ""

    @property
    def points(self) -> float:
        return _POINTS[self.weight]

    def fits(self, actor: Actor) -> bool:
        wanted = zip((self.by, self.at, self.under, self.under_at), actor, strict=True)
        excused = self.unless and compiled(self.unless).fullmatch(actor.name)
        return not excused and all(compiled(pattern).fullmatch(value) for pattern, value in wanted if pattern)


@cache
def _terms() -> dict[str, str]:
    return tomllib.loads((_FOLDER / "terms.toml").read_text("utf-8"))


def _expanded(pattern: str) -> str:
    return _TERM.sub(lambda term: _expanded(_terms()[term[1]]), pattern)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(_expanded(pattern))


@cache
def behaviours_by_action() -> dict[str, list[Behaviour]]:
    found: dict[str, list[Behaviour]] = {}
    for path in sorted(_FOLDER.glob("*.toml")):
        tables = msgspec.toml.decode(path.read_bytes(), type=dict[str, list[Behaviour]]) if path.stem != "terms" else {}
        for name, behaviours in tables.items():
            for action in _ACTIONS.get(name, (name,)):
                found.setdefault(action, []).extend(behaviours)
    return found
