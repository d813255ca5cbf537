"""Doing one job on many items, on local cores or a Dask cluster. An item that kills its worker costs only itself."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from tocsin.intake import limits
from tocsin.options import ScanOptions

KILLED_WORKER = "it crashed or hung the process that was reading it, each time that it was tried"
_EFFORT_OF_A_BUNDLE = 8 * limits.MIB
_FEWEST_BUNDLES_EACH = 16


def cores_for(options: ScanOptions) -> int:
    return options.jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def bundles[Item](items: Sequence[Item], workers: int) -> Iterator[Sequence[Item]]:
    """Runs of small items, because sending a task costs about as much as reading a small file.

    An item's `effort`, if it has one, is in bytes. A large one goes alone, so that it holds up no others.
    """
    efforts = [getattr(item, "effort", 1) for item in items]
    most = min(_EFFORT_OF_A_BUNDLE, sum(efforts) / (workers * _FEWEST_BUNDLES_EACH))
    start = total = 0
    for at, effort in enumerate(efforts):
        if total and total + effort > most:
            yield items[start:at]
            start, total = at, 0
        total += effort
    if items:
        yield items[start:]


def each[Item, Result](work: Callable[[Any, Item], Result], shared: object, bundle: Sequence[Item]) -> list[Result]:
    return [work(shared, item) for item in bundle]


def spread[Item, Result](
    work: Callable[[Any, Item], Result], shared: object, items: Sequence[Item], options: ScanOptions
) -> Iterator[Result | None]:
    """`work(shared, item)` for each item, in order, in other processes; None for an item that kills them."""
    if options.cluster:
        from tocsin.workers.cluster import Cluster

        with Cluster(options.cluster) as cluster:
            yield from cluster.map(work, cluster.share(shared), items)
    else:
        from tocsin.workers.cores import on_cores

        yield from on_cores(partial(each, work), shared, items, cores_for(options))
