"""Assessing recordings on the local cores."""

import faulthandler
import logging
import math
import os
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import lru_cache
from itertools import islice

import loky

from tocsin.detectors.base import Recording
from tocsin.findings import Coverage, Finding
from tocsin.options import ScanOptions
from tocsin.scanner.assessor import Assessor, refused, seconds_allowed

Outcome = list[Finding | Coverage]

KILLED_WORKER = "it crashed or hung the process that was reading it, each time that it was tried"
_QUEUED_PER_WORKER = 128
_GRACE_SECONDS = 60
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")


@lru_cache(maxsize=1)
def _assessor(options: ScanOptions) -> Assessor:
    return Assessor(options)


def assess_in_worker(recording: Recording, options: ScanOptions) -> Outcome:
    return list(_assessor(options).assess(recording))


def _assess_or_die(recording: Recording, options: ScanOptions) -> Outcome:
    """The watchdog cannot interrupt native code, so a worker that outlasts it ends itself."""
    allowed = seconds_allowed(recording, options)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        if math.isfinite(allowed):
            faulthandler.dump_traceback_later(allowed + _GRACE_SECONDS, exit=True, file=nowhere)
        try:
            return assess_in_worker(recording, options)
        finally:
            faulthandler.cancel_dump_traceback_later()


def _start_worker(level: int) -> None:
    # Ctrl-C reaches every process of the terminal; the parent stops the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("tocsin").addHandler(logging.StreamHandler())
    logging.getLogger("tocsin").setLevel(level)


def on_cores(recordings: Sequence[Recording], options: ScanOptions, jobs: int) -> Iterator[Outcome]:
    """Each recording's outcome, in order. One that kills its worker is refused, and the rest go on."""
    threads = str(max(1, loky.cpu_count() // jobs))

    def new_pool() -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(
            jobs,
            initializer=_start_worker,
            initargs=(logging.getLogger("tocsin").getEffectiveLevel(),),
            env=dict.fromkeys(_THREAD_VARIABLES, threads) | {"PYTHONFAULTHANDLER": ""},
        )

    def submit(recording: Recording) -> Future[Outcome]:
        try:
            return pool.submit(_assess_or_die, recording, options)  # type: ignore[no-any-return]
        except loky.BrokenProcessPool as error:
            failed: Future[Outcome] = Future()
            failed.set_exception(error)
            return failed

    pool = new_pool()
    waiting = iter(recordings)
    queue = deque((recording, submit(recording)) for recording in islice(waiting, jobs * _QUEUED_PER_WORKER))
    try:
        while queue:
            recording, future = queue.popleft()
            if _broke(future):
                # Any of the running recordings may be to blame, so this one is tried alone.
                pool.shutdown(kill_workers=True)
                pool = new_pool()
                future = submit(recording)
                if _broke(future):
                    pool.shutdown(kill_workers=True)
                    pool = new_pool()
                queue = deque((later, submit(later) if _broke(tried) else tried) for later, tried in queue)
            yield refused(recording, KILLED_WORKER) if _broke(future) else future.result()
            queue.extend((recording, submit(recording)) for recording in islice(waiting, 1))
    finally:
        pool.shutdown(kill_workers=True)


def _broke(future: Future[Outcome]) -> bool:
    return isinstance(future.exception(), loky.BrokenProcessPool)
