"""LightGBM's SHAP values (Lundberg et al. 2020) for many rows at once, where LightGBM takes them one by one.

A leaf gives each column on its path `value * (fits - share)`, times the integral from 0 to 1 of the product of
`share + t * (fits - share)` over the path's other columns. That is a polynomial in t, so Gauss's quadrature is exact.

For small trees and hundreds of rows this is ten times as fast as `shapley`, which suits one row and a large model.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.kernels import kernel
from tocsin.learn.arrays import Floats

# So many rows' products stay in the processor's nearest cache.
_ROWS_AT_ONCE = 256
# LightGBM's dump writes an infinite threshold as this.
_LARGEST = 1e300


class _Interval(NamedTuple):
    """What a path asks of one column, and the share of the training rows that this let through."""

    low: float = -math.inf
    high: float = math.inf
    takes_gaps: bool = True
    share: float = 1.0


class BatchExplainer:
    """The trees of one output of a model with numeric splits, from `Booster.dump_model`."""

    def __init__(self, trees: list[dict[str, Any]]) -> None:
        values, paths = zip(*(leaf for tree in trees for leaf in _leaves(tree["tree_structure"], {})), strict=True)
        self._values = np.array(values, np.float64)
        self._bounds = np.cumsum([0, *map(len, paths)])
        self._columns = np.array([column for path in paths for column in path], np.int64)
        self._intervals = np.array([each for path in paths for each in path.values()], np.float64).reshape(-1, 4)
        most = (max(map(len, paths)) + 1) // 2
        self._quadratures = np.zeros((most + 1, 2, most))
        for count in range(1, most + 1):
            points, weights = np.polynomial.legendre.leggauss(count)
            self._quadratures[count, :, :count] = (points + 1) / 2, weights / 2

    def values(self, rows: Floats) -> Floats:
        """Indexed by row and column."""
        if self._columns.max(initial=-1) >= rows.shape[1]:
            raise ValueError("the trees split on a column that the rows lack")
        model = self._values, self._bounds, self._columns, self._intervals, self._quadratures
        parts = pairwise([*range(0, len(rows), _ROWS_AT_ONCE), len(rows)])
        by_column = np.clip(rows, -_LARGEST, _LARGEST).T
        return np.hstack([_shap(by_column[:, start:end].copy(), *model) for start, end in parts]).T


def _leaves(node: dict[str, Any], path: dict[int, _Interval]) -> Iterator[tuple[float, dict[int, _Interval]]]:
    if "leaf_value" in node:
        yield node["leaf_value"], path
        return
    column, cut = node["split_feature"], node["threshold"]
    # Where training had no gap in the column, a gap counts as zero.
    gaps_go_left = node["default_left"] if node["missing_type"] == "NaN" else cut >= 0
    low, high, takes_gaps, share = path.get(column, _Interval())
    for child, narrowed in (
        (node["left_child"], _Interval(low, min(high, cut), takes_gaps and gaps_go_left)),
        (node["right_child"], _Interval(max(low, cut), high, takes_gaps and not gaps_go_left)),
    ):
        passed = child.get("internal_count", child.get("leaf_count")) / node["internal_count"]
        yield from _leaves(child, path | {column: narrowed._replace(share=share * passed)})


@kernel
def _shap(
    by_column: Floats,
    values: Floats,
    bounds: NDArray[np.int64],
    columns: NDArray[np.int64],
    intervals: Floats,
    quadratures: Floats,
) -> Floats:
    """The innermost loops run over rows, so that the compiler can take several at a time."""
    rows, result = by_column.shape[1], np.zeros(by_column.shape)
    fits, product = np.empty((2 * len(quadratures), rows)), np.empty(rows)
    for leaf in range(len(values)):
        first, length = bounds[leaf], bounds[leaf + 1] - bounds[leaf]
        for step in range(length):
            column, at = columns[first + step], first + step
            low, high, takes_gaps = intervals[at, 0], intervals[at, 1], intervals[at, 2]
            for row in range(rows):
                value = by_column[column, row]
                fits[step, row] = takes_gaps if value != value else (value > low) & (value <= high)
        count = (length + 1) // 2
        for point in range(count):
            t = quadratures[count, 0, point]
            product[:] = values[leaf] * quadratures[count, 1, point]
            for step in range(length):
                outside = intervals[first + step, 3] * (1 - t)
                for row in range(rows):
                    product[row] *= outside + t * fits[step, row]
            for step in range(length):
                column, share = columns[first + step], intervals[first + step, 3]
                inside, outside = (1 - share) / (share * (1 - t) + t), -1 / (1 - t)
                for row in range(rows):
                    result[column, row] += product[row] * (inside if fits[step, row] else outside)
    return result
