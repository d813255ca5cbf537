"""Who judged a piece of evidence and when, and which write may follow."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from tocsin.detectors import KIND_OF_LINKS
from tocsin.findings import Finding, stable_id


class Judgement(msgspec.Struct, frozen=True):
    """A verdict that was given on `finding`, or taken back if `malicious` is null. `revision` counts from 1."""

    revision: int
    finding: str
    malicious: bool | None
    by: str
    given: float

    def __str__(self) -> str:
        deed = {True: "judged this a threat", False: "judged this harmless", None: "took a verdict back"}
        moment = datetime.fromtimestamp(self.given, UTC)
        return f"{self.by or 'An analyst'} {deed[self.malicious]} on {moment:%Y-%m-%d at %H:%M} UTC"


class Claim(NamedTuple):
    """A verdict to be written. `revision` is the latest that its writer has seen, if they say."""

    finding: Finding
    malicious: bool | None
    by: str = ""
    revision: int | None = None


class UnseenVerdictError(Exception):
    """The write would replace a verdict that its writer has not seen."""


def evidence_of(finding: Finding) -> str:
    """A link has an id of its own in each mail or file that holds it, and one history for all of them."""
    if finding.parent and finding.kind == KIND_OF_LINKS.name and (url := finding.details.get("url")):
        return stable_id(finding.kind, url)
    return finding.id


def standing(history: Sequence[Judgement]) -> list[Judgement]:
    """Each finding's last verdict, unless it was taken back, oldest first."""
    last = {each.finding: each for each in history}
    return [each for each in history if last[each.finding] is each and each.malicious is not None]


def check_seen(claim: Claim, history: Sequence[Judgement]) -> None:
    """A writer who names no revision has seen only their own verdicts."""
    if claim.revision is None:
        unseen = [each for each in standing(history) if each.by != claim.by and each.malicious != claim.malicious]
    else:
        unseen = list(history[claim.revision :])
    if unseen:
        raise UnseenVerdictError(f"{unseen[-1]}, which you had not seen, so nothing was changed")
