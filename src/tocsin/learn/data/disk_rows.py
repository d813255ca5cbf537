"""A matrix that is too large for memory, kept in a temporary file."""

import copy
import tempfile
import threading
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BYTES_IN_MEMORY = 256 << 20
_ROWS_A_READ = 1024


class DiskRows:
    """Rows of single-precision numbers. A small selection is read at once; a large one stays on disk.

    It reads instead of mapping, so that rows already used do not count toward the process's memory.
    """

    ndim = 2

    def __init__(self, width: int) -> None:
        self._file = tempfile.TemporaryFile(prefix="tocsin-", buffering=0)  # noqa: SIM115 (lives as long as any view)
        self._seeking = threading.Lock()
        self._width = width
        self._count = 0
        self._chosen: NDArray[np.intp] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self._width

    def __len__(self) -> int:
        return self._count if self._chosen is None else len(self._chosen)

    def append(self, rows: NDArray[np.float32]) -> None:
        """Add rows, before any is read."""
        np.ascontiguousarray(rows, np.float32).tofile(self._file)
        self._count += len(rows)

    def __getitem__(self, index: Any) -> Any:
        if self._chosen is None:
            self._chosen = np.arange(self._count)
        view = copy.copy(self)
        chosen = self._chosen[index]
        view._chosen = np.atleast_1d(chosen)
        if len(view) * self._width * 4 > _BYTES_IN_MEMORY:
            return view
        return np.asarray(view).reshape(*np.shape(chosen), self._width)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        matrix = np.empty(self.shape, np.float32)
        chosen = np.arange(len(self)) if self._chosen is None else self._chosen
        # One read for each run of neighbours, kept below the most that a system reads at once.
        starts = np.flatnonzero((np.diff(chosen, prepend=-2) != 1) | (np.arange(len(chosen)) % _ROWS_A_READ == 0))
        with self._seeking:
            for start, end in pairwise([*starts.tolist(), len(chosen)]):
                self._file.seek(int(chosen[start]) * self._width * 4)
                self._file.readinto(matrix[start:end].data)
        return matrix.astype(dtype or np.float32, copy=False)
