"""Known findings that the user has chosen to silence for a while."""

import logging
import re
from datetime import date
from pathlib import Path

import msgspec

from tocsin.detectors import kind_named
from tocsin.errors import TocsinError
from tocsin.findings import Finding
from tocsin.intake.source import Source, cause_of


class Suppression(msgspec.Struct, forbid_unknown_fields=True):
    """Silences the findings that match every one of `subject`, `kind` and `id` that it gives."""

    reason: str
    expires: date
    subject: str | None = None
    kind: str | None = None
    id: str | None = None

    def __post_init__(self) -> None:
        if not (self.subject or self.kind or self.id):
            raise ValueError("give a subject, a kind or an id")
        if not self.reason.strip():
            raise ValueError("give a reason")
        if self.kind:
            kind_named(self.kind)

    def matches(self, finding: Finding) -> bool:
        if self.kind not in (None, finding.kind) or self.id not in (None, finding.id):
            return False
        # Only * is special: links and counter names are full of ? and brackets.
        pattern = re.compile(".*".join(map(re.escape, (self.subject or "*").split("*"))), re.DOTALL)
        # A rule for one host must not silence an incident that has spread to others.
        subjects = finding.details.get("hosts", [finding.subject])
        is_whole = finding.details.get("host_count", 0) <= len(subjects) or self.subject in (None, "*")
        return is_whole and all(map(pattern.fullmatch, subjects))


class _File(msgspec.Struct, forbid_unknown_fields=True):
    suppress: list[Suppression] = []


def read_suppressions(path: str) -> list[Suppression]:
    try:
        rules = msgspec.toml.decode(Source(path, Path(path)).read_text(), type=_File).suppress
    except (OSError, TocsinError, msgspec.MsgspecError) as error:
        raise TocsinError(f"{path}: {cause_of(error)}") from error
    for rule in rules:
        if rule.expires < date.today():
            logging.getLogger("tocsin").warning("%s: the suppression %r expired on %s", path, rule.reason, rule.expires)
    return rules


def is_suppressed(finding: Finding, rules: list[Suppression]) -> bool:
    return finding.flagged and any(rule.matches(finding) and date.today() <= rule.expires for rule in rules)
