"""The `events` detector."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tocsin.detectors.base import Detector, Recording
from tocsin.detectors.events import KIND
from tocsin.detectors.events.judging.hosts import Host, read_hosts
from tocsin.detectors.events.judging.incidents import Incident
from tocsin.detectors.events.judging.model import FEATURE_VERSION, SHIPPED, score_of, unpack
from tocsin.detectors.events.judging.presentation import as_finding
from tocsin.detectors.events.judging.profile import profile
from tocsin.detectors.events.judging.scoring import Scorer, collapsed, rank_points
from tocsin.findings import Finding, iso
from tocsin.links.lists import Lists
from tocsin.models import choice, modelfile
from tocsin.models.thresholds import Thresholds
from tocsin.options import ScanOptions
from tocsin.rules import library
from tocsin.rules.options import RuleOptions

if TYPE_CHECKING:
    import polars as pl


class EventDetector(Detector[Host]):
    def __init__(self, options: ScanOptions) -> None:
        super().__init__(options)
        # A baseline and a model from labelled logs may be given together. The baseline then sets the threshold.
        trained = choice.chosen(options.models, KIND.name, FEATURE_VERSION, lambda model: model.method != "baseline")
        baseline = choice.chosen(options.models, KIND.name, FEATURE_VERSION, lambda model: model.method == "baseline")
        shipped = modelfile.load(SHIPPED)
        models = [model for model in (trained, baseline) if model] or [shipped]
        parts = list(map(unpack, models))
        noise = parts[0].noise or unpack(shipped).noise or {}
        self._name = " and ".join(model.name for model in models)
        self._scorer = Scorer(parts[0].ngrams, parts[-1].baseline, noise)
        self._thresholds = Thresholds.of(models[-1], KIND.unit, KIND.budget(options))
        self._rules, self._lists = library.load(options.of(RuleOptions).rules), Lists.of(options)

    def read(self, recording: Recording) -> Iterator[Host]:
        hosts = read_hosts(recording, self.options, self._rules, self._lists)
        # Once for a recording, which may have hundreds of files.
        judged = (part.coverage for part in recording.parts if part.coverage.status in ("assessed", "partial"))
        if coverage := max(judged, key=lambda coverage: coverage.read, default=None):
            coverage.notes += library.notes(self._rules) if coverage.read else ()
        return hosts

    def features(self, batch: Host) -> pl.DataFrame:
        """One row for each process."""
        import polars as pl

        behaviours = defaultdict(set)
        for sign in batch.signs:
            behaviours[batch.process_of.get(sign.event)].add(sign.text)
        rows = [
            (
                *(batch.name, batch.recording, iso(process.first.moment), process.pid, process.image, tree[0].pid),
                " ".join(profile(process).tokens),
                sorted(behaviours.get(process, ())),
            )
            for tree in batch.trees
            for process in tree
        ]
        names = ("host", "recording", "time", "pid", "image", "root_pid", "ngrams", "behaviours")
        types = (pl.String, pl.String, pl.String, pl.Int64, pl.String, pl.Int64, pl.String, pl.List(pl.String))
        return pl.DataFrame(rows, schema=dict(zip(names, types, strict=True)), orient="row")

    def _is_flagged(self, incident: Incident) -> bool:
        reaches = incident.points > 0 and score_of(incident.points) >= self._thresholds.suspicious
        return reaches or any(sign.listing for sign in incident.signs)

    def findings(self, batch: Host) -> Iterator[Finding]:
        incidents = self._scorer.score(batch)
        further = rank_points(incidents)
        for incident in collapsed(filter(self._is_flagged, incidents)):
            rate = self._thresholds.false_alarms(score_of(incident.points))
            yield as_finding(incident, score_of(incident.points + further[incident]), self._name, rate)


DETECTOR = EventDetector
