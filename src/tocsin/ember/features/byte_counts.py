"""Byte and entropy histograms of a file and of any of its parts, from one pass."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tocsin.kernels import kernel

STEP = 1024
WINDOW = 2 * STEP
_SHARES = np.arange(1, WINDOW + 1) / WINDOW
_BITS_BY_COUNT = np.concatenate([[0.0], -_SHARES * np.log2(_SHARES)]).astype(np.float32)


@kernel
def _count(data: NDArray[np.uint8], cuts: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.uint16]]:
    """Byte counts before each cut, and counts of the high four bits in each step."""
    before_cut = np.zeros((len(cuts), 256), np.int64)
    steps = np.zeros((len(data) // STEP + 1, 16), np.uint16)
    # Four lanes, because a run of equal bytes would make each increment wait for the last.
    lanes = np.zeros(1024, np.uint32)
    counted = np.zeros(16, np.uint32)
    position = 0
    for cut in range(len(cuts)):
        while position < cuts[cut]:
            piece = data[position : min(cuts[cut], (position // STEP + 1) * STEP)]
            for quad in piece[: len(piece) & ~3].view(np.uint32):
                lanes[(quad & 255) * 4] += 1
                lanes[(quad >> 8 & 255) * 4 + 1] += 1
                lanes[(quad >> 16 & 255) * 4 + 2] += 1
                lanes[(quad >> 24 & 255) * 4 + 3] += 1
            for byte in piece[len(piece) & ~3 :]:
                lanes[byte * 4] += 1
            for high in range(16):
                total = np.uint32(lanes[high * 64 : high * 64 + 64].sum())
                steps[position // STEP, high] += total - counted[high]
                counted[high] = total
            position += len(piece)
        for lane in range(1024):
            before_cut[cut, lane // 4] += lanes[lane]
    return before_cut, steps


def count_bytes(data: NDArray[np.uint8]) -> NDArray[np.int64]:
    return _count(data, np.array([len(data)]))[0][0]  # type: ignore[no-any-return]


def entropy(counts: NDArray[np.int64]) -> float:
    """Shannon entropy in bits."""
    shares = counts[counts > 0] / max(int(counts.sum()), 1)
    return abs(float(shares @ np.log2(shares)))


def single_precision_entropy(counts: NDArray[np.integer], total: int | np.integer) -> float:
    """Entropy with the rounding of EMBER's extractor, which decides the bin of a window on a boundary."""
    shares = counts[counts > 0].astype(np.float32) / total
    return float(np.sum(-shares * np.log2(shares)))


class ByteCounts:
    """Counts for a whole file and for spans between the given offsets, however much those overlap."""

    def __init__(self, data: bytes, offsets: Iterable[int] = ()) -> None:
        self.size = len(data)
        cuts = sorted({0, self.size, *(min(offset, self.size) for offset in offsets)})
        before_cut, steps = _count(np.frombuffer(data, np.uint8), np.array(cuts))
        self._before = dict(zip(cuts, before_cut, strict=True))
        self.histogram: NDArray[np.int64] = before_cut[-1]
        whole = steps[: self.size // STEP]
        self._windows = whole[:-1] + whole[1:] if self.size >= WINDOW else steps.sum(0, np.uint16, keepdims=True)
        # Doubled, as four bits of each byte stand in for eight.
        self.window_entropy: NDArray[np.float32] = 2 * _BITS_BY_COUNT[self._windows].sum(axis=1)

    def span_entropy(self, start: int, end: int) -> float:
        start, end = min(start, self.size), min(end, self.size)
        return entropy(self._before[end] - self._before[start]) if start < end else 0.0

    def entropy_histogram(self) -> NDArray[np.int64]:
        """The joint histogram of local entropy and byte value (Saxe and Berlin 2015), 16 by 16, flattened."""
        half_bits = 2 * self.window_entropy
        bins = half_bits.astype(np.int64)
        on_boundary = (np.abs(half_bits - np.rint(half_bits)) < 1e-4) & (half_bits > 0.5) & (half_bits < 15.5)
        if on_boundary.any():
            distinct, which = np.unique(self._windows[on_boundary], axis=0, return_inverse=True)
            bins[on_boundary] = np.array([int(4 * single_precision_entropy(row, WINDOW)) for row in distinct])[which]
        bins = np.minimum(bins, 15)
        columns = [np.bincount(bins, weights=column, minlength=16) for column in self._windows.T]
        return np.stack(columns, axis=1).astype(np.int64).ravel()
