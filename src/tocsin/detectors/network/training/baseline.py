"""`tocsin train network`: a site's habits, with thresholds from periods that were held back."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from tocsin.detectors.learning.trainer import Trainer, TrainOptions, recordings_of, require_read
from tocsin.detectors.network.judging import flow_features, thresholds
from tocsin.detectors.network.judging.habits import Habits
from tocsin.detectors.network.judging.incidents import Incident, evidence_by_flow, find_incidents
from tocsin.detectors.network.judging.learned import SHIPPED_MODEL
from tocsin.detectors.network.judging.signs import outliers
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.reading.traffic import read_traffic
from tocsin.errors import TocsinError
from tocsin.models import modelfile
from tocsin.models.calibration import Calibration
from tocsin.models.modelfile import Card, Manifest, Model
from tocsin.phrases import counted

FLOW_FALSE_ALARMS = 0.01
_FEWEST_FLOWS = 100
# An incident in the training data is left out as an attack only this many points above the threshold.
# A weaker one is more likely a quirk of the site, and is learned as normal.
_ATTACK_MARGIN = 1.0
# Flows are calibrated on halves of the data. A scan of a whole period sees twice the calls, which is one point more.
_WHOLE_OVER_HALF = 1.0


class NetworkTrainer(Trainer):
    kind = "network"
    feature_version = flow_features.VERSION
    default_false_alarms = thresholds.DEFAULT_BUDGET

    def own_options(self, options: TrainOptions) -> tuple[str, ...]:
        return ("features",)

    def baseline(self, inputs: Sequence[str], options: TrainOptions) -> Model:
        self.refuse_row_options(options)
        if options.label:
            raise TocsinError("traffic learns a baseline without labels; for a classifier, use `tocsin train table`")
        if options.method:
            outliers.check_method(options.method)
        with recordings_of(self.kind, inputs, options) as recordings:
            ours = [recording for recording in recordings if recording.kind == self.kind]
            scenes = [Scene(traffic) for recording in ours for traffic in read_traffic(recording, options.scan)]
            notes = require_read(part.settle() for recording in ours for part in recording.parts)
        return learn_baseline(scenes, options, notes)


def learn_baseline(scenes: list[Scene], options: TrainOptions, notes: list[str]) -> Model:
    usual_threshold = modelfile.load(SHIPPED_MODEL).manifest.thresholds["suspicious"]
    scenes = [_without_attacks(scene, usual_threshold + _ATTACK_MARGIN, notes) for scene in scenes]
    scenes = [scene for scene in scenes if scene.flows.height >= 2]
    if (count := sum(scene.flows.height for scene in scenes)) < _FEWEST_FLOWS:
        raise TocsinError(f"a baseline needs at least {_FEWEST_FLOWS} ordinary flows, and there are {count}")
    harmless, flow_scores, exposure = _held_back(scenes, options)
    calibration = thresholds.calibrate(harmless, exposure)
    budget = options.false_alarms or thresholds.DEFAULT_BUDGET
    suspicious = thresholds.site_threshold(calibration, budget)
    flow_threshold = Calibration.fit(flow_scores).threshold(FLOW_FALSE_ALARMS) + _WHOLE_OVER_HALF
    if shortfall := calibration.shortfall(budget, "host-days"):
        notes.append(shortfall)
    manifest = Manifest(
        kind="network",
        method=options.method or "habits",
        feature_version=flow_features.VERSION,
        thresholds={"suspicious": suspicious, "flow": flow_threshold},
        card=Card(
            data=f"{counted(count, 'flow')} from {', '.join(scene.traffic.source for scene in scenes[:5])}",
            split="each half of the flows, in order of time, judged by the habits of the other half",
            figures={"host-days": exposure, "budget of false incidents per host-day": budget},
            notes=notes,
        ),
    )
    learned = [Habits.learn(scene.flows).to_arrays(scene.traffic.addresses) for scene in scenes]
    model = Model(manifest, {name: np.concatenate([one[name] for one in learned]) for name in learned[0]})
    model.calibration = calibration
    if options.method:
        from tocsin.learn import serialisation

        model.blobs["outliers"] = serialisation.dumps({"model": outliers.fit(options.method, scenes, options.seed)})
    return model


def _part(scene: Scene, keep: pl.Series) -> Scene:
    flows = scene.traffic.flows.filter(keep)
    first, last = (flows["start"][0], flows["start"][-1]) if flows.height else (0, 0)
    # Answers stay whole, since a name looked up in one part is remembered in the next.
    seen = scene.traffic.seen.changed(lambda frame: frame.filter(pl.col("start").is_between(first, last)))
    seen = seen._replace(answers=scene.traffic.seen.answers)
    return Scene(replace(scene.traffic, flows=flows, first=first, span=last - first, seen=seen))


def _without_attacks(scene: Scene, points: float, notes: list[str]) -> Scene:
    attacks = [incident for incident in find_incidents(scene) if incident.points >= points]
    notes += [f"not learned as normal: {scene.text(one.lead.host)}: {one.lead.title}" for one in attacks[:10]]
    cleaned = _part(scene, evidence_by_flow(attacks, scene) == 0)
    bursts = [incident.lead.host for incident in attacks if incident.lead.name in ("lookups", "tunnel")]
    seen = cleaned.traffic.seen
    cleaned.traffic.seen = seen._replace(lookups=seen.lookups.filter(~pl.col("src").is_in(bursts)))
    return cleaned


def _held_back(scenes: list[Scene], options: TrainOptions) -> tuple[list[Incident], pl.Series, float]:
    """The incidents and flow scores of each half under the other half's habits, and their host-days."""
    incidents, flow_scores, exposure = [], [], 0.0
    for scene in scenes:
        early = pl.int_range(scene.flows.height, eager=True) < scene.flows.height // 2
        for learned_from, judged in ((early, ~early), (~early, early)):
            known, half = _part(scene, learned_from), _part(scene, judged)
            half.habits = Habits.learn(known.flows)
            half.outlier_model = outliers.fit(options.method, [known], options.seed) if options.method else None
            found = find_incidents(half)
            incidents += found
            flow_scores.append(evidence_by_flow(found, half))
            exposure += thresholds.host_days(half)
    return incidents, pl.concat(flow_scores), exposure
