"""`train` and `compare` with default settings, for every kind on each real set: python -m benchmarks.training [WORD]...

Only the sets whose name holds one of the words are run. The whole takes about half an hour, half of it for the links.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.accuracy.intrusion_tables import TABLES
from benchmarks.harness import SHARED, command_cost, programs
from benchmarks.mail_sources import write_sources


class Job(NamedTuple):
    """Baselines have no labels, and so nothing to compare on."""

    name: str
    arguments: tuple[object, ...]
    labelled: bool = True


def _labelled_table(name: str, path: Path, label: str, *options: str) -> Job:
    return Job(f"table: {name}", ("table", path, "--label", label, *options))


def _tables(scratch: Path) -> Iterator[Job]:
    for name, load in TABLES.items():
        rows = load(SHARED)[0]
        rows.write_parquet(path := scratch / f"{name}.parquet")
        yield _labelled_table(name, path, "label")
        rows.filter(label="normal").drop("label").write_parquet(path := scratch / f"{name}-normal.parquet")
        yield Job(f"table: {name}, baseline", ("table", path), labelled=False)
    yield _labelled_table(
        "CIC-IDS2017 as published", SHARED / "network/cicids2017-original/cic_0.01km.csv.gz", "Labelb"
    )
    largest = max((SHARED / "tables/adbench").glob("*.npz"), key=lambda path: len(np.load(path)["y"]))
    yield _labelled_table("ADBench's longest", largest, "y")
    yield _labelled_table("ClaMP headers", SHARED / "pe/headers/ClaMP_Raw-5184.csv.gz", "class")
    yield _labelled_table("other headers", SHARED / "pe/headers/dataset_malwares.csv.gz", "Malware")
    counts, labels = (pl.read_csv(SHARED / f"pe/big2015/{name}.csv.gz") for name in ("asmoutputfile", "trainLabels"))
    counts.join(labels, on="ID", maintain_order="left").drop("ID").write_parquet(path := scratch / "counts.parquet")
    yield _labelled_table("BIG 2015 counts", path, "Class")
    for name in ("big2015", "malicia"):
        path = SHARED / f"pe/opcodes/{name}.csv.gz"
        yield _labelled_table(f"opcodes, {name}", path, "family", "--sequence", "opcodes")
    yield _labelled_table("Hannousse's pages", SHARED / "url/tables/hannousse_features.csv.gz", "status")
    yield _labelled_table("Kocyigit's pages", SHARED / "url/tables/kocyigit_page_features.csv.gz", "label")


def _traces(scratch: Path) -> Iterator[Job]:
    yield Job("trace: MalBehavD", ("trace", SHARED / "trace/MalBehavD-V1.csv.gz"))
    adfa = pl.read_csv(SHARED / "trace/adfa_ld.csv.gz")
    adfa.with_columns(label=pl.col("part").str.contains("Attack").cast(int)).write_csv(scratch / "adfa.csv")
    yield Job("trace: ADFA-LD", ("trace", scratch / "adfa.csv"))


def _mail(scratch: Path) -> Iterator[Job]:
    yield Job("mail: all but the honeypot", ("mail", *write_sources(scratch).values()))


def _programs(scratch: Path) -> Iterator[Job]:
    """The larger packages stand in for families."""
    index = pl.read_csv(programs() / "index.tsv", separator="\t").filter(pl.len().over("package") >= 10)
    for file, package in index.select("file", "package").rows():
        (family := scratch / "programs" / package).mkdir(parents=True, exist_ok=True)
        (family / file).symlink_to(programs() / file)
    yield Job(f"pe: {len(index)} programs by package", ("pe", scratch / "programs"))


def _recordings() -> Iterator[Job]:
    events = SHARED / "events"
    yield Job("events: OTRF", ("events", events / "tables/otrf.csv.gz", "--label", "weak_label"))
    yield Job("events: a clean Logs folder, baseline", ("events", events / "machines/clean_win10.7z"), labelled=False)
    yield Job("network: a desktop's day, baseline", ("network", SHARED / "network/ctu-linux-day"), labelled=False)
    yield Job("metrics: NAB's CPU, baseline", ("metrics", SHARED / "metrics/nab_cpu/realKnownCause"), labelled=False)


def _links() -> Iterator[Job]:
    folder = SHARED / "url"
    yield Job("url: UCI's table", ("url", folder / "tables/uci30.csv.gz", "--features", "uci"))
    yield Job("url: saved pages", ("url", folder / "saved_pages.jsonl.gz", "--features", "page"))
    yield Job("url: every feed", ("url", folder / "phishing", folder / "legitimate"))


def _cost(*arguments: object) -> str:
    cost = command_cost(*arguments)
    return f"{cost.cpu:.0f} | {cost.peak_mib:,}"


def main(scratch: Path, words: list[str]) -> None:
    print("| Data | `train` CPU s | Peak MiB | `compare` CPU s | Peak MiB |\n" + "|---" * 5 + "|")
    for job in (*_tables(scratch), *_traces(scratch), *_mail(scratch), *_programs(scratch), *_recordings(), *_links()):
        if any(word in job.name for word in words or [""]):
            training = _cost("train", *job.arguments, "-o", scratch / "model")
            print(
                f"| {job.name} | {training} | {_cost('compare', *job.arguments) if job.labelled else '|'} |", flush=True
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as here:
        main(Path(here), sys.argv[1:])
