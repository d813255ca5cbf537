"""Sets as 256 bytes each, from which their Jaccard similarity can be estimated (Li, Owen and Zhang 2012)."""

from collections.abc import Iterable
from typing import Any

import mmh3
import numpy as np
from numpy.typing import NDArray

from tocsin.kernels import kernel

SIZE = 256
NEAR_COPY = 0.9
_EMPTY = np.uint64(2**64 - 1)

Sketch = NDArray[np.uint8]
"""For each bin, one byte of the least hash that fell into it, or 0 if none did."""


@kernel
def _least_hashes(items: NDArray[Any], length: int, bits: int) -> Sketch:
    """Sketch every run of `length` items, each of which has `bits` bits."""
    least = np.full(SIZE, _EMPTY)
    window, mask = np.uint64(0), _EMPTY >> np.uint64(64 - length * bits)
    for position in range(len(items)):
        window = (window << np.uint64(bits - 1) << np.uint64(1) | np.uint64(items[position])) & mask
        if position + 1 >= length:
            mixed = (window + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
            mixed ^= mixed >> np.uint64(32)
            least[mixed >> np.uint64(56)] = min(least[mixed >> np.uint64(56)], mixed)
    sketch = np.zeros(SIZE, np.uint8)
    for index in range(SIZE):
        if least[index] != _EMPTY:
            sketch[index] = least[index] % np.uint64(255) + np.uint64(1)
    return sketch


def _hash(term: str) -> int:
    return mmh3.mmh3_x64_128_utupledigest(term.encode(errors="replace"))[0]


def sketch_bytes(data: bytes) -> Sketch:
    """Of the set of byte 4-grams."""
    return _least_hashes(np.frombuffer(data, np.uint8), 4, 8)


def sketch_sequence(tokens: list[str]) -> Sketch:
    """Of the set of 4-grams, or of the whole sequence if it is shorter."""
    codes = {token: _hash(token) & 0xFFFF for token in set(tokens)}
    return _least_hashes(np.fromiter(map(codes.__getitem__, tokens), np.uint16), min(max(len(tokens), 1), 4), 16)


def sketch_terms(terms: Iterable[str]) -> Sketch:
    return _least_hashes(np.fromiter(map(_hash, terms), np.uint64), 1, 64)


def sketch_measures(values: NDArray[np.floating]) -> Sketch:
    """Numbers agree when they fall in the same logarithmic step, at a coarse and at a fine width. Zeros say nothing."""
    present = np.flatnonzero(values)
    logs = np.log2(np.abs(values[present]))
    steps = [
        np.floor(logs * fineness).astype(np.int64) & 0xFFFF | fineness << 16 | present << 24 for fineness in (2, 8)
    ]
    return _least_hashes(np.concatenate(steps).astype(np.uint64), 1, 64)


@kernel
def likeness(query: Sketch, sketches: Sketch) -> NDArray[np.float32]:
    """From 0 to 1 for each row of `sketches`; NaN where both sets are empty."""
    result = np.empty(len(sketches), np.float32)
    for row in range(len(sketches)):
        other = sketches[row]
        # Sums of 16 bits let the compiler handle more bins at a time.
        either = both = equal = np.uint16(0)
        for index in range(SIZE):
            either = np.uint16(either + ((query[index] | other[index]) != 0))
            both = np.uint16(both + ((query[index] != 0) & (other[index] != 0)))
            equal = np.uint16(equal + ((query[index] == other[index]) & (query[index] != 0)))
        # One pair of different hashes in 255 has the same byte.
        result[row] = max(equal - (both - equal) / 254, 0.0) / either if either else np.nan
    return result


def likeness_by_view(query: Sketch, sketches: Sketch) -> NDArray[np.float32]:
    """Indexed by view and row, for a query of one sketch a view and sketches indexed by view and row."""
    return np.stack([likeness(one, many) for one, many in zip(query, sketches, strict=True)])


def overall(by_view: NDArray[np.float32]) -> NDArray[np.float32]:
    """The mean of the views that apply."""
    applies = ~np.isnan(by_view)
    return np.asarray(np.where(applies, by_view, 0).sum(axis=0) / np.maximum(applies.sum(axis=0), 1), np.float32)


def clusters(sketches: Sketch, at_least: float) -> NDArray[np.intp]:
    """A number for each row, shared by rows that a chain of likenesses of `at_least` joins."""
    cluster = np.arange(sketches.shape[1])
    for row in range(1, len(cluster)):
        alike = overall(likeness_by_view(sketches[:, row], sketches[:, :row])) >= at_least
        if len(joined := np.unique(cluster[:row][alike])):
            cluster[:row][np.isin(cluster[:row], joined)] = cluster[row] = joined[0]
    return np.unique(cluster, return_inverse=True)[1]
