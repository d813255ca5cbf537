"""The default anomaly method on ADBench's tables: python -m benchmarks.accuracy.adbench [METHOD]...

The default was chosen on every other table, in the order of their numbers. The rest are reported apart.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.harness import SHARED
from tocsin.learn import create
from tocsin.learn.methods import DEFAULTS

MOST_NORMAL, MOST_TESTED = 4000, 20_000


class Table(NamedTuple):
    normal: np.ndarray
    rows: np.ndarray
    is_anomaly: np.ndarray


def tables() -> Iterator[Table]:
    """Half of the normal rows train. The test has every anomaly, and a sample of the other normal rows."""
    for path in sorted((SHARED / "tables/adbench").glob("*.npz"), key=lambda path: int(path.name.split("_")[0])):
        with np.load(path) as saved:
            rows, is_anomaly = saved["X"].astype(np.float64), saved["y"] == 1
        normal = np.random.default_rng(0).permutation(np.flatnonzero(~is_anomaly))
        train, rest = np.split(normal, [min(len(normal) // 2, MOST_NORMAL)])
        test = np.concatenate([rest[:MOST_TESTED], np.flatnonzero(is_anomaly)])
        yield Table(rows[train], rows[test], is_anomaly[test])


def figures(scores: np.ndarray, is_anomaly: np.ndarray) -> tuple[float, float]:
    """AUC, and detection at 1% false alarms."""
    caught = scores[is_anomaly] > np.quantile(scores[~is_anomaly], 0.99)
    return float(roc_auc_score(is_anomaly, scores)), float(caught.mean())


if __name__ == "__main__":
    for method in sys.argv[1:] or [DEFAULTS["anomaly"]]:
        found = np.array(
            [figures(create(method).fit(each.normal).anomaly_score(each.rows), each.is_anomaly) for each in tables()]
        )
        for name, part in (("chosen on", found[::2]), ("the others", found[1::2]), ("all", found)):
            print(f"{method}, {name} ({len(part)} tables): AUC {part[:, 0].mean():.3f}, {part[:, 1].mean():.1%} caught")
