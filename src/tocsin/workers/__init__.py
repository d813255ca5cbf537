"""Doing one job on many items, on local cores or a Dask cluster. An item that kills its worker costs only itself."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from tocsin.options import ScanOptions

Item = TypeVar("Item")
Result = TypeVar("Result")

KILLED_WORKER = "it crashed or hung the process that was reading it, each time that it was tried"


def cores_for(options: ScanOptions) -> int:
    return options.jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def spread(
    work: Callable[[Any, Item], Result], shared: object, items: Sequence[Item], options: ScanOptions
) -> Iterator[Result | None]:
    """`work(shared, item)` for each item, in order, in other processes; None for an item that kills them."""
    if options.cluster:
        from tocsin.workers.cluster import Cluster

        with Cluster(options.cluster) as cluster:
            yield from cluster.map(work, cluster.share(shared), items)
    else:
        from tocsin.workers.cores import on_cores

        yield from on_cores(work, shared, items, min(cores_for(options), len(items)))
