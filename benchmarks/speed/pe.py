"""Whole scans of programs beside pefile's parse alone, and the vectorising of EMBER rows."""

import gzip
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import lightgbm
import pefile

import tocsin
from benchmarks import harness
from benchmarks.harness import SHARED, Race
from tocsin.detectors.learning.trainer import TrainOptions, trainer_for
from tocsin.ember.features.ember import EMBER2024
from tocsin.ember.features.extract import extract
from tocsin.learn.trees.shapley import TreeExplainer

EMBER = SHARED / "pe" / "ember2024"
LARGE = 1 << 20


def published_model(scratch: Path) -> Path:
    path = scratch / "EMBER2024_all.model"
    path.write_bytes(gzip.decompress((EMBER / "EMBER2024_all.model.gz").read_bytes()))
    return path


def write_rows(path: Path, count: int) -> None:
    """The reference records over and over, each copy with a hash of its own. Executables get the label 1."""
    lines = gzip.decompress((EMBER / "benign_thrember_raw.jsonl.gz").read_bytes()).splitlines()
    with path.open("wb") as file:
        for number in range(count):
            line = lines[number % len(lines)]
            facts = b'{"label": %d, "first_submission_date": %d, ' % (b'"DLL"' not in line, 10**9 + number)
            file.write(facts + line[1:].replace(b'"sha256": "', b'"sha256": "%d' % number, 1) + b"\n")


def _parse(paths: list[Path]) -> None:
    for path in paths:
        pefile.PE(data=path.read_bytes())


def races(scratch: Path) -> Iterator[Race]:
    model, paths = published_model(scratch), sorted(harness.programs().glob("*_*"))
    scanner = tocsin.Scanner(model=model, jobs=1)
    small, large = ([path for path in paths if (path.stat().st_size >= LARGE) == side] for side in (False, True))
    for name, chosen in (("under 1 MiB", small), ("of 1 MiB and more", large)):
        size, scan = sum(path.stat().st_size for path in chosen) // 10**6, partial(scanner.scan, *chosen)
        job = f"Scan {len(chosen)} programs {name}"
        yield Race(job, size, "MB", lambda scan=scan: list(scan()), "pefile", partial(_parse, chosen), 3, repeats=1)
    for name, chosen in (("one small program", small[0]), ("the corpus", harness.programs())):
        command = harness.tocsin("scan", chosen, "--model", model, "--jobs", 1)
        yield Race(f"`tocsin scan` of {name}", len(paths) if chosen.is_dir() else 1, "programs", command, repeats=1)
    rows = EMBER2024.vectorise([extract(path.read_bytes()).record for path in small[:100]])
    ours = partial(TreeExplainer(model.read_text()).contributions, rows)
    theirs = partial(lightgbm.Booster(model_file=model).predict, rows, pred_contrib=True, num_threads=1)
    yield Race("SHAP values of 100 programs", len(rows), "programs", ours, "LightGBM", theirs)
    write_rows(scratch / "rows.jsonl", 10_000)
    for features in ("ember2024", "compact"):
        load = partial(trainer_for("pe").load, [str(scratch / "rows.jsonl")], TrainOptions(features=features))
        yield Race(f"Vectorise JSON Lines to disk, {features}", 10_000, "rows", load, repeats=1)
