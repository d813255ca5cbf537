"""The default anomaly method against PyOD's KNN, both trained on the normal rows of each intrusion table."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pyod.models.knn import KNN

from benchmarks.accuracy.intrusion_tables import TABLES
from benchmarks.harness import SHARED, Race
from tocsin.learn import create
from tocsin.learn.columns.encoding import TableEncoder
from tocsin.learn.columns.scaling import LogScaler


def races(scratch: Path) -> Iterator[Race]:
    for name, load in TABLES.items():
        train, test = load(SHARED)
        normal = train.filter(label="normal").drop("label")
        encoder = TableEncoder().fit(normal)
        known, new = encoder.transform(normal), encoder.transform(test)
        scaler = LogScaler().fit(known)
        # The peer gets its rows already scaled, while our time includes the scaling.
        peer = partial(KNN().fit(scaler.transform(known)).decision_function, np.asarray(scaler.transform(new)))
        ours = partial(create("ensemble").fit(known).anomaly_score, new)
        yield Race(f"score {name} rows", len(new), "rows", ours, "PyOD KNN", peer, goal=10, repeats=2)
