"""The benign corpus on one and two cores, and on one and two workers: `python -m benchmarks.scaling`."""

import tempfile
from collections import defaultdict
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


def wall(*arguments):
    """The better of two runs, since workers load their libraries in the first."""
    job = tocsin("scan", *arguments, "--format", "jsonl")
    return min(measure(job).wall for _ in range(2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        model = ("--model", published_model(Path(scratch)))
        scans = {copies: (*sorted(programs().glob("*_*")) * copies, *model) for copies in (1, 4)}
        walls = defaultdict(list)
        for count in (1, 2):
            for copies, scan in scans.items():
                walls["--jobs", copies].append(wall(*scan, "--jobs", count))
            with LocalCluster(n_workers=count, **LOOPBACK_ONLY) as cluster:
                for copies, scan in scans.items():
                    walls["--cluster", copies].append(wall(*scan, "--cluster", cluster.scheduler_address))
    print("| Way | Copies of the corpus | One, wall s | Two, wall s | Ratio |\n|---|---|---|---|---|")
    for (way, copies), (one, two) in walls.items():
        print(f"| `{way}` | {copies} | {one:.1f} | {two:.1f} | {one / two:.2f} |")
