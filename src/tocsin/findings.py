"""The records that a scan produces. Their JSON form is the JSON Lines contract."""

import hashlib
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import Struct, field

Verdict = Literal["malicious", "suspicious", "unflagged"]
Status = Literal["assessed", "partial", "unassessed", "ignored"]

_VERDICT_ORDER = {"malicious": 0, "suspicious": 1, "unflagged": 2}
_MOST_NOTES = 20
_MOST_UNJUDGED = 1000


class Place(Struct, frozen=True, gc=False, omit_defaults=True):
    """Where in the evidence something lies. Records and lines count from 1, and offsets in bytes from 0."""

    source: str | None = None
    record: int | None = None
    line: int | None = None
    offset: int | None = None


class Rule(Struct, frozen=True, gc=False, omit_defaults=True):
    title: str
    id: str | None = None
    author: str | None = None


class Reason(Struct, gc=False, omit_defaults=True):
    """A statement that can be checked against the input, and how much it weighs beside the finding's others."""

    text: str
    weight: float
    where: Place | None = None
    rule: Rule | None = None


class FalseAlarms(Struct, frozen=True, gc=False, omit_defaults=True, repr_omit_defaults=True):
    """How often harmless evidence scored at least this high, `per` link, program, host-day and so on.

    An `extrapolated` rate is for a score above every harmless one: it continues their trend, and was not measured.
    """

    rate: float
    per: str
    extrapolated: bool = False


class Entities(Struct, gc=False):
    """What a finding is about, in the terms by which cases are joined."""

    hosts: list[str] = []
    addresses: list[str] = []
    domains: list[str] = []
    hashes: list[str] = []
    users: list[str] = []


class Step(Struct, gc=False):
    """One of the events behind a finding, for a timeline. `time` is ISO 8601."""

    time: str
    host: str
    what: str


class Curve(Struct, tag="curve"):
    """A few hundred evenly spaced values. `marked` is the half-open range of them that the finding is about."""

    label: str
    values: list[float]
    first: str = ""
    last: str = ""
    marked: tuple[int, int] | None = None
    states: list[int] = []


class TreeNode(Struct):
    depth: int
    label: str
    detail: str = ""
    flagged: bool = False


class Tree(Struct, tag="tree"):
    """Nodes in depth-first order."""

    label: str
    nodes: list[TreeNode]


class Bitmap(Struct, tag="bitmap"):
    """A small grey picture, one byte a pixel, row by row."""

    label: str
    width: int
    pixels: bytes


Picture = Curve | Tree | Bitmap


class Finding(Struct, tag="finding", kw_only=True):
    """One subject or incident, with the verdict on it. `parent` is the id of the whole that it was found in."""

    schema: int = 1
    id: str
    parent: str | None = None
    kind: str
    source: str
    subject: str
    verdict: Verdict
    score: float
    title: str
    reasons: list[Reason] = []
    start: str | None = None
    end: str | None = None
    attack: list[str] = []
    false_alarms: FalseAlarms | None = None
    model: str
    entities: Entities = field(default_factory=Entities)
    details: dict[str, Any] = {}
    steps: list[Step] = []
    pictures: list[Picture] = []

    @property
    def flagged(self) -> bool:
        return self.verdict != "unflagged"

    @property
    def rank(self) -> tuple[int, float, float]:
        """Sorts the worst first. Scores compare only within a kind, so the false-alarm rate comes before them."""
        rate = self.false_alarms.rate if self.false_alarms else float("inf")
        return _VERDICT_ORDER[self.verdict], rate, -self.score


class Chapter(Struct, gc=False):
    """A line of a case's story: a finding, and how many more there are like it."""

    time: str | None
    where: str
    what: str
    tactics: list[str]
    finding: str
    more: int = 0


class Case(Struct, tag="case", kw_only=True):
    """Findings that tell one story. `machines` has each affected one with all of its names and addresses."""

    schema: int = 1
    id: str
    title: str
    findings: list[str]
    joined_by: list[str]
    verdict: Verdict = "suspicious"
    start: str | None = None
    end: str | None = None
    machines: list[list[str]] = []
    accounts: list[str] = []
    outside: list[str] = []
    story: list[Chapter] = []


class Unjudged(Struct, gc=False):
    """Records of one type that could show an attack, and that were read and not judged."""

    what: str
    count: int
    machine: str | None = None


class Coverage(Struct, tag="coverage", kw_only=True):
    """What became of one input."""

    schema: int = 1
    kind: str | None
    source: str
    status: Status = "assessed"
    read: int = 0
    skipped: int = 0
    suppressed: int = 0
    unjudged: list[Unjudged] = []
    notes: list[str] = []

    def note(self, text: str) -> None:
        if text not in self.notes and len(self.notes) < _MOST_NOTES:
            self.notes.append(text)

    def skip(self, count: int, cause: str) -> None:
        """Count records that could not be read."""
        if count:
            self.skipped += count
            self.fall_short(cause)

    def leave_unjudged(self, count: int, what: str, machine: str | None = None) -> None:
        """Count records that could show an attack and that nothing judged. `what` is plural: "failed logons"."""
        if not count:
            return
        if len(self.unjudged) < _MOST_UNJUDGED:
            self.unjudged.append(Unjudged(what, count, machine))
        self.fall_short(f"not judged: {what}{f' on {machine}' if machine else ''} ({count:,})")

    def fall_short(self, cause: str) -> None:
        """Some of the input was not read or not judged."""
        self.note(cause)
        if self.status == "assessed":
            self.status = "partial"

    def refuse(self, cause: str) -> None:
        """The input could not be judged."""
        self.status = "unassessed"
        if cause not in self.notes:
            self.notes.insert(0, cause)


class Recovery(Struct, tag="recovery", kw_only=True):
    """From `watch`: the incident of the finding with this `id` is over."""

    schema: int = 1
    id: str
    subject: str
    title: str
    start: str | None
    end: str | None


Record = Finding | Case | Coverage


def stable_id(*parts: object) -> str:
    """An id that is the same for the same evidence. Leave file names out of `parts`: files get moved."""
    return hashlib.blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=8).hexdigest()


def instant(time: str) -> datetime:
    """For putting times in order. One without a zone is taken for UTC."""
    moment = datetime.fromisoformat(time)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def iso(moment: datetime) -> str:
    """ISO 8601 to the second, with Z for UTC, and with no zone for a time that has none."""
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")
