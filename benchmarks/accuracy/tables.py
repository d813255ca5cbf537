"""Every method on the public intrusion tables: python -m benchmarks.accuracy.tables [anomaly|classifiers|kdd]"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks.accuracy.intrusion_tables import TABLES
from benchmarks.harness import SHARED
from tocsin.learn.methods import METHODS, Task
from tocsin.training import TrainOptions, compare, train

DETECTION = "detection at 1% false alarms"


def saved(folder: Path, name: str) -> tuple[list[str], TrainOptions]:
    """The table as a user would have it, with attack and normal as its only labels."""
    paths = [str(folder / f"{name}-{side}.parquet") for side in ("train", "test")]
    for path, frame in zip(paths, TABLES[name](SHARED), strict=True):
        frame.with_columns(pl.col("label").replace_strict({"normal": "normal"}, default="attack")).write_parquet(path)
    return paths[:1], TrainOptions(label="label", test=(paths[1],), folds=2)


def race(folder: Path, task: Task) -> Iterator[str]:
    names = [name for name, method in METHODS.items() if method.task == task and method.extra != "neural"]
    cells: dict[str, list[str]] = {name: [] for name in names}
    for table in TABLES:
        inputs, options = saved(folder, table)
        for result in compare("table", inputs, names, options):
            cells[result.method].append(f"{result.figures['AUC'].value:.3f} / {result.figures[DETECTION].value:.0%}")
    yield f"| Method | {' | '.join(TABLES)} |\n|---|---|---|---|"
    yield from (f"| `{name}` | {' | '.join(row)} |" for name, row in cells.items())


def kdd(folder: Path) -> Iterator[str]:
    """Trained on attack or normal; the test rows keep their categories."""
    inputs, options = saved(folder, "NSL-KDD")
    TABLES["NSL-KDD"](SHARED)[1].write_parquet(options.test[0])
    yield "| Method | Asked for | Accuracy | False alarms | DoS | Probe | R2L | U2R |\n" + "|---" * 8 + "|"
    for method, rate in (("hybrid", 0.01), ("hybrid", 0.02), ("lightgbm", 0.01)):
        _, result = train(
            "table", inputs, folder / "model", replace(options, method=method, false_alarms=rate, folds=5)
        )
        flagged = {each.label: each.flagged for each in result.per_class}
        shown = [result.figures["accuracy"], *(flagged[label] for label in ("normal", "dos", "probe", "r2l", "u2r"))]
        yield f"| `{method}` | {rate:.0%} | " + " | ".join(f"{figure.value:.1%}" for figure in shown) + " |"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        here = Path(scratch)
        parts = {"anomaly": race(here, "anomaly"), "classifiers": race(here, "classifier"), "kdd": kdd(here)}
        for part in sys.argv[1:] or parts:
            print(*parts[part], "", sep="\n", flush=True)
