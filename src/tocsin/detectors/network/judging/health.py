"""The whole network through time: rates, entropies, and one curve of how abruptly they change together."""

import numpy as np
import polars as pl

from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.survey import window_seconds
from tocsin.learn.sequences.change_points import abnormality, change_evidence

COMPARED_WINDOWS = 10
ENTROPIES = {"src": "source addresses", "dst": "destination addresses", "dst_port": "destination ports"}


def health_curve(scene: Scene) -> pl.DataFrame:
    """A row for each window, with `flows`, `bytes`, entropies in bits, and `abnormality` from 0 to 1."""
    traffic, counts = scene.traffic, scene.survey.counts
    seconds = window_seconds(traffic.span)
    windows = pl.DataFrame({"window": np.arange(int(traffic.span // seconds) + 1, dtype=np.int32)})
    # Rounded, because a sum of floats depends on its order.
    entropy = pl.col("count").entropy(2).abs().round(6)
    for columns in (
        counts["host"].group_by("window").agg(flows=pl.sum("count")),
        counts["bytes"].rename({"count": "bytes"}),
        *(counts[name].group_by("window").agg(entropy.alias(f"{name}_entropy")) for name in ENTROPIES),
    ):
        windows = windows.join(columns, on="window", how="left", maintain_order="left").fill_null(0)
    series = windows.select(pl.col("flows").log1p() / np.log(2), pl.col("^.*_entropy$")).to_numpy()
    # A quiet window's figures are noise, and a change of under a quarter of a bit is none.
    noise = np.full(series.shape[1], 0.25 + 1 / np.sqrt(1 + np.median(windows["flows"].to_numpy())))
    curve = abnormality(change_evidence(series, COMPARED_WINDOWS, noise), COMPARED_WINDOWS)
    return windows.with_columns(start=traffic.first + pl.col("window") * seconds, abnormality=curve)
