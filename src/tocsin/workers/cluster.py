"""A Dask cluster that the user has started."""

import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any, Self

from tocsin import __version__
from tocsin.errors import TocsinError, require_extra
from tocsin.workers import bundles, each

# A Dask future.
Pending = Any

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 20
_BUNDLES_PER_THREAD = 16

_for_training: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


class Cluster:
    """TLS settings come from Dask's own configuration."""

    def __init__(self, address: str) -> None:
        require_extra("cluster", "distributed", "--cluster")
        import distributed

        self._address = address
        # Dask logs as errors what is reported here in a line, and models are meant to be large arguments.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client: Any = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise TocsinError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        self.client = client
        try:
            self.threads = self._check_workers()
        except BaseException:
            self.client.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()

    def share(self, value: object) -> Pending:
        """Each worker receives it once. As a task, and not scattered data, it outlives any worker."""
        return self.submit(_unwrap, _Opaque(value))

    def submit(self, work: Callable[..., object], *arguments: object) -> Pending:
        """A pending result may be an argument, also within a list."""
        return self.client.submit(work, *arguments, pure=False)

    def result(self, pending: Pending) -> Any:
        """None if computing it kills workers. Dask has by then tried it on several."""
        from distributed import KilledWorker

        while True:
            try:
                return pending.result(timeout=_WORKER_SECONDS)
            except KilledWorker:
                return None
            except TimeoutError:
                self._wait_for_a_worker()
            except CancelledError as error:
                raise TocsinError(f"the scheduler at {self._address} was lost") from error

    def map[Item, Result](
        self, work: Callable[[Any, Item], Result], shared: Pending, items: Sequence[Item]
    ) -> Iterator[Result | None]:
        def submit(bundle: Sequence[Item]) -> Pending:
            return self.submit(_each, work, shared, _Opaque(list(map(portable, bundle))))

        waiting = bundles(items, self.threads)
        queue = deque((bundle, submit(bundle)) for bundle in islice(waiting, self.threads * _BUNDLES_PER_THREAD))
        while queue:
            bundle, pending = queue.popleft()
            if (results := self.result(pending)) is None:
                # Dask blames every task that a dying worker had, so these are tried alone when the others are done.
                for _, later in queue:
                    self.result(later)
                results = [(self.result(submit([item])) or [None])[0] for item in bundle]
            yield from results
            queue.extend((bundle, submit(bundle)) for bundle in islice(waiting, 1))

    def _wait_for_a_worker(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise TocsinError(f"the scheduler at {self._address} has no workers") from error

    def _check_workers(self) -> int:
        def version() -> str:
            # Sent whole, because the worker may lack this module.
            import importlib.util

            return str(importlib.import_module("tocsin").__version__) if importlib.util.find_spec("tocsin") else "none"

        self._wait_for_a_worker()
        for worker, theirs in sorted(self.client.run(version).items()):
            if theirs != __version__:
                raise TocsinError(f"the worker {worker} has tocsin version {theirs}, and this is {__version__}")
        return int(sum(self.client.nthreads().values()))


def portable[Item](item: Item) -> Item:
    """An item with its temporary files in it, since another machine cannot open them."""
    return item.portable() if hasattr(item, "portable") else item


class _Opaque:
    """Keeps Dask from looking for tasks inside a value."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _each[Result](work: Callable[[Any, Any], Result], shared: object, bundle: _Opaque) -> list[Result]:
    return each(work, shared, bundle.value)


def _unwrap(wrapped: _Opaque) -> object:
    return wrapped.value


@contextmanager
def training_on(address: str | None) -> Iterator[None]:
    """Within this block, an estimator that can train across workers does."""
    if address is None:
        yield
        return
    with Cluster(address) as cluster:
        token = _for_training.set(cluster)
        try:
            yield
        finally:
            _for_training.reset(token)


def training_cluster() -> Cluster | None:
    return _for_training.get()
