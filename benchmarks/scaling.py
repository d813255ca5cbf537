"""The benign corpus on one and two cores, and on one and two workers: `python -m benchmarks.scaling`."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from distributed import LocalCluster

from benchmarks.harness import measure, programs, tocsin
from benchmarks.speed.pe import published_model

LOOPBACK_ONLY = {
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    "silence_logs": 50,
}
ROUNDS = 3


def quickest(*jobs):
    """The jobs take turns, so that a busy moment on the machine does not favour one."""
    rounds = [[measure(job).wall for job in jobs] for _ in range(ROUNDS)]
    return [min(walls) for walls in zip(*rounds, strict=True)]


def twice(job, at_once):
    with ThreadPoolExecutor(at_once) as pool:
        for running in [pool.submit(job), pool.submit(job)]:
            running.result()


def row(way, copies, one, two):
    one, two = quickest(one, two)
    print(f"| {way} | {copies} | {one:.1f} | {two:.1f} | {one / two:.2f} |", flush=True)


if __name__ == "__main__":
    print("| Way | Copies of the corpus | One, wall s | Two, wall s | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        corpus, options = sorted(programs().glob("*_*")), ("-f", "jsonl", "--model", published_model(Path(scratch)))

        def scan(copies, *where):
            return tocsin("scan", *corpus * copies, *options, *where)

        alone = scan(1, "--jobs", 1)
        row("Two unrelated scans, in turn and at once", 2, partial(twice, alone, 1), partial(twice, alone, 2))
        for copies in (1, 5):
            row("`--jobs`", copies, scan(copies, "--jobs", 1), scan(copies, "--jobs", 2))
        with LocalCluster(n_workers=1, **LOOPBACK_ONLY) as one, LocalCluster(n_workers=2, **LOOPBACK_ONLY) as two:
            for copies in (1, 5):
                row("`--cluster`", copies, *(scan(copies, "--cluster", each.scheduler_address) for each in (one, two)))
