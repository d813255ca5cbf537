"""Writes the shipped thresholds for traffic: `python -m tools.calibrate_network ../shared/data/network`."""

import sys
from pathlib import Path

from tocsin.detectors.network.judging import flow_features, thresholds
from tocsin.detectors.network.judging.incidents import find_incidents
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.reading.traffic import read_traffic
from tocsin.detectors.routing import route
from tocsin.intake.walk import Walker
from tocsin.models.modelfile import Card, Manifest, Model
from tocsin.options import ScanOptions

CLEAN = (
    "ctu-normal/normal-40.conn.log.labeled.gz",
    "ctu-normal/normal-42.conn.log.labeled.gz",
    "ctu-normal/normal-7-p2p.binetflow.gz",
    "ctu-linux-day",
    "iot23/honeypot-4-1.conn.log.labeled.gz",
)


def scene_of(path: Path) -> Scene:
    with Walker() as walker:
        (recording,), _ = route(walker.walk([path]))
        (traffic,) = read_traffic(recording, ScanOptions())
    return Scene(traffic)


def calibrated(scenes: list[Scene]) -> Model:
    exposure = sum(map(thresholds.host_days, scenes))
    calibration = thresholds.calibrate([one for scene in scenes for one in find_incidents(scene)], exposure)
    card = Card(
        data="five clean hosts from the Stratosphere Laboratory's CTU-Normal, IoT-23 and IDPS comparison captures",
        split="none: these hosts also guided the design of the signs, so expect more false incidents on others",
        figures={"host-days": exposure, "budget of false incidents per host-day": thresholds.DEFAULT_BUDGET},
        notes=["The budget is below what so few host-days can measure, so the threshold is extrapolated."],
    )
    manifest = Manifest(
        kind="network",
        method="signs",
        feature_version=flow_features.VERSION,
        thresholds={"suspicious": thresholds.threshold(calibration, thresholds.DEFAULT_BUDGET)},
        card=card,
    )
    return Model(manifest, calibration=calibration)


if __name__ == "__main__":
    model = calibrated([scene_of(Path(sys.argv[1], name)) for name in CLEAN])
    model.save(thresholds.SHIPPED_MODEL)
    print(model.manifest.thresholds, model.manifest.card.figures)
