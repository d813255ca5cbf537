"""Sequential floating forward selection (Pudil et al. 1994) by conditional mutual information (Fleuret 2004)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import xlogy

from tocsin.kernels import kernel
from tocsin.learn.arrays import Floats, Matrix, sample_rows

_MOST_ROWS = 20_000
Bits = NDArray[np.uint64]


def _bit_sets(matrix: Matrix, codes: NDArray[np.intp]) -> tuple[Bits, NDArray[np.int64]]:
    """For each column, the rows above its median. Each class has whole words of its own, between the given bounds."""
    columns = sparse.csc_matrix(matrix)
    sizes = np.bincount(codes)
    bounds = np.concatenate([[0], np.cumsum(-(-sizes // 64))])
    slots = np.empty(len(codes), np.int64)
    slots[np.argsort(codes, kind="stable")] = np.concatenate(
        [64 * b + np.arange(n) for b, n in zip(bounds, sizes, strict=False)]
    )
    flags = np.zeros(64 * bounds[-1], bool)
    bits = np.empty((columns.shape[1], bounds[-1]), np.uint64)
    for column, (start, end) in enumerate(zip(columns.indptr, columns.indptr[1:], strict=False)):
        rows, values = columns.indices[start:end], np.nan_to_num(columns.data[start:end])
        if 2 * len(rows) > len(codes):
            middle = np.median(np.concatenate([values, np.zeros(len(codes) - len(rows))]))
            rows = rows[values > middle if values.max() > middle else values == middle]
        flags[:] = False
        flags[slots[rows]] = True
        bits[column] = np.packbits(flags).view(np.uint64)
    return bits, bounds


@kernel
def _shared_bits(first: Bits, second: Bits) -> int:
    total = 0
    for word in range(len(first)):
        # LLVM turns this loop into one instruction.
        both = first[word] & second[word]
        while both:
            both &= both - np.uint64(1)
            total += 1
    return total


@kernel
def _entropy_given_pair(
    bits: Bits,
    bounds: NDArray[np.int64],
    marginals: NDArray[np.int64],
    n_log_n: Floats,
    others: NDArray[np.int64],
    one: int,
) -> Floats:
    """H(class | one, other) for each other column, times the number of rows. `marginals` ends with all rows."""
    entropies = np.empty(len(others))
    for position, other in enumerate(others):
        entropy, all_both, all_one, all_other, all_neither = 0.0, 0, 0, 0, 0
        for code in range(len(bounds) - 1):
            both = _shared_bits(
                bits[one, bounds[code] : bounds[code + 1]], bits[other, bounds[code] : bounds[code + 1]]
            )
            only_one, only_other = marginals[one, code] - both, marginals[other, code] - both
            neither = marginals[-1, code] - both - only_one - only_other
            entropy -= n_log_n[both] + n_log_n[only_one] + n_log_n[only_other] + n_log_n[neither]
            all_both, all_one = all_both + both, all_one + only_one
            all_other, all_neither = all_other + only_other, all_neither + neither
        entropies[position] = entropy + n_log_n[all_both] + n_log_n[all_one] + n_log_n[all_other] + n_log_n[all_neither]
    return entropies


def floating_selection(matrix: Matrix, labels: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The `count` columns that tell most about the labels beyond what any other chosen column tells, in their order.

    A column's worth is the least information that it adds to any one chosen column. After each step forward, a chosen
    column that has become worth less than the best outside is dropped: each once at most, and `count` in all.
    """
    width = matrix.shape[1]
    if count >= width:
        return np.arange(width)
    rows = sample_rows(np.arange(len(labels)), _MOST_ROWS, 0)
    codes = np.unique(labels[rows], return_inverse=True)[1]
    bits, bounds = _bit_sets(matrix[rows], codes)
    by_class = np.add.reduceat(np.bitwise_count(bits), bounds[:-1], axis=1, dtype=np.int64)
    marginals = np.vstack([by_class, np.bincount(codes)])
    numbers = np.arange(len(codes) + 1)
    n_log_n = xlogy(numbers, numbers)
    sides = np.stack([by_class, marginals[-1] - by_class])
    given_one = (n_log_n[sides.sum(axis=2)] - n_log_n[sides].sum(axis=2)).sum(axis=0)
    worth = n_log_n[-1] - n_log_n[marginals[-1]].sum() - given_one
    chosen, dropped = np.zeros(width, bool), np.zeros(width, bool)
    everything = np.arange(width)
    while chosen.sum() < count:
        best = int(np.where(chosen, -np.inf, worth).argmax())
        added = given_one[best] - _entropy_given_pair(bits, bounds, marginals, n_log_n, everything, best)
        added[best] = np.inf
        worth = np.minimum(worth, added)
        weakest = int(np.where(chosen & ~dropped, worth, np.inf).argmin())
        can_drop = chosen[weakest] and not dropped[weakest] and dropped.sum() < count
        chosen[best] = True
        if can_drop and worth[weakest] < worth[~chosen].max():
            chosen[weakest], dropped[weakest] = False, True
    return np.flatnonzero(chosen)
