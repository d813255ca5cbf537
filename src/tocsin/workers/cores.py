"""Worker processes on this machine. They are started afresh, never forked, and need no `__main__` guard."""

import gc
import logging
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

import loky
import psutil

from tocsin.garbage_collection import collect_seldom
from tocsin.workers import bundles

_QUEUED_PER_WORKER = 64
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
_freeze_once = cache(gc.freeze)


def new_pool(jobs: int, threads: int | None = None) -> loky.ProcessPoolExecutor:
    """`jobs` workers, in each of which the libraries use so many `threads`, or else as many as here."""
    limits = dict.fromkeys(_THREAD_VARIABLES, str(threads)) if threads else {}
    return loky.ProcessPoolExecutor(
        jobs,
        initializer=_start_worker,
        initargs=(os.getpid(), logging.getLogger("tocsin").getEffectiveLevel()),
        env=limits | {"PYTHONFAULTHANDLER": ""},
    )


def _start_worker(parent: int, level: int) -> None:
    collect_seldom()
    # Ctrl-C reaches every process of the terminal; the parent stops the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("tocsin: %(message)s"))
    logging.getLogger("tocsin").addHandler(handler)
    logging.getLogger("tocsin").setLevel(level)
    threading.Thread(target=_end_with, args=[psutil.Process(parent)], daemon=True).start()


def _end_with(parent: psutil.Process) -> None:
    """A parent that is killed cannot stop its workers."""
    with suppress(psutil.NoSuchProcess):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(0)


def on_cores[Item, Result](
    work: Callable[[Any, Sequence[Item]], list[Result]], shared: object, items: Sequence[Item], jobs: int
) -> Iterator[Result | None]:
    """Like `spread`, but `work` is given a bundle of items at a time."""
    jobs = min(jobs, len(items))
    threads = max(1, loky.cpu_count() // jobs)
    pool, running_before = new_pool(jobs, threads), set(threading.enumerate())

    def submit(bundle: Sequence[Item]) -> Future[list[Result]]:
        future: Future[list[Result]] = Future()
        try:
            future = pool.submit(_in_worker, work, shared, bundle)
        except loky.BrokenProcessPool as error:
            future.set_exception(error)
        return future

    def restart() -> None:
        nonlocal pool
        pool.shutdown(kill_workers=True)
        pool = new_pool(jobs, threads)

    def alone(item: Item) -> Result | None:
        if not _broke(future := submit([item])):
            return future.result()[0]
        restart()
        return None

    waiting = bundles(items, jobs)
    try:
        queue = deque((bundle, submit(bundle)) for bundle in islice(waiting, jobs * _QUEUED_PER_WORKER))
        while queue:
            bundle, future = queue.popleft()
            if _broke(future):
                # Any of the running items may be to blame, so these are tried one by one.
                restart()
                yield from map(alone, bundle)
                queue = deque((later, submit(later) if _broke(tried) else tried) for later, tried in queue)
            else:
                yield from future.result()
            queue.extend((bundle, submit(bundle)) for bundle in islice(waiting, 1))
    finally:
        pool.shutdown(kill_workers=True)
        # The pool leaves this thread to free its last semaphore, and warns of a leak if Python exits first.
        for thread in set(threading.enumerate()) - running_before:
            if thread.name == "QueueFeederThread":
                thread.join(timeout=1)


def _in_worker[Item, Result](
    work: Callable[[Any, Sequence[Item]], Result], shared: object, bundle: Sequence[Item]
) -> Result:
    results = work(shared, bundle)
    # After a worker's first task loky has the collector walk all that is not frozen, which by then is the libraries.
    _freeze_once()
    return results


def _broke(future: Future[Any]) -> bool:
    return isinstance(future.exception(), loky.BrokenProcessPool)
