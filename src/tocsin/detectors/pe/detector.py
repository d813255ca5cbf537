"""The `pe` detector."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from tocsin.detectors.base import Detector, Recording
from tocsin.detectors.pe import KIND
from tocsin.detectors.pe.judging import evidence
from tocsin.detectors.pe.judging.signature import Verification, verify
from tocsin.detectors.pe.reading.rows import read_rows, vectorised
from tocsin.detectors.pe.reading.specimen import Specimen, read_specimen
from tocsin.ember import published
from tocsin.ember.features.ember import EMBER2024
from tocsin.ember.features.record import Record
from tocsin.ember.verdict import EmberModel, Measured, TrainedModel, VerdictModel, feature_set
from tocsin.errors import InputError, TocsinError
from tocsin.findings import Coverage, Entities, Finding, Reason, stable_id
from tocsin.learn.correction import Correction
from tocsin.links.lists import Listing, Lists
from tocsin.models import choice, modelfile
from tocsin.options import ScanOptions

if TYPE_CHECKING:
    import polars as pl

    from tocsin.detectors.learning.adapting import Learner
    from tocsin.detectors.learning.families import FamilyJudge

_ROWS_AT_ONCE = 1000
_TITLES = {"malicious": "Very like malicious programs", "suspicious": "Like malicious programs"}


@dataclass
class Sighting:
    specimen: Specimen
    coverage: list[Coverage]
    blocked: Listing | None = None
    _measured: dict[VerdictModel, Measured] = field(default_factory=dict)

    def measured(self, model: VerdictModel, record: Record) -> Measured:
        """Kept, because the service asks again for what it learns from."""
        if model not in self._measured:
            self._measured[model] = model.measure(record)
        return self._measured[model]


class ProgramDetector(Detector[Sighting | list[Record]]):
    """A batch is one sample, or some rows of an EMBER data set."""

    def __init__(self, options: ScanOptions) -> None:
        super().__init__(options)
        self._lists = Lists.of(options)
        self._budget = KIND.budget(options)
        self._families: FamilyJudge | None = None
        if families := choice.chosen(options.models, KIND.name, fits=lambda model: model.features == "views"):
            from tocsin.detectors.learning.families import FamilyJudge

            self._families = FamilyJudge(families, KIND.unit, self._budget)
        self._why_no_model: str | None = None
        self._given = self._given_model()

    def _given_model(self) -> VerdictModel | None:
        for path in reversed(self.options.models):
            if modelfile.peek(Path(path)) is None:
                return EmberModel(Path(path))
            if trained := choice.chosen([path], KIND.name, fits=lambda model: model.features != "views"):
                return TrainedModel(trained)
        return None

    @cached_property
    def verdicts(self) -> VerdictModel | None:
        """None if a family model gives the verdicts, or the download failed, which is not tried again for each file."""
        if not self._given and self._families and self._families.knows_harmless:
            return None
        try:
            model = self._given or EmberModel(published.pull(offline=self.options.offline))
        except TocsinError as error:
            self._why_no_model = f"there is no model to judge programs with: {error}; {published.HOW_TO_GET}"
            return None
        model.correction = Correction.among(self.options.models, KIND.name, model.name)
        model.name = model.correction.name if model.correction else model.name
        return model

    def learner(self) -> Learner | None:
        from tocsin.detectors.pe.adapting import learner_for

        return learner_for(self.verdicts) if self.verdicts else None

    def read(self, recording: Recording) -> Iterator[Sighting | list[Record]]:
        first = recording.parts[0]
        if first.format == "rows":
            rows = read_rows(first.source, first.coverage)
            yield from iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), [])
            return
        specimen = read_specimen(recording)
        for part in recording.parts:
            part.coverage.read = 1
        listing = self._lists.find_content(specimen.data or specimen.listing)
        if listing and not listing.blocked:
            first.coverage.note("its SHA-256 is on the --allow list")
            return
        listing = listing or self._listed_signer(specimen)
        if listing and not listing.blocked:
            first.coverage.note(f"its signature is valid. {listing.reason}")
            return
        if specimen.program and specimen.program.missing_bytes:
            first.coverage.fall_short(f"it is cut off: its last {specimen.program.missing_bytes:,} bytes are missing")
        yield Sighting(specimen, [part.coverage for part in recording.parts], listing)

    def _listed_signer(self, specimen: Specimen) -> Listing | None:
        """Anyone can write a name into a certificate, so only a valid signature counts."""
        signature = verify(specimen.data) if specimen.program and self._lists.names_signers else None
        return self._lists.find_signer(signature.signer or "") if signature and signature.state == "valid" else None

    def features(self, batch: Sighting | list[Record]) -> pl.DataFrame:
        import polars as pl

        if isinstance(batch, list):
            records, subjects = batch, [record.sha256 for record in batch]
        elif self.options.views or not batch.specimen.program:
            from tocsin.detectors.learning.families import sample_frame
            from tocsin.detectors.pe import views

            return sample_frame([views.observe(batch.specimen, views.checked(self.options.views))])
        else:
            records, subjects = [batch.specimen.program.record], [batch.specimen.name]
        features = feature_set(self.options.features or EMBER2024.name)
        names = pl.DataFrame({"subject": subjects, "sha256": [record.sha256 for record in records]})
        return names.hstack(pl.from_numpy(vectorised(features, records), features.columns, orient="row"))

    def findings(self, batch: Sighting | list[Record]) -> Iterator[Finding]:
        if isinstance(batch, list):
            raise InputError("it holds a data set's rows, not a program; `tocsin evaluate` measures a model on them")
        finding = self._by_verdict_model(batch)
        if self._families:
            finding = self._with_family(batch, self._families, finding)
        if finding and batch.specimen.program:
            _weigh_signature(verify(batch.specimen.data, digest_only=True), finding)
        if batch.blocked:
            finding = finding or _blank_finding(batch.specimen.name, batch.specimen.sha256, "--block")
            batch.blocked.condemn(finding, "Blocked program")
        if finding and (finding.flagged or self.options.all):
            if program := batch.specimen.program:
                finding.details = evidence.details(program, verify(batch.specimen.data)) | finding.details
                finding.attack = [
                    capability["attack"] for capability in finding.details["capabilities"] if finding.flagged
                ]
                finding.pictures = evidence.pictures(program, batch.specimen.data) if finding.flagged else []
            yield finding

    def _by_verdict_model(self, sighting: Sighting) -> Finding | None:
        if not (program := sighting.specimen.program):
            if not self._families and not sighting.blocked:
                raise InputError("a listing or picture of a program can be judged only by a family model; pass --model")
            return None
        if (model := self.verdicts) is None:
            if self._why_no_model and self._families:
                sighting.coverage[0].note("only its family was judged, not whether it is malicious")
            elif self._why_no_model:
                sighting.coverage[0].refuse(self._why_no_model)
                facts = evidence.details(program, verify(sighting.specimen.data))
                for line in [*facts["evidence"], f"SHA-256 {facts['sha256']}, imphash {facts['imphash'] or 'none'}"]:
                    sighting.coverage[0].note(line)
            return None
        judgement = model.judge(
            program.record, self._budget, self.options.all, sighting.measured(model, program.record)
        )
        finding = _blank_finding(sighting.specimen.name, program.record.sha256, model.name)
        finding.score, finding.verdict, finding.false_alarms, finding.reasons, label = judgement
        finding.title = _TITLES.get(judgement.verdict, "Below the threshold for programs")
        finding.details |= {"label": label} if label else {}
        return finding

    def _with_family(self, sighting: Sighting, judge: FamilyJudge, finding: Finding | None) -> Finding:
        """Beside a verdict, the family only adds its name. The score stays the verdict model's own."""
        from tocsin.detectors.pe import views

        sample = views.observe(sighting.specimen, views.checked(judge.views))
        for note in sample.notes:
            sighting.coverage[0].note(note)
        (family,) = judge.judge([sample], self.options.all)
        if finding is None:
            finding = _blank_finding(sample.name, sample.identity, judge.name)
            finding.score, finding.verdict, finding.title, finding.reasons, finding.false_alarms, _ = family
        elif family.verdict != "unflagged" and not finding.flagged:
            changes = {"verdict": family.verdict, "title": family.title, "reasons": family.reasons}
            finding = msgspec.structs.replace(finding, **changes, false_alarms=family.false_alarms)
            finding.model = f"{finding.model} and {judge.name}"
        else:
            finding.title = f"{finding.title}. {family.title}"
            finding.reasons = [*finding.reasons[:2], *family.reasons, *finding.reasons[2:]]
            finding.model = f"{finding.model} and {judge.name}"
        finding.details |= family.details
        return finding


def _weigh_signature(signature: Verification, finding: Finding) -> None:
    """The score stays the model's own, and a valid signature never lowers a verdict: certificates get stolen."""
    if signature.state == "changed":
        finding.reasons = [Reason(signature.sentence, float(not finding.flagged)), *(finding.reasons * finding.flagged)]
        if not finding.flagged:
            finding.verdict, finding.title, finding.false_alarms = "suspicious", "Changed after it was signed", None


def _blank_finding(name: str, sha256: str, model: str) -> Finding:
    return Finding(
        id=stable_id("pe", sha256),
        kind="pe",
        source=name,
        subject=name,
        verdict="unflagged",
        score=0.0,
        title="",
        model=model,
        entities=Entities(hashes=[sha256]),
        details={"sha256": sha256},
    )


DETECTOR = ProgramDetector
