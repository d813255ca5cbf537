"""The network detector."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from tocsin.detectors import method_for
from tocsin.detectors.base import Detector, Recording
from tocsin.detectors.network import KIND
from tocsin.detectors.network.judging import flow_features, thresholds
from tocsin.detectors.network.judging.habits import Habits
from tocsin.detectors.network.judging.health import health_curve
from tocsin.detectors.network.judging.incidents import evidence_by_flow, find_incidents, shortlist, survey_notes
from tocsin.detectors.network.judging.learned import SHIPPED_MODEL
from tocsin.detectors.network.judging.outbreaks import HostFinding, with_outbreaks_merged
from tocsin.detectors.network.judging.report import finding_for
from tocsin.detectors.network.judging.signs import outliers
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.reading.community_id import community_ids
from tocsin.detectors.network.reading.tables import PROTOCOLS
from tocsin.detectors.network.reading.traffic import DAY, Traffic, read_traffic
from tocsin.detectors.network.summary import TrafficSummary
from tocsin.errors import TocsinError
from tocsin.findings import Finding
from tocsin.links.lists import Lists
from tocsin.models import choice, modelfile
from tocsin.models.thresholds import Thresholds
from tocsin.options import ScanOptions
from tocsin.phrases import counted


class NetworkDetector(Detector[Traffic]):
    def __init__(self, options: ScanOptions) -> None:
        super().__init__(options)
        baseline = choice.chosen(options.models, KIND.name, flow_features.VERSION)
        self._has_baseline = baseline is not None
        self.notes = [] if baseline else ["no baseline: hosts and periods were compared within this input"]
        self._model = baseline or modelfile.load(SHIPPED_MODEL)
        if (calibration := self._model.calibration) is None:
            raise TocsinError("the baseline of traffic is damaged: it has no calibration")
        self._thresholds = replace(Thresholds.of(self._model, KIND.unit), halving=thresholds.POINTS_PER_HALVING)
        self._calibration, self._lists = calibration, Lists.of(options)
        if budget := KIND.budget(options):
            self._thresholds = replace(self._thresholds, suspicious=thresholds.site_threshold(calibration, budget))
        self._method = method_for(KIND, options.method)
        if self._method:
            outliers.check_method(self._method)
        self._outlier_model: Any = None
        if blob := self._model.blobs.get("outliers"):
            from tocsin.learn import serialisation

            self._outlier_model = serialisation.loads(blob)["model"]

    def read(self, recording: Recording) -> Iterator[Traffic]:
        return recording.summary.read(recording) if recording.summary else read_traffic(recording, self.options)

    def summary(self, file: Path) -> TrafficSummary:
        return TrafficSummary(file, self.options)

    def findings(self, batch: Traffic) -> list[Finding]:
        scene = self.scene(batch)
        findings, notes = self.for_the_site(self.judge(scene), scene.recent.traffic.span, scene.survey.busy_hosts)
        for note in (*self.notes, *survey_notes(scene), *notes):
            batch.note(note)
        return findings

    def for_the_site(self, found: list[HostFinding], span: float, hosts: int) -> tuple[list[Finding], list[str]]:
        """Findings and notes, with outbreaks merged, and within a whole site's budget unless the user named another.

        As many findings as that budget are always shown. The rest must reach the bar that so many hosts need. Flagged
        hosts are not counted, so an attack on more of them never raises it.
        """
        findings = with_outbreaks_merged(found)
        quiet_hosts = hosts - len({one.finding.subject for one in found})
        if KIND.budget(self.options) or quiet_hosts * thresholds.DEFAULT_BUDGET <= thresholds.SITE_BUDGET:
            return findings, []
        bar = thresholds.site_threshold(self._calibration, thresholds.SITE_BUDGET / quiet_hosts)
        measured = [finding for finding in findings if finding.false_alarms]
        beyond = measured[thresholds.SITE_BUDGET * max(1, round(span / DAY)) :]
        notes = []
        if held_back := {finding.id for finding in beyond if finding.details["points"] < bar}:
            notes.append(
                f"{counted(len(held_back), 'weaker incident')} held back, to keep to {thresholds.SITE_BUDGET} false "
                f"ones a day among {hosts:,} hosts; --false-alarms network={thresholds.DEFAULT_BUDGET} shows them"
            )
        return [finding for finding in findings if finding.id not in held_back], notes

    def judge(self, scene: Scene) -> list[HostFinding]:
        return [
            HostFinding(finding_for(incident, scene, self._thresholds, self._model.name), incident.behaviour)
            for incident in shortlist(find_incidents(scene, self._thresholds.suspicious), self._thresholds.suspicious)
        ]

    def features(self, batch: Traffic) -> pl.DataFrame:
        """The flow table, or with `--features windows` the health curve."""
        if self.options.features not in (None, "flows", "windows"):
            raise TocsinError(f"traffic has the feature sets flows and windows, not {self.options.features!r}")
        start = (pl.col("start") * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC" if batch.zoned else None))
        if self.options.features == "windows":
            return health_curve(Scene(batch)).select(start, pl.exclude("start", "window"), source=pl.lit(batch.source))
        scene = self.scene(batch)
        texts = batch.addresses.texts()
        evidence = evidence_by_flow(find_incidents(scene), scene)
        table = scene.flows.select(
            start,
            "duration",
            pl.col("proto").replace_strict(PROTOCOLS, default=pl.col("proto").cast(pl.String)),
            texts.gather(scene.flows["src"]).alias("src"),
            "src_port",
            texts.gather(scene.flows["dst"]).alias("dst"),
            "dst_port",
            pl.col("^.*_(packets|bytes)$"),
            pl.col("state", "service").cast(pl.String),
            community_id=community_ids(scene.flows, batch.addresses),
            uid=batch.uids.gather(scene.flows["row"]),
            source=pl.lit(batch.source),
        )
        flagged = evidence >= self._model.manifest.thresholds.get("flow", self._thresholds.suspicious)
        context = flow_features.flow_features(scene).drop(flow_features.OWN)
        return table.hstack(context).with_columns(evidence, flagged=flagged)

    def scene(self, traffic: Traffic) -> Scene:
        habits = Habits.from_arrays(self._model.arrays, traffic.addresses) if self._has_baseline else None
        scene = Scene(traffic, habits, self._outlier_model, self._lists)
        if self._method and self._method != self._model.manifest.method and traffic.flows.height:
            scene.outlier_model = outliers.fit(self._method, [scene])
        return scene


DETECTOR = NetworkDetector
