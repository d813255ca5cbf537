"""From a budget of false incidents per host and day to a number of points."""

import polars as pl

from tocsin.detectors.network.judging.incidents import Incident
from tocsin.detectors.network.judging.learned import SHIPPED_MODEL
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.survey import FLOWS_OF_A_HOST
from tocsin.detectors.network.reading.traffic import DAY
from tocsin.models import modelfile
from tocsin.models.calibration import Calibration
from tocsin.models.thresholds import Thresholds

DEFAULT_BUDGET = 0.25
SITE_BUDGET = 10
"""False incidents a day for a whole site."""
POINTS_PER_HALVING = 1


def host_days(scene: Scene) -> float:
    """For how long each local host was there to raise a false alarm, counted in the hours in which it was active."""
    flows = scene.flows.lazy().filter("src_local", "direct").filter(pl.len().over("src") >= FLOWS_OF_A_HOST)
    hours = (
        flows.select("src", (pl.col("start") - scene.traffic.first) // 3600).unique().select(pl.len()).collect().item()
    )
    return float(max(hours, 1) * min(3600, max(scene.traffic.span, 60)) / DAY)


def calibrate(harmless: list[Incident], exposure: float) -> Calibration:
    points = [incident.points for incident in harmless if not incident.lead.told_by]
    return Calibration.fit(points or [0.0], exposure=exposure)


def site_threshold(calibration: Calibration, budget: float) -> float:
    """A short or quiet baseline has seen too little to justify a lower bar than other sites need."""
    shipped = modelfile.load(SHIPPED_MODEL).calibration
    assert shipped is not None
    return max(threshold(calibration, budget), threshold(shipped, budget))


def threshold(calibration: Calibration, budget: float) -> float:
    return Thresholds.within(calibration, budget, halving=POINTS_PER_HALVING).suspicious
