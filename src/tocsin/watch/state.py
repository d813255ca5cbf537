"""Where a watch keeps what it must not forget."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import platformdirs

from tocsin.errors import TocsinError
from tocsin.findings import stable_id


def default_path(log: Path | None) -> Path:
    name = f"log-{stable_id(log.resolve())}" if log else "machine"
    return Path(platformdirs.user_state_dir("tocsin", appauthor=False), f"watch-{name}.state")


def beside(state: Path, ending: str) -> Path:
    return state.with_name(f"{state.name}.{ending}")


def acceptance_mark(state: Path) -> Path:
    """A file whose presence asks the watch, now or when it next starts, to accept the present load."""
    return beside(state, "accept")


@contextmanager
def sole_use(state: Path) -> Iterator[None]:
    """The system lets go of the lock however the process ends."""
    state.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(beside(state, "lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise TocsinError(f"another watch is using {state}; stop it, or pass another --state") from None
    try:
        yield
    finally:
        lock.release()
