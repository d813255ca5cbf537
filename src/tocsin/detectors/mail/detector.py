"""The `mail` detector."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tocsin.detectors import KIND_OF_LINKS
from tocsin.detectors.base import Contents, Detector, Part, Recording
from tocsin.detectors.mail import KIND
from tocsin.detectors.mail.judging import report, sender
from tocsin.detectors.mail.judging.examine import Examined, Examiner
from tocsin.detectors.mail.judging.model import METHOD, SIGNS, SignModel, as_rows
from tocsin.detectors.mail.reading.mailbox import read_messages
from tocsin.detectors.mail.reading.message import Message
from tocsin.findings import Coverage, Finding, Place, Reason, Verdict
from tocsin.intake import limits
from tocsin.learn.correction import Correction, log_odds, probability
from tocsin.links.judged import LinkJudge
from tocsin.models import choice, modelfile
from tocsin.models.thresholds import Thresholds
from tocsin.options import ScanOptions

if TYPE_CHECKING:
    import polars as pl

    from tocsin.detectors.learning.adapting import Learner
    from tocsin.learn.predictor import Predictor

_MESSAGES_PER_BATCH = 200
_BYTES_PER_BATCH = 16 * limits.MIB
_MOST_REASONS = 8


@dataclass
class Messages:
    part: Part
    messages: list[Examined] = field(default_factory=list)


class _Floor(NamedTuple):
    """The least verdict that something outside the model gives a message."""

    verdict: Verdict
    title: str
    reasons: list[Reason]


def examined_batches(part: Part, examiner: Examiner) -> Iterator[Messages]:
    waiting: list[Message] = []
    size = 0
    for message in read_messages(part):
        waiting.append(message)
        size += sum(len(piece.content) for piece in message.pieces)
        if len(waiting) == _MESSAGES_PER_BATCH or size > _BYTES_PER_BATCH:
            yield Messages(part, examiner.examine(waiting))
            waiting, size = [], 0
    if waiting:
        yield Messages(part, examiner.examine(waiting))


class MailDetector(Detector[Messages]):
    def __init__(self, options: ScanOptions) -> None:
        super().__init__(options)
        self._examiner = Examiner(LinkJudge(KIND_OF_LINKS.name, options))
        model = choice.chosen(options.models, KIND.name) or modelfile.load(KIND.shipped["mail"])
        self._model: SignModel | Predictor
        if model.manifest.method == METHOD:
            self._model = SignModel.from_model(model)
        else:
            from tocsin.learn import predictor

            self._model = predictor.Predictor.from_model(model)
        self._thresholds = Thresholds.of(model, KIND.unit, KIND.budget(options))
        self._correction = Correction.among(options.models, KIND.name, model.name)
        if self._correction:
            self._thresholds = self._correction.thresholds(self._thresholds, KIND.budget(options))
        self._saved = model
        self.model_name = self._correction.name if self._correction else model.name

    def learner(self) -> Learner:
        from tocsin.detectors.mail.adapting import MailLearner

        return MailLearner(self._saved, self._model, KIND.budget(self.options))

    def read(self, recording: Recording) -> Iterator[Messages]:
        return examined_batches(recording.parts[0], self._examiner)

    def features(self, batch: Messages) -> pl.DataFrame:
        import polars as pl

        names = [
            (each.message.source.name, each.envelope.sender.address, each.envelope.subject) for each in batch.messages
        ]
        signs = pl.from_numpy(as_rows([each.signs for each in batch.messages]), list(SIGNS), orient="row")
        return pl.DataFrame(names, ["source", "from", "subject"], orient="row").hstack(signs)

    def findings(self, batch: Messages) -> Iterator[Finding | Coverage]:
        rows = as_rows([each.signs for each in batch.messages])
        scores, shifts = self._model.predict(rows).scores, np.zeros(len(rows))
        if self._correction:
            from tocsin.detectors.mail.adapting import correction_features, traits_of

            shifts = self._correction.shift(correction_features(traits_of(batch.messages)))
            scores = probability(log_odds(scores) + shifts)
        for at, examined in enumerate(batch.messages):
            finding = report.blank_finding(examined, self.model_name or "")
            finding.score = float(scores[at])
            finding.verdict = self._thresholds.verdict(finding.score)
            finding.title, finding.false_alarms = (
                report.TITLES[finding.verdict],
                self._thresholds.false_alarms(scores[at]),
            )
            if finding.flagged or self.options.all:
                finding.reasons = _reasons(examined, self._model.amounts(rows[at : at + 1])[0].tolist(), shifts[at])
            contents = self._attachments(examined.message, batch.part.coverage)
            attached = [each for each in contents.findings if each.flagged]
            for floor in self._floors(examined, attached):
                self._raise(finding, floor)
            if finding.flagged:
                report.add_evidence(finding, examined, attached)
            yield finding
            yield from self._link_findings(examined, finding)
            yield from contents.within(finding)

    def _attachments(self, message: Message, coverage: Coverage) -> Contents:
        """Also puts what could not be read or judged into the coverage of the message's file."""
        where = message.source.name.removeprefix(coverage.source).lstrip("!")
        pieces = enumerate(message.attachments, 1)
        sources = [
            message.source.part(piece.name or f"part-{number}", piece.content, is_enclosed=True)
            for number, piece in pieces
        ]
        contents = self.scan_parts(sources) if sources else Contents([], [])
        unread = [each.source for each in contents.coverage if each.status in ("partial", "unassessed")]
        faults = [f"{name.removeprefix(message.source.name + '!')} was not assessed in full" for name in unread]
        for fault in (*message.faults, *faults):
            coverage.fall_short(f"{where}: {fault}" if where else fault)
        coverage.leave_unjudged(message.is_encrypted, "encrypted messages")
        return contents

    def _floors(self, examined: Examined, attached: list[Finding]) -> Iterator[_Floor]:
        envelope, brands, lists = examined.envelope, self._examiner.brands, self._examiner.links.overrides.lists
        for part in attached:
            if part.parent is None:
                name = part.source.removeprefix(examined.message.source.name + "!")
                lines = [reason.text for reason in part.reasons[:3]] or [part.title]
                reasons = [Reason(f"In {name}: {line}", 0, Place(source=part.source)) for line in lines]
                yield _Floor(
                    part.verdict,
                    f"Mail with a flagged {'message' if part.kind == KIND.name else 'attachment'}",
                    reasons,
                )
        for each in filter(None, (examined.domain, *examined.links)):
            if (override := each.override) and (override.final or override.owner) and override.verdict != "unflagged":
                title = (
                    "Mail with a blocked sender or link" if override.final else f"Mail that imitates {override.owner}"
                )
                yield _Floor(override.verdict, title, [Reason(override.reason, 0)])
        if (client := envelope.authentication.client) and (listing := lists.find_address(client)) and listing.blocked:
            yield _Floor("malicious", "Mail from a blocked server", [Reason(listing.reason, 0)])
        own_sites = [site for sites in brands.protected.values() for site in sites]
        if examined.claim in brands.protected:
            yield _Floor("suspicious", f"Mail that claims to be from {brands.protected[examined.claim][0]}", [])
        elif envelope.sender.site in own_sites and sender.fails_authentication(envelope):
            yield _Floor("suspicious", f"Mail forged in the name of {envelope.sender.site}", [])

    def _raise(self, finding: Finding, floor: _Floor) -> None:
        thresholds = self._thresholds
        least = thresholds.suspicious if floor.verdict == "suspicious" else min(thresholds.malicious, 1)
        decides = finding.verdict not in (floor.verdict, "malicious")
        for reason in floor.reasons[:1] if decides else ():
            reason.weight = 1.0
        finding.reasons = [*floor.reasons, *finding.reasons][:_MOST_REASONS]
        if decides:
            finding.verdict, finding.title, finding.false_alarms = floor.verdict, floor.title, None
            finding.score = max(finding.score, least)

    def _link_findings(self, examined: Examined, whole: Finding) -> Iterator[Finding]:
        """A link in a message is flagged only if the message is."""
        flagged = report.links_that_matter(examined) if whole.flagged else []
        others = [each for each in examined.links if each not in flagged] if self.options.all else []
        yield from self._examiner.links.findings(flagged, whole, may_be_flagged=True)
        yield from self._examiner.links.findings(others, whole, may_be_flagged=False)


def _reasons(examined: Examined, amounts: list[float], shift: float) -> list[Reason]:
    """Each sign with its share of what all of them add to the score."""
    by_name = {name: max(amount, 0) for name, amount in zip(SIGNS, amounts, strict=True)}
    total = sum(by_name[sign.name] for sign in examined.signs) or 1
    reasons = [Reason(sign.text, round(by_name[sign.name] / total, 4)) for sign in examined.signs]
    learned = [Reason(f"Your analysts' verdicts on similar mail raise its odds {np.exp(shift):.0f} times", 0)]
    return [*learned * bool(shift > 1), *sorted(reasons, key=lambda reason: -reason.weight)][:_MOST_REASONS]


DETECTOR = MailDetector
