"""Where uploads lie, with all that is unpacked from them, while they are scanned."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import filelock

_PREFIX = "tocsin-uploads-"


class Scratch:
    """A folder for as long as the service runs. Making one removes those of services that were killed."""

    def __init__(self, state: Path) -> None:
        for earlier in state.glob(f"{_PREFIX}*"):
            # The system lets go of a lock however its process ends.
            with suppress(OSError):
                with filelock.FileLock(earlier / "lock", blocking=False):
                    pass
                shutil.rmtree(earlier)
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=state)).absolute()
        self._lock = filelock.FileLock(self.path / "lock", thread_local=False)
        self._lock.acquire()

    def close(self) -> None:
        self._lock.release()
        shutil.rmtree(self.path, ignore_errors=True)
