"""The benign corpus on one and two cores, and on one and two workers: `python -m benchmarks.scaling`."""

import tempfile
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
    job = tocsin("scan", *arguments, "--format", "jsonl")
    job()
    return min(measure(job).wall for _ in range(3))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        scan = (programs(), "--model", published_model(Path(scratch)))
        print("| Way | One, wall s | Two, wall s | Ratio |\n|---|---|---|---|")
        one, two = (wall(*scan, "--jobs", jobs) for jobs in (1, 2))
        print(f"| `--jobs` | {one:.1f} | {two:.1f} | {one / two:.2f} |", flush=True)
        walls = []
        for workers in (1, 2):
            with LocalCluster(n_workers=workers, **LOOPBACK_ONLY) as cluster:
                walls.append(wall(*scan, "--cluster", cluster.scheduler_address))
        print(f"| `--cluster` | {walls[0]:.1f} | {walls[1]:.1f} | {walls[0] / walls[1]:.2f} |")
