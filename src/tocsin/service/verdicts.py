"""Analysts' verdicts in force: a scan's answer follows them at once, whatever the model says."""

import threading
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from tocsin.findings import Finding, Reason
from tocsin.service.history import Claim, Judgement, evidence_of, standing
from tocsin.service.store import Store


class Verdicts:
    """A copy of all histories is in memory, so that a link check never waits for the database."""

    def __init__(self, store: Store) -> None:
        self._store, self._writing = store, threading.Lock()
        self._histories = store.histories()

    def history(self, finding: Finding) -> list[Judgement]:
        return self._histories.get(evidence_of(finding), [])

    def give(self, claims: Sequence[Claim]) -> None:
        with self._writing:
            self._histories.update(self._store.judge(claims))

    def applied(self, found: list[Finding]) -> list[Finding]:
        """Worst first. Those that a verdict touches are copies, with `details["review"]`."""
        if not self._histories:
            return found
        judged = {each.id: self._followed(each) for each in found if standing(self.history(each))}
        wholes = {each.id: each for each in found} if judged else {}
        for part in list(judged.values()):
            review = part.details["review"]
            while review["malicious"] and part.parent in wholes and part.parent not in judged:
                reason = f"It holds {part.subject[:200]}, which an analyst judged a threat"
                part = _annotated(wholes[part.parent], reason, review)
                judged[part.id] = part
                part.verdict, part.title, part.false_alarms = "malicious", "Holds a confirmed threat", None
        return sorted((judged.get(each.id, each) for each in found), key=lambda each: each.rank) if judged else found

    def _followed(self, finding: Finding) -> Finding:
        verdicts = standing(self.history(finding))
        # A link that is harmless by itself can still deceive in a mail, so a clearance from elsewhere is only shown.
        binding = [each for each in verdicts if each.malicious or each.finding == finding.id or not finding.parent]
        latest = (binding or verdicts)[-1]
        followed = _annotated(finding, str(latest), msgspec.to_builtins(latest))
        if binding:
            followed.verdict = "malicious" if latest.malicious else "unflagged"
            if followed.flagged != finding.flagged:
                followed.title = "Confirmed as a threat" if latest.malicious else "Cleared by an analyst"
                followed.false_alarms = None
        return followed


def _annotated(finding: Finding, reason: str, review: dict[str, object]) -> Finding:
    details = finding.details | {"review": review | {"model_verdict": finding.verdict}}
    return replace(finding, reasons=[Reason(reason, 0), *finding.reasons], details=details)
