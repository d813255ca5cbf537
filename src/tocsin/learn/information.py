"""Entropy, conditional entropy and information gain in bits, to rank and select features (Lee and Xiang 2001)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tocsin.learn.arrays import Floats, Matrix, dense, is_sparse, sample_rows

_BINS = 16
_ROWS_FOR_RANKING = 50_000


def entropy_of_counts(counts: NDArray[Any]) -> Floats:
    """The entropy of the histograms along the last axis."""
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300)
    return np.asarray(-(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1))


def entropy(values: ArrayLike) -> float:
    """H(values), each distinct value being a symbol.

    >>> entropy(["a", "b", "a", "b"])
    1.0
    """
    return float(entropy_of_counts(np.unique(np.asarray(values), return_counts=True)[1]))


def conditional_entropy(values: ArrayLike, given: ArrayLike) -> float:
    """H(values | given)."""
    first, second = _codes(values), _codes(given)
    return entropy(second * (first.max() + 1) + first) - entropy(second)


def information_gain(labels: ArrayLike, feature: ArrayLike) -> float:
    """How many bits of the labels the feature's symbols tell."""
    return entropy(labels) - conditional_entropy(labels, feature)


def discretise(column: Floats, bins: int = _BINS) -> NDArray[np.intp]:
    """Bins of about equal count; a value common enough to be an edge, and gaps, get bins of their own."""
    edges = bin_edges(column, bins)
    return np.where(np.isnan(column), -1, np.searchsorted(edges, column) + np.searchsorted(edges, column, "right"))


def bin_edges(column: Floats, bins: int) -> Floats:
    """The column's distinct values if there are few, or else its inner quantiles."""
    finite = column[np.isfinite(column)]
    if (distinct := np.unique(finite)).size <= bins:
        return distinct
    return np.unique(np.quantile(finite, np.arange(1, bins) / bins, method="lower"))


def column_gains(matrix: Matrix, labels: NDArray[Any]) -> Floats:
    """Each column's information gain. In a sparse matrix only presence counts."""
    kept = sample_rows(np.arange(len(labels)), _ROWS_FOR_RANKING, 0)
    matrix, codes = matrix[kept], _codes(labels[kept])
    if not is_sparse(matrix):
        return np.array([information_gain(codes, discretise(dense(column))) for column in matrix.T])
    members = np.eye(codes.max() + 1)[codes]
    present = (matrix != 0).T @ members
    sides = np.stack([present, members.sum(axis=0) - present])
    return np.asarray(entropy(codes) - (sides.sum(axis=2) * entropy_of_counts(sides)).sum(axis=0) / len(codes))


def best_columns(matrix: Matrix, labels: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The `count` columns with the highest gain, in their own order."""
    return np.sort(np.argsort(-column_gains(matrix, labels), kind="stable")[:count])


def _codes(values: ArrayLike) -> NDArray[np.intp]:
    return np.unique(np.asarray(values), return_inverse=True)[1]
