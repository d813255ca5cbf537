"""The `events` detector."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from tocsin.detectors.base import Detector, Recording
from tocsin.detectors.events import KIND
from tocsin.detectors.events.model import FEATURE_VERSION, SHIPPED, score_of, unpack
from tocsin.detectors.events.presentation import as_finding
from tocsin.detectors.events.profile import first_sign, profile
from tocsin.detectors.events.reading import read_hosts
from tocsin.detectors.events.scoring import ScoredTree, Scorer, collapsed
from tocsin.detectors.events.trees import Host
from tocsin.findings import Finding, iso, stable_id
from tocsin.models import choice, modelfile
from tocsin.models.thresholds import Thresholds
from tocsin.options import ScanOptions

if TYPE_CHECKING:
    import polars as pl

# In microseconds. After a pause longer than a weekly job's, the same behaviour is a new incident.
_LONGEST_PAUSE = 8 * 86_400 * 1_000_000


def _identity(tree: ScoredTree) -> str:
    """From the first sign of the incident, so that it holds while the tree grows and repeats.

    The root's own start is left out, as it may lie before the window of a watched log.
    """
    runs = sorted(((first_sign(run), run[0]) for run in (tree.processes, *tree.repeats)), key=lambda run: run[0].time)
    resumed = [later for earlier, later in pairwise(runs) if later[0].time - earlier[0].time > _LONGEST_PAUSE]
    sign, root = resumed[-1] if resumed else runs[0]
    return stable_id("events", tree.host.recording, tree.host.name.lower(), root.pid, root.name, sign.time, sign.pid)


class EventDetector(Detector[Host]):
    def __init__(self, options: ScanOptions) -> None:
        super().__init__(options)
        # A baseline and a model from labelled logs may be given together. The baseline then sets the threshold.
        trained = choice.chosen(options.models, KIND.name, FEATURE_VERSION, lambda model: model.method != "baseline")
        baseline = choice.chosen(options.models, KIND.name, FEATURE_VERSION, lambda model: model.method == "baseline")
        models = [model for model in (trained, baseline) if model] or [modelfile.load(SHIPPED)]
        self._model, self._name = models[-1], " and ".join(model.name for model in models)
        self._scorer = Scorer(unpack(models[0]).ngrams, unpack(models[-1]).baseline)
        self._thresholds = Thresholds.of(self._model, KIND.unit, KIND.budget(options))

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
        scored = self._scorer.score(batch)
        for tree in collapsed(
            [tree for tree in scored if tree.evidence and score_of(tree.points) >= self._thresholds.suspicious]
        ):
            rate = self._thresholds.false_alarms(score_of(tree.points))
            yield as_finding(tree, _identity(tree), self._name, rate)


DETECTOR = EventDetector
