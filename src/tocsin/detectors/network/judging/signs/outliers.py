"""Flows that one of the learning core's anomaly detectors finds far from the rest, under `--method`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from tocsin.detectors.network.judging.flow_features import flow_features
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import HOST, LEAST_POINTS, PEER, Sign, doublings
from tocsin.errors import InputError, TocsinError
from tocsin.findings import Reason
from tocsin.learn import methods
from tocsin.phrases import counted, figure

_MOST_PAIRS = 500
_FEWEST_FLOWS = 50


def check_method(method: str) -> None:
    if methods.lookup(method).task != "anomaly":
        raise TocsinError(f"{method} is a classifier; traffic needs an anomaly method, such as isolation-forest")


def fit(method: str, scenes: list[Scene], seed: int = 0) -> Any:
    rows = pl.concat(flow_features(scene).cast(pl.Float64) for scene in scenes)
    if rows.height < _FEWEST_FLOWS:
        raise InputError(f"--method {method} needs at least {_FEWEST_FLOWS} flows to learn from")
    return methods.create(method, seed=seed).fit(rows.to_numpy())


def find(scene: Scene) -> Iterator[Sign]:
    if scene.outlier_model is None:
        return
    features = flow_features(scene).cast(pl.Float64)
    matrix = features.to_numpy()
    scored = scene.flows.with_row_index().with_columns(score=scene.outlier_model.standard_score(matrix))
    # A standard score of 1 is the 95th percentile of the flows that the method learned from.
    odd = scored.filter(pl.col("score") > 1, pl.col("src_local") | ~pl.col("failed"))
    pairs = odd.group_by(host=HOST, peer=PEER).agg(
        pl.col("index").get(pl.col("score").arg_max()), pl.max("score"), "row", flows=pl.len()
    )
    points = (2 * doublings(pl.col("score"), 1)).clip(0, 6) + (doublings(pl.col("flows"), 1) / 4).clip(0, 2)
    pairs = pairs.with_columns(points=points).filter(pl.col("points") >= LEAST_POINTS)
    pairs = pairs.sort("points", "index", descending=True).head(_MOST_PAIRS)
    if pairs.is_empty():
        return
    shares = scene.outlier_model.shares(matrix[pairs["index"].to_numpy()])
    for row, share in zip(pairs.iter_rows(named=True), shares, strict=True):
        causes = ", ".join(
            f"{features.columns[column]} = {figure(matrix[row['index'], column])} ({share[column]:.0%})"
            for column in np.argsort(-share, kind="stable")[:3]
        )
        reason = Reason(f"{counted(row['flows'], 'flow')} unlike the rest, the worst by {causes}", row["points"])
        title = f"Unusual flows with {scene.traffic.named(row['peer'])}"
        yield Sign(
            "outlier", row["host"], row["peer"], title, [reason], "T1071", "point", pl.col("row").is_in(row["row"])
        )
