"""Every kind through every interface, and the other commands, at three sizes: `python -m benchmarks.interfaces`."""

import os
import shutil
import sys
import tempfile
from collections import deque
from contextlib import ExitStack
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import httpx

import tocsin
from benchmarks import harness, real_inputs
from benchmarks.harness import SHARED, Cost, Timing, command_cost, measure, outcome
from benchmarks.real_inputs import write_programs, write_table, write_zeek
from benchmarks.running_service import TOKEN, running_service
from benchmarks.speed import pe

# The name, the unit, what writes that many, and a tiny and a usual number.
INPUTS = (
    ("url", "links", real_inputs.write_links, 10, 20_000),
    ("mail", "messages", real_inputs.write_mail, 1, 100),
    ("pe", "programs", write_programs, 1, 100),
    ("file", "ELF files", real_inputs.write_elf_files, 1, 100),
    ("trace", "traces", real_inputs.write_traces, 5, 500),
    ("network", "Zeek rows", write_zeek, 100, 100_000),
    ("network", "packets", real_inputs.write_capture, 200, 100_000),
    ("metrics", "samples", real_inputs.write_counters, 2000, 50_000),
    ("events", "EVTX records", real_inputs.write_events, 358, 17_900),
    ("table", "rows", write_table, 10, 5000),
)
MOST_GROWTH = 12
FIRST_ROW_SECONDS = {"trace": 0.6, "table": 0.6}
HTTP_OVER_PYTHON = {"url": 1.3, "pe": 1.3}


class Timings(NamedTuple):
    """`listing` is Python with `all=True`, which is what HTTP gives. `http` goes on past the `answer`, until the
    findings are stored. The CPU time of both is the service's and its workers'.
    """

    cli: Cost
    python: Timing
    listing: Timing
    answer: Timing
    http: Timing


def upload(service, kind, path):
    """Until the answer has come."""
    with ExitStack() as stack:
        if path.is_dir():
            files = [("file", (one.name, one.read_bytes())) for one in sorted(path.glob("*/*"))]
        else:
            files = [("file", (path.name, stack.enter_context(path.open("rb"))))]
        url, headers = f"http://127.0.0.1:{service.port}/v1/scan", {"Authorization": f"Bearer {TOKEN}"}
        request = httpx.Request("POST", url, params={"kind": kind}, files=files, headers=headers)
        service.connect().request("POST", request.url.raw_path.decode(), request.stream, dict(request.headers))


def timings_of(path, kind, scanners, service, model_options):
    cli = command_cost("scan", path, "--kind", kind, "--jobs", 1, "--format", "jsonl", *model_options)
    python, listing = (measure(partial(deque, scanner.scan(path), maxlen=0)) for scanner in scanners)
    before = service.cpu_seconds()
    answer = measure(partial(upload, service, kind, path))
    answer = Timing(service.cpu_seconds() - before, answer.wall)
    # A search waits until the service has stored what it keeps.
    storing = measure(partial(service.connect().send, "/v1/findings?limit=1", method="GET"))
    return Timings(cli, python, listing, answer, Timing(service.cpu_seconds() - before, answer.wall + storing.wall))


def quickest(tries):
    return Timings(*(min(each, key=attrgetter("wall")) for each in zip(*tries, strict=True)))


def trained_models(scratch):
    models = [pe.published_model(scratch), scratch / "trace.model", scratch / "table.model"]
    real_inputs.write_training_table(scratch / "train.csv")
    harness.tocsin("train", "trace", SHARED / "trace/MalBehavD-V1.csv.gz", "--label", "labels", "-o", models[1])()
    harness.tocsin("train", "table", scratch / "train.csv", "--label", "label", "-o", models[2])()
    return models


def goal_rows(kind, unit, tiny, usual, large):
    def row(what, figure, most):
        return f"| {what} | {figure:.3g} | {outcome(most, figure <= most)} |"

    if kind in FIRST_ROW_SECONDS:
        yield row(f"Wall s for the first {unit}, CLI", tiny.cli.wall, FIRST_ROW_SECONDS[kind])
    for size, timings in (("usual", usual), ("tenfold", large)) if kind in HTTP_OVER_PYTHON else ():
        for name, http, python in (
            ("HTTP, stored, over Python", timings.http, timings.python),
            ("HTTP, stored, over Python with `all`", timings.http, timings.listing),
            ("HTTP, answered, over Python with `all`", timings.answer, timings.listing),
        ):
            yield row(f"{name}: {size} {unit}", http.wall / python.wall, HTTP_OVER_PYTHON[kind])


def scans(scratch):
    """The quickest of three tries, and one try of ten times the usual input."""
    models = trained_models(scratch)
    model_options = [word for model in models for word in ("--model", model)]
    print(
        "| Kind | Input | CLI CPU s | Wall s | Peak MiB | Python CPU s | Wall s | With `all` CPU s | Wall s "
        "| HTTP answered CPU s | Wall s | And stored CPU s | Wall s |\n" + "|---" * 13 + "|"
    )
    growth, goals = [], []
    with running_service(scratch / "state", *model_options) as service:
        for kind, unit, write, *counts in INPUTS:
            scanners = [tocsin.Scanner(kind=kind, models=models, jobs=1, all=every) for every in (False, True)]
            paths = {count: scratch / f"{unit}-{count}" for count in (*counts, 10 * counts[-1])}
            for count, path in paths.items():
                write(path, count)
            once = partial(timings_of, kind=kind, scanners=scanners, service=service, model_options=model_options)
            *smaller, largest = paths.values()
            # The sizes take turns, so that no cache holds an input from its last round.
            rounds = [list(map(once, smaller)) for _ in range(3)]
            tiny, usual, large = (*map(quickest, zip(*rounds, strict=True)), once(largest))
            for count, best in zip(paths, (tiny, usual, large), strict=True):
                print(f"| {kind} | {count:,} {unit} | {' | '.join(map(str, best))} |", flush=True)
            ratios = [getattr(large, way).wall / getattr(usual, way).wall for way in ("cli", "python", "http")]
            cells = [unit, *(f"{ratio:.1f}" for ratio in ratios), outcome(MOST_GROWTH, max(ratios) <= MOST_GROWTH)]
            growth.append(f"| {' | '.join(cells)} |")
            goals += goal_rows(kind, unit, tiny, usual, large)
    print("\n| Wall time for ten times the | CLI | Python | HTTP | Goal |\n" + "|---" * 5 + "|", *growth, sep="\n")
    print("\n| Measure | Figure | Goal |\n|---|---|---|", *goals, sep="\n")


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
