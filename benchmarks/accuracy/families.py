"""Family and trace models, on random folds and with near-copies kept on one side.

python -m benchmarks.accuracy.families [tables|opcodes|plots|traces|selection|programs|releases]...

`releases` needs TOCSIN_OTHER_RELEASES, a folder that benign_pe.py filled from benign_pe_other_releases.txt.
"""

import csv
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from benchmarks.harness import SHARED, programs
from tocsin.detectors.learning.families import fit_families
from tocsin.detectors.learning.trainer import TrainOptions, trainer_for
from tocsin.detectors.pe.similar import open_index, sketch_files
from tocsin.detectors.pe.views import VIEWS
from tocsin.learn.data import splits
from tocsin.learn.data.dataset import Dataset, Fitted
from tocsin.learn.data.samples import Observation, Sample, dataset_of
from tocsin.learn.predictor import Predictor
from tocsin.options import ScanOptions

FEWEST_MEMBERS = 10


def measure(dataset: Dataset, fit: Callable[[Dataset], Fitted]) -> str:
    from sklearn.metrics import auc, roc_curve

    classes, held = np.unique(dataset.labels), splits.make_splits(dataset, 5, seed=0)[0]
    chances, confidence = np.zeros((len(dataset), len(classes))), np.zeros(len(dataset))
    for split in held:
        predictions = fit(dataset.take(split.train)).predict(dataset.rows[split.held_back])
        chances[np.ix_(split.held_back, np.searchsorted(classes, predictions.classes))] = predictions.probabilities
        confidence[split.held_back] = predictions.scores
    truth = np.searchsorted(classes, dataset.labels)
    if dataset.harmless:
        alarms, detected, _ = roc_curve(~dataset.is_harmless, chances[:, classes != dataset.harmless].sum(axis=1))
        return f"AUC {auc(alarms, detected):.4f}, {detected[alarms <= 0.01].max():.1%} at 1% false alarms"
    loss = -np.log(np.maximum(chances[np.arange(len(truth)), truth], 1e-15)).mean()
    right = chances.argmax(axis=1) == truth
    return f"{right.mean():.2%}, log-loss {loss:.4f}, mean confidence {confidence.mean():.1%}"


def report(name: str, dataset: Dataset, fit: Callable[[Dataset], Fitted], *, random_too: bool = True) -> None:
    scattered = replace(dataset, groups=None, identities=np.arange(len(dataset), dtype=np.uint64))
    cells = [name, f"{len(dataset):,}", measure(dataset, fit), measure(scattered, fit) if random_too else ""]
    print("| " + " | ".join(cells) + " |", flush=True)


def by(method: str, **options: object) -> Callable[[Dataset], Fitted]:
    return lambda dataset: fit_families(dataset, TrainOptions(method=method, **options))


def tables() -> None:
    folder = SHARED / "pe" / "big2015"
    joined = pl.read_csv(folder / "trainLabels.csv.gz")
    for number, path in enumerate(sorted(set(folder.iterdir()) - {folder / "trainLabels.csv.gz"})):
        table = pl.read_csv(path, infer_schema_length=None)
        joined = joined.join(table.rename({table.columns[0]: "ID"}), on="ID", suffix=str(number), maintain_order="left")
    dataset = Dataset(joined.drop("ID", "Class").to_numpy().astype(float), joined["Class"].to_numpy().astype(str))
    report("BIG 2015 count tables", dataset, lambda rows: Predictor.fit(rows, "lightgbm"))


def opcode_set(name: str) -> Dataset:
    rows = pl.read_csv(SHARED / "pe" / "opcodes" / f"{name}.csv.gz").rows()
    views = [Observation.of_sequence(text.split()) for _, _, text in rows]
    samples = [Sample(row[0], row[2], view.sketch, {"opcodes": view}) for row, view in zip(rows, views, strict=True)]
    return dataset_of(samples, [family for _, family, _ in rows], None)


def opcodes() -> None:
    for name in ("big2015", "malicia"):
        report(f"Opcodes, {name}", dataset := opcode_set(name), by("kernel-ridge"))
        report(
            f"Opcodes, {name}, weighted", dataset, by("kernel-ridge", balance="weights", parameters={"penalty": 0.1})
        )


def selection() -> None:
    for name in ("big2015", "malicia"):
        report(
            f"Opcodes, {name}, 3,000 of 30,000 patterns",
            opcode_set(name),
            by("kernel-ridge", select=3000),
            random_too=False,
        )


