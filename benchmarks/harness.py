"""Times a feature beside its peer in the same run, and prints the ratio."""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(os.environ.get("TOCSIN_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class Race:
    """`ours` and `theirs` do the same job on `items` of `unit`.

    `goal` is how many times as fast we should be, and `most_seconds` how much CPU time we should need at most.
    """

    name: str
    items: int
    unit: str
    ours: Callable[[], object]
    peer: str = ""
    theirs: Callable[[], object] | None = None
    goal: float | None = None
    repeats: int = 3
    warm_up: bool = True
    most_seconds: float | None = None


@dataclass(frozen=True)
class Timing:
    cpu: float
    wall: float

    def __str__(self) -> str:
        return f"{self.cpu:.2g} | {self.wall:.2g}"


def programs() -> Path:
    """The benign corpus."""
    if not (folder := os.environ.get("TOCSIN_TEST_PROGRAMS")):
        raise SystemExit("Set TOCSIN_TEST_PROGRAMS to a folder filled by ../shared/tools/benign_pe.py")
    return Path(folder)


def tocsin(*arguments: object) -> Callable[[], object]:
    """A job that runs the command line, start-up included."""

    def job() -> None:
        done = subprocess.run([sys.executable, "-m", "tocsin", *map(str, arguments)], capture_output=True)
        if done.returncode > 1:
            raise RuntimeError(f"tocsin {arguments} failed: {done.stderr.decode()}{done.stdout.decode()[-2000:]}")

    return job


@dataclass(frozen=True)
class Cost(Timing):
    peak_mib: int

    def __str__(self) -> str:
        return f"{super().__str__()} | {self.peak_mib}"


# A child's peak starts from its parent's size, so a small process in between does the measuring.
_METER = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024)
"""


def command_cost(*arguments: object) -> Cost:
    """One run of the command line, on Linux. As text, it is three cells of a table."""
    began = time.perf_counter()
    command = [sys.executable, "-S", "-c", _METER, sys.executable, "-m", "tocsin", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    status, cpu, peak = done.stdout.split()
    if int(status) not in (0, 1):
        raise RuntimeError(f"tocsin {arguments} failed: {done.stderr}")
    return Cost(float(cpu), time.perf_counter() - began, int(peak))


def measure(job: Callable[[], object], repeats: int = 1) -> Timing:
    """The best of `repeats`. CPU time covers every thread, and the child processes that have ended."""
    timings = []
    for _ in range(repeats):
        gc.collect()
        cpu, wall = _cpu_seconds(), time.perf_counter()
        job()
        timings.append(Timing(_cpu_seconds() - cpu, time.perf_counter() - wall))
    return min(timings, key=lambda timing: timing.cpu)


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def outcome(goal: float, is_met: bool, unit: str = "") -> str:
    return f"{goal:g}{unit}, {'met' if is_met else 'missed'}"


def run(races: Iterable[Race]) -> None:
    """Prints a Markdown table, a row as soon as it is known."""
    print("| Job | CPU s | Wall s | Per CPU second | Peer | Its CPU s | Ratio | Goal |\n" + "|---" * 8 + "|")
    for race in races:
        if race.warm_up:
            race.ours()
        ours = measure(race.ours, race.repeats)
        cells = [race.name, f"{ours.cpu:.3g}", f"{ours.wall:.3g}", f"{race.items / ours.cpu:,.0f} {race.unit}"]
        goal = ""
        if race.most_seconds is not None:
            goal = outcome(race.most_seconds, ours.cpu <= race.most_seconds, " s")
        if race.theirs:
            theirs = measure(race.theirs, race.repeats)
            ratio = theirs.cpu / ours.cpu
            goal = goal if race.goal is None else outcome(race.goal, ratio >= race.goal)
            cells += [race.peer, f"{theirs.cpu:.3g}", f"{ratio:.3g}"]
        print("| " + " | ".join(cells + [""] * (7 - len(cells)) + [goal]) + " |", flush=True)
