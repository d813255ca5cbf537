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

# Exact for paths through twice as many columns. Past that, the error is far below what a reason shows.
_POINTS = 8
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
        nodes = len(self._forest.values)
        self._earlier, self._shares = np.zeros(nodes, np.int64), np.ones(nodes)
        _trace_paths(self._forest, np.zeros(nodes, np.int64), self._earlier, self._shares)
        points, weights = np.polynomial.legendre.leggauss(_POINTS)
        self._rule = (points + 1) / 2, weights / 2

    def contributions(self, rows: NDArray[np.floating], outputs: ArrayLike = 0) -> Floats:
        """Each column's part in each row's log-odds, for that row's class. A two-class model has only class 0."""
        wanted = np.full(len(rows), outputs, np.int64)
        if rows.shape[1] != self._width or ((wanted < 0) | (wanted >= self._forest.outputs)).any():
            raise ValueError(f"the model has {self._width} columns and {self._forest.outputs} outputs")
        result = np.zeros(rows.shape)
        # Made here, because allocating in a kernel doubles the time that it takes to compile.
        largest = np.diff(self._forest.starts).max()
        scratch = np.ones(largest), np.ones((largest, _POINTS)), np.ones((largest, _POINTS))
        given = np.array(rows, np.float64, order="C")
        _explain(self._forest, self._earlier, self._shares, self._rule, scratch, given, wanted, result)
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
def _trace_paths(forest: _Forest, parents: Ints, earlier: Ints, shares: Floats) -> None:
    """Fill in for each node the last one above it that was reached by a split on the same column, or else the root;
    and the share of training rows that the splits on that column let through to it.
    """
    for tree in range(len(forest.starts) - 1):
        start = forest.starts[tree]
        for split in range((forest.starts[tree + 1] - start) // 2):
            above = split
            while above and forest.columns[start + parents[start + above]] != forest.columns[start + split]:
                above = parents[start + above]
            for side in range(2):
                child = start + forest.children[side, start + split]
                parents[child], earlier[child] = split, above
                shares[child] = shares[start + above] * forest.counts[child] / forest.counts[start + split]


@kernel
def _is_in_set(forest: _Forest, number: int, value: float) -> bool:
    start, end = forest.category_starts[number], forest.category_starts[number + 1]
    return bool(-1 < value < 32 * (end - start) and forest.categories[start + int(value) // 32] >> int(value) % 32 & 1)


@kernel
def _explain(
    forest: _Forest,
    earlier: Ints,
    shares: Floats,
    rule: tuple[Floats, Floats],
    scratch: tuple[Floats, Floats, Floats],
    rows: Floats,
    outputs: Ints,
    result: Floats,
) -> None:
    """A column stands in the integrand as `share * (1 - t) + follows * t`, where `follows` says whether the row takes
    all of the path's splits on it. Products of those go down each tree, and sums over the leaves come back up.
    """
    (points, weights), (follows, inverses, products) = rule, scratch
    for row in range(len(rows)):
        for tree in range(outputs[row], len(forest.starts) - 1, forest.outputs):
            start = forest.starts[tree]
            splits = (forest.starts[tree + 1] - start) // 2
            for point in range(_POINTS):
                products[0, point] = weights[point]
            for split in range(splits):
                node = start + split
                value, threshold, kind = rows[row, forest.columns[node]], forest.values[node], forest.types[node]
                number = value if abs(value) > _ZERO else 0.0
                if kind & _CATEGORICAL:
                    left = _is_in_set(forest, int(threshold), value)
                elif (kind & _NAN_IS_MISSING and np.isnan(value)) or (kind & _ZERO_IS_MISSING and not number):
                    left = bool(kind & _DEFAULT_LEFT)
                else:
                    left = number <= threshold
                for side in range(2):
                    child = forest.children[side, node]
                    above, share = earlier[start + child], shares[start + child]
                    taken = follows[child] = follows[above] * (left != side)
                    for point in range(_POINTS):
                        factor = share + (taken - share) * points[point]
                        inverses[child, point] = 1 / factor
                        products[child, point] = products[split, point] * factor * inverses[above, point]
            for leaf in range(splits, 2 * splits + 1):
                for point in range(_POINTS):
                    products[leaf, point] *= forest.values[start + leaf]
            for split in range(splits - 1, -1, -1):
                left_child, right_child = forest.children[0, start + split], forest.children[1, start + split]
                above = earlier[start + left_child]
                to_left = follows[left_child] - shares[start + left_child]
                to_right = follows[right_child] - shares[start + right_child]
                before, total = follows[above] - shares[start + above], 0.0
                for point in range(_POINTS):
                    products[split, point] = products[left_child, point] + products[right_child, point]
                    total += (
                        products[left_child, point] * inverses[left_child, point] * to_left
                        + products[right_child, point] * inverses[right_child, point] * to_right
                        - products[split, point] * inverses[above, point] * before
                    )
                result[row, forest.columns[start + split]] += total
