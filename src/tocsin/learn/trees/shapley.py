"""SHAP values of a LightGBM model, in a time that does not grow with the depth of its trees.

LightGBM's own take the square of the depth at each leaf. But the weights of a Shapley value are integrals of
polynomials, so each node needs only a few points of a Gauss-Legendre rule (after Yu et al. 2022, Linear TreeShap).
"""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tocsin.kernels import kernel
from tocsin.learn.arrays import Floats

Ints = NDArray[np.int64]
# Twice as many fit in one instruction as doubles, and a reason shows only four digits.
Singles = NDArray[np.float32]
_ONE = np.float32(1)

# Exact for paths through twice as many columns. Past that, the error is far below what a reason shows.
_MOST_POINTS = 8
# A lane is one row at one point. So many of them, for every node of a tree, stay in the processor's cache.
_LANES = 384
# From LightGBM's tree.h: the bits of a split's type, and the values that count as zero.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8
_ZERO = float(np.float32(1e-35))
_OF_A_SPLIT = ("left_child", "right_child", "split_feature", "decision_type", "threshold", "internal_count")


class _Forest(NamedTuple):
    """Every tree's splits and then its leaves. A parent comes before its children, which it numbers within its tree."""

    outputs: int
    starts: Ints
    children: Ints
    columns: Ints
    types: Ints
    values: Floats
    """A split's threshold or number among the `category_starts`, or a leaf's output."""
    counts: Floats
    category_starts: Ints
    categories: Ints


