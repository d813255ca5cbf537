"""The `events` detector."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tocsin.detectors.base import Detector, Recording
from tocsin.detectors.events.model import FEATURE_VERSION, SHIPPED, UNIT, score_of, unpack
from tocsin.detectors.events.presentation import as_finding
from tocsin.detectors.events.profile import profile
from tocsin.detectors.events.reading import read_hosts
from tocsin.detectors.events.scoring import Scorer, collapsed
from tocsin.detectors.events.trees import Host
from tocsin.findings import FalseAlarms, Finding, iso, stable_id
from tocsin.learn import modelfile
from tocsin.options import ScanOptions

if TYPE_CHECKING:
    import polars as pl


class EventDetector(Detector[Host]):
    def __init__(self, options: ScanOptions) -> None:
        super().__init__(options)
        given = [path for path in map(Path, options.models) if getattr(modelfile.peek(path), "kind", None) == "events"]
        loaded = (modelfile.load(path, feature_version=FEATURE_VERSION) for path in given or [SHIPPED])
        # A baseline and a model from labelled logs may be given together. The baseline then sets the threshold.
        last_of_sort = {model.manifest.method == "baseline": model for model in loaded}
        models = [last_of_sort[is_baseline] for is_baseline in sorted(last_of_sort)]
        self._model, self._name = models[-1], " and ".join(model.name for model in models)
        self._scorer = Scorer(unpack(models[0]).ngrams, unpack(models[-1]).baseline)
        self._threshold = self._model.manifest.thresholds["suspicious"]
        if options.false_alarms and self._model.calibration:
            self._threshold = self._model.calibration.threshold(options.false_alarms)

    def read(self, recording: Recording) -> Iterator[Host]:
        return read_hosts(recording, self.options)

    def features(self, batch: Host) -> pl.DataFrame:
        """One row for each process."""
        import polars as pl

        rows = [
            (
                *(batch.name, batch.recording, iso(process.first.moment), process.pid, process.image, tree[0].pid),
                " ".join((found := profile(process)).tokens),
                sorted({match.behaviour.text for match, _ in found.matches}),
            )
            for tree in batch.trees
            for process in tree
        ]
        names = ("host", "recording", "time", "pid", "image", "root_pid", "ngrams", "behaviours")
        types = (pl.String, pl.String, pl.String, pl.Int64, pl.String, pl.Int64, pl.String, pl.List(pl.String))
        return pl.DataFrame(rows, schema=dict(zip(names, types, strict=True)), orient="row")

    def findings(self, batch: Host) -> Iterator[Finding]:
        calibration, used = self._model.calibration, set()
        scored = self._scorer.score(batch)
        for tree in collapsed([tree for tree in scored if tree.evidence and score_of(tree.points) >= self._threshold]):
            root = min((each[0] for each in (tree.processes, *tree.repeats)), key=lambda root: root.first.time)
            # Without the root's time, so that the id holds while a watched log's window moves on.
            identity = stable_id("events", batch.recording, batch.name.lower(), root.pid, root.name)
            identity = stable_id(identity, root.first.time) if identity in used else identity
            used.add(identity)
            rate = FalseAlarms(float(calibration.rate(score_of(tree.points))), UNIT) if calibration else None
            yield as_finding(tree, identity, self._name, rate)


DETECTOR = EventDetector
