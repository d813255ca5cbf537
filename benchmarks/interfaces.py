"""Every kind through every interface, and the other commands, at three sizes: `python -m benchmarks.interfaces`."""

import gzip
import os
import random
import shutil
import sys
import tempfile
from collections import deque
from contextlib import ExitStack
from functools import partial
from operator import attrgetter
from pathlib import Path

import httpx
import numpy as np
import polars as pl

import tocsin
from benchmarks import harness
from benchmarks.harness import SHARED, Timing, command_cost, measure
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


def upload(service, kind, path):
    """Until the service has also stored what it keeps."""
    with ExitStack() as stack:
        if path.is_dir():
            files = [("file", (one.name, one.read_bytes())) for one in sorted(path.rglob("*.exe"))]
        else:
            files = [("file", (path.name, stack.enter_context(path.open("rb"))))]
        url, headers = f"http://127.0.0.1:{service.port}/v1/scan", {"Authorization": f"Bearer {TOKEN}"}
        request = httpx.Request("POST", url, params={"kind": kind}, files=files, headers=headers)
        service.connect().request("POST", request.url.raw_path.decode(), request.stream, dict(request.headers))
    service.connect().send("/v1/findings?limit=1", method="GET")


def timings_of(path, kind, scanner, service, model_options):
    """On the command line, in Python and over HTTP, where the CPU time is the service's and its workers'."""
    cli = command_cost("scan", path, "--kind", kind, "--jobs", 1, "--format", "jsonl", *model_options)
    python = measure(lambda: deque(scanner.scan(path), maxlen=0))
    before = service.cpu_seconds()
    wall = measure(partial(upload, service, kind, path)).wall
    return cli, python, Timing(service.cpu_seconds() - before, wall)


def trained_models(scratch):
    models = [pe.published_model(scratch), scratch / "trace.model", scratch / "table.model"]
    write_table(scratch / "train.csv", 5000, seed=1)
    harness.tocsin("train", "trace", SHARED / "trace/MalBehavD-V1.csv.gz", "--label", "labels", "-o", models[1])()
    harness.tocsin("train", "table", scratch / "train.csv", "--label", "label", "-o", models[2])()
    return models


def scans(scratch):
    models = trained_models(scratch)
    model_options = [word for model in models for word in ("--model", model)]
    print("| Kind | Input | CLI CPU s | Wall s | Peak MiB | Python CPU s | Wall s | HTTP CPU s | Wall s |")
    print("|---" * 9 + "|")
    growth = []
    with running_service(scratch / "state", *model_options) as service:
        for kind, unit, write, tiny, usual in INPUTS:
            scanner = tocsin.Scanner(kind=kind, models=models, jobs=1)
            paths = {count: scratch / f"{unit}-{count}" for count in (tiny, usual, 10 * usual)}
            for count, path in paths.items():
                write(path, count)
            # The sizes take turns, so that no cache holds an input from its last round.
            rounds = [
                [timings_of(path, kind, scanner, service, model_options) for path in paths.values()] for _ in range(3)
            ]
            timings = [
                [min(tries, key=attrgetter("wall")) for tries in zip(*size, strict=True)]
                for size in zip(*rounds, strict=True)
            ]
            for count, best in zip(paths, timings, strict=True):
                print(f"| {kind} | {count:,} {unit} | {' | '.join(map(str, best))} |", flush=True)
            ratios = (f"{large.wall / usual.wall:.1f}" for usual, large in zip(*timings[1:], strict=True))
            growth.append(f"| {unit} | {' | '.join(ratios)} |")
    print("\n| Wall time for ten times the | CLI | Python | HTTP |\n|---|---|---|---|", *growth, sep="\n")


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
    model_options = [word for model in trained_models(scratch) for word in ("--model", model)]
    for kind, unit, write, _, usual in INPUTS:
        write(path := scratch / f"first-{unit}", usual)
        os.environ["NUMBA_CACHE_DIR"] = str(scratch / "kernels")
        first, second = (command_cost("scan", path, "--kind", kind, "--all", *model_options).wall for _ in range(2))
        shutil.rmtree(os.environ.pop("NUMBA_CACHE_DIR"), ignore_errors=True)
        print(f"| {usual:,} {unit} | {first:.1f} | {second:.1f} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scans, other_commands, first_runs)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
