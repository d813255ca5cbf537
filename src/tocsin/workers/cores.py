"""Worker processes on this machine. They are started afresh, never forked, and need no `__main__` guard."""

import logging
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from itertools import islice
from typing import Any

import loky

from tocsin.collector import collect_seldom
from tocsin.workers import Item, Result

_QUEUED_PER_WORKER = 128
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")


def _start_worker(level: int) -> None:
    collect_seldom()
    # Ctrl-C reaches every process of the terminal; the parent stops the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("tocsin: %(message)s"))
    logging.getLogger("tocsin").addHandler(handler)
    logging.getLogger("tocsin").setLevel(level)


def on_cores(
    work: Callable[[Any, Item], Result], shared: object, items: Sequence[Item], jobs: int
) -> Iterator[Result | None]:
    threads = str(max(1, loky.cpu_count() // jobs))

    def new_pool() -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(
            jobs,
            initializer=_start_worker,
            initargs=(logging.getLogger("tocsin").getEffectiveLevel(),),
            env=dict.fromkeys(_THREAD_VARIABLES, threads) | {"PYTHONFAULTHANDLER": ""},
        )

    def submit(item: Item) -> Future[Result]:
        future: Future[Result] = Future()
        try:
            future = pool.submit(work, shared, item)
        except loky.BrokenProcessPool as error:
            future.set_exception(error)
        return future

    pool = new_pool()
    waiting = iter(items)
    queue = deque((item, submit(item)) for item in islice(waiting, jobs * _QUEUED_PER_WORKER))
    try:
        while queue:
            item, future = queue.popleft()
            if _broke(future):
                # Any of the running items may be to blame, so this one is tried alone.
                pool.shutdown(kill_workers=True)
                pool = new_pool()
                future = submit(item)
                if _broke(future):
                    pool.shutdown(kill_workers=True)
                    pool = new_pool()
                queue = deque((later, submit(later) if _broke(tried) else tried) for later, tried in queue)
            yield None if _broke(future) else future.result()
            queue.extend((item, submit(item)) for item in islice(waiting, 1))
    finally:
        pool.shutdown(kill_workers=True)


def _broke(future: Future[Any]) -> bool:
    return isinstance(future.exception(), loky.BrokenProcessPool)
