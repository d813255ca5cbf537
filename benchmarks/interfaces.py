"""Every kind through every interface, and the other commands, at three sizes: `python -m benchmarks.interfaces`."""

import gzip
import os
import random
import shutil
import sys
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import polars as pl

import tocsin
from benchmarks import harness
from benchmarks.harness import SHARED, command_cost, measure
from benchmarks.running_service import TOKEN, running_service
from benchmarks.speed import events, metrics, pe, url
from benchmarks.synthetic_traffic import write_pcap, write_zeek


def write_links(path, count):
    path.write_text("\n".join(url.sample(count)))


def write_programs(folder, count):
    """The same ten programs of middling size over and over, each copy with a byte more, in two classes."""
    programs = sorted(harness.programs().glob("*_*"), key=lambda path: path.stat().st_size)
    chosen = programs[len(programs) // 4 :: len(programs) // 20][:10]
    for number in range(count):
        path = folder / ("benign", "malicious")[number % 2] / f"{number}.exe"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(chosen[number % 10].read_bytes() + bytes(number))


def write_traces(path, count):
    header, *rows = gzip.decompress((SHARED / "trace/MalBehavD-V1.csv.gz").read_bytes()).decode().splitlines()
    path.write_text("\n".join([header, *random.Random(0).choices(rows, k=count)]))


def write_table(path, count, seed=0):
    rows = np.random.default_rng(seed).normal(size=(count, 20))
    labels = np.where(rows[:, 0] * rows[:, 1] > 0.8, "attack", "normal")
    pl.DataFrame(rows).with_columns(label=labels).write_csv(path, float_precision=4)


# The name, the unit, what writes that many, and a tiny and a usual number.
INPUTS = (
    ("url", "links", write_links, 10, 20_000),
    ("pe", "programs", write_programs, 1, 100),
    ("trace", "traces", write_traces, 5, 500),
    ("network", "Zeek rows", write_zeek, 100, 200_000),
    ("network", "packets", write_pcap, 200, 150_000),
    ("metrics", "samples", metrics.write_series, 2000, 100_000),
    (
        "events",
        "EVTX records",
        lambda path, count: events.write_log(path, count // events.RECORDS, varied=True),
        358,
        17_900,
    ),
    ("table", "rows", write_table, 10, 20_000),
)


def upload(port, path):
    files = [
        ("file", (one.name, one.read_bytes())) for one in (sorted(path.rglob("*.exe")) if path.is_dir() else [path])
    ]
    reply = httpx.post(
        f"http://127.0.0.1:{port}/v1/scan", files=files, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=600
    )
    reply.raise_for_status()


def scans(scratch):
    models = [pe.published_model(scratch), scratch / "trace.model", scratch / "table.model"]
    write_table(scratch / "train.csv", 5000, seed=1)
    harness.tocsin("train", "trace", SHARED / "trace/MalBehavD-V1.csv.gz", "--label", "labels", "-o", models[1])()
    harness.tocsin("train", "table", scratch / "train.csv", "--label", "label", "-o", models[2])()
    model_options = [word for model in models for word in ("--model", model)]
    print("| Kind | Input | CLI CPU s | CLI wall s | CLI peak MiB | Python CPU s | HTTP wall s |\n" + "|---" * 7 + "|")
    with running_service(scratch / "state", *model_options) as service:
        for kind, unit, write, tiny, usual in INPUTS:
            scanner = tocsin.Scanner(kind=kind, models=models, jobs=1)
            for count in (tiny, usual, 10 * usual):
                write(path := scratch / f"{unit}-{count}", count)

                def in_python(path=path, scanner=scanner):
                    deque(scanner.scan(path), maxlen=0)

                # A table is never guessed, and a request cannot name its kind.
                over_http = None if kind == "table" else partial(upload, service.port, path)
                for job in filter(None, (in_python, over_http)) if count == tiny else ():
                    job()
                cli = command_cost("scan", path, "--kind", kind, "--jobs", 1, "--format", "jsonl", *model_options)
                http = f"{measure(over_http).wall:.2g}" if over_http else ""
                print(f"| {kind} | {count:,} {unit} | {cli} | {measure(in_python).cpu:.2g} | {http} |", flush=True)


def other_commands(scratch):
    print("\n| Command | Input | CPU s | Wall s | Peak MiB |\n" + "|---" * 5 + "|")
    for rows, flows, programs in ((200, 100, 10), (20_000, 200_000, 30), (200_000, 2_000_000, 300)):
        write_table(table := scratch / "rows.csv", rows)
        write_programs(folder := scratch / f"collection-{programs}", programs)
        log, model = write_zeek(scratch / "conn.log", flows), scratch / "model"
        for size, *arguments in (
            (f"{rows:,} rows", "train", "table", table, "--label", "label", "-o", model),
            (f"{rows:,} rows", "evaluate", model, table),
            (f"{flows:,} flows", "features", log, "-o", scratch / "flows.parquet"),
            (f"{programs} programs", "similar", folder / "benign/0.exe", "--in", folder, "--jobs", 1),
        ):
            print(f"| `{arguments[0]}` | {size} | {command_cost(*arguments)} |", flush=True)


def first_runs(scratch):
    """With an empty cache of kernels, and then again."""
    print("\n| First scan of | First wall s | Second wall s |\n|---|---|---|")
    model = pe.published_model(scratch)
    for kind, unit, write, tiny, _ in INPUTS:
        if kind not in ("trace", "table"):
            write(path := scratch / f"first-{unit}", tiny)
            os.environ["NUMBA_CACHE_DIR"] = str(scratch / "kernels")
            first, second = (command_cost("scan", path, "--model", model).wall for _ in range(2))
            shutil.rmtree(os.environ.pop("NUMBA_CACHE_DIR"), ignore_errors=True)
            print(f"| {unit} | {first:.1f} | {second:.1f} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scans, other_commands, first_runs)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
