"""LightGBM across the workers of a cluster, each with a shard of the rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.arrays import Floats, Matrix, dense
from tocsin.workers.cluster import Cluster


def train_sharded(
    cluster: Cluster,
    parameters: dict[str, Any],
    trees: int,
    rows: Matrix,
    codes: NDArray[np.intp],
    weights: Floats | None,
) -> Any:
    """The booster. Workers exchange histograms over ports of their own, on every interface and without TLS."""
    import dask.array
    from lightgbm import DaskLGBMClassifier

    workers = sorted(cluster.client.nthreads())
    # Each worker encodes the labels that it has, so each must have them all.
    by_class = np.argsort(codes, kind="stable")
    workers = workers[: int(np.bincount(codes).min())]
    shards = [np.sort(by_class[start :: len(workers)]) for start in range(len(workers))]

    def sharded(values: Matrix) -> Any:
        pieces = []
        for worker, shard in zip(workers, shards, strict=True):
            piece = dense(values[shard]) if values.ndim == 2 else values[shard]
            held = cluster.client.scatter(piece, workers=[worker], hash=False)
            pieces.append(dask.array.from_delayed(held, piece.shape, piece.dtype))  # type: ignore[no-untyped-call]
        return dask.array.concatenate(pieces)  # type: ignore[no-untyped-call]

    own = {name: value for name, value in parameters.items() if name not in ("num_threads", "num_class")}
    model = DaskLGBMClassifier(client=cluster.client, n_estimators=trees, **own)
    with cluster.client.as_current():
        model.fit(sharded(rows), sharded(codes), sample_weight=None if weights is None else sharded(weights))
    return model.booster_