def plots() -> None:
    stored = np.load(SHARED / "pe" / "byteplots64.npz")
    sizes = Counter(stored["family"])
    with tempfile.TemporaryDirectory() as folder:
        for number, (pixels, family) in enumerate(zip(stored["X"], stored["family"], strict=True)):
            if family != "benign" and sizes[family] >= FEWEST_MEMBERS:
                Path(folder, family).mkdir(exist_ok=True)
                Image.fromarray(pixels).save(Path(folder, family, f"{number}.png"))
        dataset = trainer_for("pe").load([folder], TrainOptions(views=("image",), scan=ScanOptions(jobs=1)))
    for method in ("kernel-ridge", "svm", "knn", "cnn"):
        report(f"Byte plots, {method}", dataset, by(method), random_too=method != "cnn")


def traces() -> None:
    with tempfile.TemporaryDirectory() as folder:
        adfa = pl.read_csv(SHARED / "trace" / "adfa_ld.csv.gz")
        adfa.with_columns(label=pl.col("part").str.contains("Attack").cast(int)).write_csv(Path(folder, "adfa.csv"))
        for name, path in (
            ("MalBehavD", SHARED / "trace" / "MalBehavD-V1.csv.gz"),
            ("ADFA-LD", Path(folder, "adfa.csv")),
        ):
            dataset = trainer_for("trace").load([str(path)], TrainOptions())
            distinct = dataset.take(np.sort(np.unique(dataset.identities, return_index=True)[1]))
            report(f"{name} without duplicates", distinct, by("kernel-ridge"))


def packages(folder: Path) -> dict[str, str]:
    with (folder / "index.tsv").open() as index:
        return {row["file"]: row["package"] for row in csv.DictReader(index, delimiter="\t")}


def project(package: str) -> str:
    """`pillow-10.4.0-cp311-win32.whl` and `libwine_8.0_amd64.deb` give `pillow` and `libwine`."""
    return re.split(r"[-_]\d|-win32-", package)[0]


def package_programs() -> None:
    family = {file: project(package) for file, package in packages(programs()).items()}
    sizes = Counter(family.values())
    with tempfile.TemporaryDirectory() as folder:
        for file, name in family.items():
            if sizes[name] >= FEWEST_MEMBERS:
                Path(folder, name).mkdir(exist_ok=True)
                Path(folder, name, file).symlink_to(programs() / file)
        dataset = trainer_for("pe").load([folder], TrainOptions(scan=ScanOptions(jobs=1)))
    print(f"{len(set(dataset.labels))} packages")
    for views in [*((view,) for view in VIEWS), tuple(VIEWS)]:
        narrowed = np.array([replace(each, views={view: each.views[view] for view in views}) for each in dataset.rows])
        report(f"Packages, {'+'.join(views)}", replace(dataset, rows=narrowed), by("svm"), random_too=False)
        if views == ("bytes",):
            report(
                "Packages, bytes, a tenth", replace(dataset, rows=narrowed), by("svm", select=3000), random_too=False
            )


def releases() -> None:
    """A hit is a file of the same name and project. Files that did not change between releases are left out."""
    if not (folder := os.environ.get("TOCSIN_OTHER_RELEASES")):
        raise SystemExit("Set TOCSIN_OTHER_RELEASES to a folder filled from benign_pe_other_releases.txt")
    other = Path(folder)
    known = packages(programs())
    identity = {file: (file[9:], project(package)) for file, package in (known | packages(other)).items()}
    index, _ = open_index(str(programs()), (), ScanOptions(jobs=1))
    wanted = {identity[file] for file in known}
    queries = [
        sample
        for sample in sketch_files(str(other), (), ScanOptions(jobs=1))[0]
        if identity[Path(sample.name).name] in wanted and Path(sample.name).name not in known
    ]
    for views in [*((view,) for view in VIEWS), tuple(VIEWS)]:
        narrowed = index.restricted(views)
        hits = sum(
            identity[Path(query.name).name] in [identity[Path(match.name).name] for match in narrowed.closest(query, 3)]
            for query in queries
        )
        print(f"| Another release in the top three, {'+'.join(views)} | {len(queries)} | {hits / len(queries):.1%} | |")


PARTS = {part.__name__: part for part in (tables, opcodes, plots, traces, selection, releases)} | {
    "programs": package_programs
}

if __name__ == "__main__":
    print("| Data | Samples | Near-copies on one side | Random folds |\n|---|---|---|---|")
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
