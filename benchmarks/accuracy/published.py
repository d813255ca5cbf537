"""Two published results beside the honest figure: python -m benchmarks.accuracy.published"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold, cross_val_score

from benchmarks.harness import SHARED
from tocsin.learn import create
from tocsin.learn.data.balancing import balanced
from tocsin.training import TrainOptions, compare


def random_folds(rows: np.ndarray, labels: np.ndarray) -> float:
    """The papers' protocol, which lets copies of a row lie on both sides."""
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    return float(cross_val_score(create("forest"), rows, labels, cv=folds).mean())


def with_tocsin(table: pl.DataFrame, balance: str | None = None) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        table.write_parquet(path := Path(scratch, "table.parquet"))
        [result] = compare("table", [str(path)], ["forest"], TrainOptions(label="Result", folds=10, balance=balance))
    return result.figures["accuracy"].value


def inside_folds(rows: np.ndarray, labels: np.ndarray) -> float:
    right = 0
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(rows, labels):
        forest = create("forest").fit(*balanced(rows[train], labels[train], "smote", 0))
        right += (forest.predict(rows[test]) == labels[test]).sum()
    return right / len(labels)


def main() -> None:
    thirty, three = (pl.read_csv(SHARED / f"url/tables/{name}.csv.gz") for name in ("uci30", "uci3class"))
    wide, narrow = (
        (table.drop("Result").to_numpy().astype(float), table["Result"].to_numpy()) for table in (thirty, three)
    )
    results = [
        ("30 features, random folds", "96%", random_folds(*wide)),
        ("30 features, duplicates grouped", "", with_tocsin(thirty)),
        ("Three classes, random folds", "89.87%", random_folds(*narrow)),
        ("Three classes, SMOTE before the split", "97.17%", random_folds(*balanced(*narrow, "smote", 0)[:2])),
        ("Three classes, SMOTE on training folds only", "", inside_folds(*narrow)),
        ("Three classes, duplicates grouped", "", with_tocsin(three)),
        ("Three classes, duplicates grouped, `--balance smote`", "", with_tocsin(three, "smote")),
    ]
    print("| Random forest, 10 folds | Published | Accuracy here |\n|---|---|---|")
    for name, published, accuracy in results:
        print(f"| {name} | {published} | {accuracy:.1%} |")


if __name__ == "__main__":
    main()
