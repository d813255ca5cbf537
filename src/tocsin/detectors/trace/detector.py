"""The `trace` detector. It has no model of its own, because none carries over from one tracer to another."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from tocsin.detectors.base import Detector, Part, Recording
from tocsin.detectors.learning.families import FamilyJudge, sample_frame
from tocsin.detectors.trace import KIND
from tocsin.detectors.trace.reading import read_traces
from tocsin.detectors.trace.trace import Trace, checked, observe
from tocsin.errors import InputError
from tocsin.findings import Entities, Finding, stable_id
from tocsin.intake.layout import find_layout
from tocsin.links.lists import Listing, Lists
from tocsin.models import choice
from tocsin.options import ScanOptions

if TYPE_CHECKING:
    import polars as pl

_TRACES_AT_ONCE = 256
_BLOCKED = "Trace of a blocked sample"
_NO_MODEL = (
    "no model for traces is shipped, as none carries over between tracers; "
    "train one on your own sandbox's with `tocsin train trace`, and pass it with --model"
)


class Traces(NamedTuple):
    part: Part
    traces: list[Trace]


class TraceDetector(Detector[Traces]):
    def __init__(self, options: ScanOptions) -> None:
        super().__init__(options)
        self._lists = Lists.of(options)
        model = choice.chosen(options.models, KIND.name)
        self._judge = FamilyJudge(model, KIND.unit, KIND.budget(options)) if model else None
        self._trained_columns = model.manifest.settings.get("reading", {}).get("sequences", ()) if model else ()

    def read(self, recording: Recording) -> Iterator[Traces]:
        (part,) = recording.parts
        layout = find_layout(part.source) if self._trained_columns and part.format == "table" else None
        traces = read_traces(part, self.options, sequence=layout.find(*self._trained_columns) if layout else None)
        while batch := list(islice(traces, _TRACES_AT_ONCE)):
            yield Traces(part, batch)

    def features(self, batch: Traces) -> pl.DataFrame:
        return sample_frame([observe(trace, checked(self.options.views)) for trace in batch.traces])

    def findings(self, batch: Traces) -> Iterator[Finding]:
        blocked = [self._blocked(trace) for trace in batch.traces]
        if self._judge is None:
            for trace, listing in zip(batch.traces, blocked, strict=True):
                if listing:
                    finding = _blank_finding(trace, observe(trace, ()).identity, batch.part, "--block")
                    listing.condemn(finding, _BLOCKED)
                    yield finding
            if not self._lists:
                raise InputError(_NO_MODEL)
            if not all(blocked):
                batch.part.coverage.refuse(_NO_MODEL)
            return
        samples = [observe(trace, checked(self._judge.views)) for trace in batch.traces]
        if not all(view.sketch.any() for sample in samples for view in sample.views.values()):
            raise InputError("the model needs register values, and this trace has none")
        verdicts = self._judge.judge(samples, self.options.all)
        for trace, sample, verdict, listing in zip(batch.traces, samples, verdicts, blocked, strict=True):
            if self._judge.unfamiliar_share(sample) > 0.5:
                batch.part.coverage.fall_short(
                    "most of a trace's APIs are new to the model; is it from another tracer?"
                )
            finding = _blank_finding(trace, sample.identity, batch.part, self._judge.name)
            finding.score, finding.verdict, finding.title, finding.reasons, finding.false_alarms, details = verdict
            finding.details |= details
            if listing:
                listing.condemn(finding, _BLOCKED)
            yield finding

    def _blocked(self, trace: Trace) -> Listing | None:
        """A table may name its samples by any of their hashes."""
        listing = self._lists.find_hash(trace.sha256, trace.name, *trace.other_hashes)
        return listing if listing and listing.blocked else None


def _blank_finding(trace: Trace, identity: str, part: Part, model: str) -> Finding:
    return Finding(
        id=stable_id("trace", trace.sha256, identity, "" if trace.name == part.source.name else trace.name),
        kind="trace",
        source=part.source.name,
        subject=trace.name,
        verdict="unflagged",
        score=0.0,
        title="",
        model=model,
        entities=Entities(hashes=[trace.sha256] if trace.sha256 else []),
        details={"calls": len(trace.calls)},
    )


DETECTOR = TraceDetector
