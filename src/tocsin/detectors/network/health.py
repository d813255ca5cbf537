"""The whole network through time: rates, entropies, and one curve of how abruptly they change together."""

import numpy as np
import polars as pl

from tocsin.detectors.network.traffic import Traffic
from tocsin.learn.change_points import abnormality, change_evidence

_MOST_WINDOWS = 20_000
_SHORTEST_WINDOW = 60
COMPARED_WINDOWS = 10
ENTROPIES = {"src": "source addresses", "dst": "destination addresses", "dst_port": "destination ports"}


def window_seconds(traffic: Traffic) -> float:
    return max(_SHORTEST_WINDOW, traffic.span // _MOST_WINDOWS)


def health_curve(traffic: Traffic) -> pl.DataFrame:
    """A row for each window, with `flows`, `bytes`, entropies in bits, and `abnormality` from 0 to 1."""
    seconds = window_seconds(traffic)
    flows = traffic.flows.lazy().with_columns(window=((pl.col("start") - traffic.first) // seconds).cast(pl.Int64))
    curve = pl.LazyFrame({"window": np.arange(int(traffic.span // seconds) + 1)})
    rates = flows.group_by("window").agg(flows=pl.len(), bytes=(pl.col("src_bytes") + pl.col("dst_bytes")).sum())
    entropies = [
        flows.group_by("window", name)
        .len()
        .group_by("window")
        .agg(pl.col("len").entropy(2).abs().alias(f"{name}_entropy"))
        for name in ENTROPIES
    ]
    for columns in (rates, *entropies):
        curve = curve.join(columns.collect().lazy(), on="window", how="left", maintain_order="left")
    windows = curve.fill_null(0).collect()
    series = windows.select(pl.col("flows").log1p() / np.log(2), pl.col("^.*_entropy$").round(9)).to_numpy()
    # A quiet window's figures are noise, and a change of under a quarter of a bit is none.
    noise = np.full(series.shape[1], 0.25 + 1 / np.sqrt(1 + np.median(windows["flows"].to_numpy())))
    curve_values = abnormality(change_evidence(series, COMPARED_WINDOWS, noise), COMPARED_WINDOWS)
    return windows.with_columns(start=traffic.first + pl.col("window") * seconds, abnormality=curve_values)