class TreeExplainer:
    """The kernels follow every index in `text`, so it must be a checked or a pinned model."""

    def __init__(self, text: str) -> None:
        header, *trees = text.partition("end of trees")[0].split("\nTree=")
        self._width = int(_numbers(header, "max_feature_idx")[0]) + 1
        self._forest = _forest(int(_numbers(header, "num_class")[0]), trees)
        nodes, self._largest = len(self._forest.values), np.diff(self._forest.starts).max()
        self._earlier, self._shares = np.zeros(nodes, np.int64), np.ones(nodes, np.float32)
        lengths = np.zeros(nodes, np.int64)
        _trace_paths(self._forest, np.zeros(nodes, np.int64), self._earlier, self._shares, lengths)
        points, weights = np.polynomial.legendre.leggauss(int(np.clip((lengths.max() + 1) // 2, 1, _MOST_POINTS)))
        self._rule = np.array([(points + 1) / 2, weights / 2], np.float32)

    def contributions(self, rows: NDArray[np.floating], outputs: ArrayLike = 0) -> Floats:
        """Each column's part in each row's log-odds, for that row's class. A two-class model has only class 0."""
        wanted = np.full(len(rows), outputs, np.int64)
        if rows.shape[1] != self._width or ((wanted < 0) | (wanted >= self._forest.outputs)).any():
            raise ValueError(f"the model has {self._width} columns and {self._forest.outputs} outputs")
        result, points = np.zeros(rows.shape), self._rule.shape[1]
        for output in np.unique(wanted).tolist():
            chosen = np.flatnonzero(wanted == output)
            for block in np.split(chosen, range(_LANES // points, len(chosen), _LANES // points)):
                values = np.ascontiguousarray(np.repeat(rows[block].T, points, axis=1), np.float64)
                # Made here, because allocating in a kernel doubles the time that it takes to compile.
                scratch = np.ones((3, self._largest, values.shape[1]), np.float32)
                sums = np.zeros(values.shape, np.float32)
                rule = np.tile(self._rule, len(block))
                _explain(self._forest, self._earlier, self._shares, rule, tuple(scratch), values, output, sums)
                result[block] = sums.reshape(self._width, -1, points).sum(axis=2, dtype=np.float64).T
        return result


def _numbers(block: str, field: str) -> Floats:
    found = re.search(f"\n{field}=(.*)", block)
    return np.fromstring(found[1] if found else "", sep=" ")


def _forest(outputs: int, trees: list[str]) -> _Forest:
    nodes, category_starts = [], [0]
    categories: list[float] = []
    for tree in trees:
        leaves = _numbers(tree, "leaf_value")
        splits = len(leaves) - 1
        table = np.zeros((6, 2 * splits + 1))
        if splits:
            table[:, :splits] = [_numbers(tree, field) for field in _OF_A_SPLIT]
            table[:2] = np.where(table[:2] < 0, splits - 1 - table[:2], table[:2])
            table[4, table[3] % 2 == _CATEGORICAL] += len(category_starts) - 1
            table[4:, splits:] = leaves, _numbers(tree, "leaf_count")
        category_starts += (_numbers(tree, "cat_boundaries")[1:] + len(categories)).tolist()
        categories += _numbers(tree, "cat_threshold").tolist()
        nodes.append(table)
    starts, every = np.cumsum([0, *(table.shape[1] for table in nodes)]), np.hstack(nodes)
    whole = every[:4].astype(np.int64)
    sets = np.array(category_starts, np.int64), np.array(categories, np.int64)
    return _Forest(outputs, starts, whole[:2], whole[2], whole[3], every[4], np.maximum(every[5], 1e-9), *sets)


@kernel
def _trace_paths(forest: _Forest, parents: Ints, earlier: Ints, shares: Singles, lengths: Ints) -> None:
    """Fill in for each node the last one above it that was reached by a split on the same column, or else the root;
    the share of training rows that the splits on that column let through to it; and how many columns lead to it.
    """
    for tree in range(len(forest.starts) - 1):
        start = forest.starts[tree]
        for split in range((forest.starts[tree + 1] - start) // 2):
            above = split
            while above and forest.columns[start + parents[start + above]] != forest.columns[start + split]:
                above = parents[start + above]
            for side in range(2):
                child = start + forest.children[side, start + split]
                parents[child], earlier[child], lengths[child] = split, above, lengths[start + split] + (not above)
                shares[child] = shares[start + above] * forest.counts[child] / forest.counts[start + split]


@kernel
def _is_in_set(forest: _Forest, number: int, value: float) -> bool:
    start, end = forest.category_starts[number], forest.category_starts[number + 1]
    return bool(-1 < value < 32 * (end - start) and forest.categories[start + int(value) // 32] >> int(value) % 32 & 1)


@kernel
def _explain(
    forest: _Forest,
    earlier: Ints,
    shares: Singles,
    rule: Singles,
    scratch: tuple[Singles, ...],
    values: Floats,
    output: int,
    sums: Singles,
) -> None:
    """A column stands in the integrand as `share * (1 - t) + follows * t`, where `follows` says whether the row takes
    all of the path's splits on it. Products of those go down each tree, and sums over the leaves come back up.

    The innermost loops run over lanes, so that the compiler can take several at a time.
    """
    (follows, inverses, products), lanes = scratch, range(values.shape[1])
    for tree in range(output, len(forest.starts) - 1, forest.outputs):
        start = forest.starts[tree]
        splits = (forest.starts[tree + 1] - start) // 2
        for lane in lanes:
            products[0, lane] = rule[1, lane]
        for split in range(splits):
            node = start + split
            column, threshold, kind = forest.columns[node], forest.values[node], forest.types[node]
            left, right = forest.children[0, node], forest.children[1, node]
            above = earlier[start + left]
            gaps_go_left = bool(kind & _DEFAULT_LEFT) if kind & (_NAN_IS_MISSING | _ZERO_IS_MISSING) else threshold >= 0
            zeros_go_left = gaps_go_left if kind & _ZERO_IS_MISSING else threshold >= 0
            if kind & _CATEGORICAL:
                for lane in lanes:
                    follows[left, lane] = _is_in_set(forest, int(threshold), values[column, lane])
            else:
                for lane in lanes:
                    value = values[column, lane]
                    goes_left = zeros_go_left if abs(value) <= _ZERO else value <= threshold
                    follows[left, lane] = gaps_go_left if value != value else goes_left
            for lane in lanes:
                taken = follows[above, lane] * follows[left, lane]
                follows[left, lane], follows[right, lane] = taken, follows[above, lane] - taken
            for child in (left, right):
                share = shares[start + child]
                leaf = np.float32(forest.values[start + child]) if child >= splits else _ONE
                for lane in lanes:
                    factor = share + (follows[child, lane] - share) * rule[0, lane]
                    products[child, lane] = products[split, lane] * factor * inverses[above, lane] * leaf
                for lane in lanes:
                    inverses[child, lane] = _ONE / (share + (follows[child, lane] - share) * rule[0, lane])
        for split in range(splits - 1, -1, -1):
            left, right = forest.children[0, start + split], forest.children[1, start + split]
            above, column = earlier[start + left], forest.columns[start + split]
            on_left, on_right, before = shares[start + left], shares[start + right], shares[start + above]
            for lane in lanes:
                products[split, lane] = products[left, lane] + products[right, lane]
            for lane in lanes:
                sums[column, lane] += (
                    products[left, lane] * inverses[left, lane] * (follows[left, lane] - on_left)
                    + products[right, lane] * inverses[right, lane] * (follows[right, lane] - on_right)
                    - products[split, lane] * inverses[above, lane] * (follows[above, lane] - before)
                )
