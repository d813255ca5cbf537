"""Small array helpers that the estimators share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from warnings import catch_warnings, simplefilter

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.threads import one_blas_thread

Floats = NDArray[np.float64]
Matrix = Any
"""A two-dimensional NumPy array or SciPy sparse matrix, which may hold gaps and infinities."""

_CELLS_PER_BATCH = 250_000
# Each product with a sparse matrix has a cost of its own, whatever the number of rows.
_SPARSE_CELLS_PER_BATCH = 1_500_000


def is_sparse(matrix: Matrix) -> bool:
    """Asked without importing SciPy."""
    return hasattr(matrix, "toarray")


def as_matrix(rows: Any, width: int | None = None) -> Matrix:
    """Accept what scikit-learn's estimators accept, without loading rows that lie on disk."""
    matrix = rows.tocsr() if is_sparse(rows) else rows
    if hasattr(rows, "columns") or not hasattr(rows, "shape"):
        matrix = np.asarray(rows)
    if len(matrix.shape) != 2 or width not in (None, matrix.shape[1]):
        raise ValueError(f"expected rows of {width or 'equally many'} features, not an array of shape {matrix.shape}")
    return matrix


def dense(matrix: Matrix) -> Floats:
    """The matrix as an array of doubles."""
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, dtype=np.float64)


def in_batches(function: Callable[[Any], NDArray[Any]], matrix: Matrix) -> NDArray[Any]:
    """Apply a row-wise function to slices that fit the processor's cache, so that its temporaries stay small."""
    rows, columns = matrix.shape
    cells = _SPARSE_CELLS_PER_BATCH if is_sparse(matrix) else _CELLS_PER_BATCH
    step = min(max(cells // max(columns, 1), 16), 2048)
    with one_blas_thread():
        return np.concatenate([function(matrix[start : start + step]) for start in range(0, max(rows, 1), step)])


def sample_rows(matrix: Matrix, limit: int, seed: int | None) -> Matrix:
    """At most `limit` rows, in their order."""
    if matrix.shape[0] <= limit:
        return matrix
    return matrix[np.sort(np.random.default_rng(seed).choice(matrix.shape[0], limit, replace=False))]


def finite_medians(rows: Floats) -> Floats:
    """Each column's median without gaps and infinities, or 0 if it has nothing else."""
    finite = np.isfinite(rows)
    return np.asarray(np.nanmedian(np.where(finite, rows, np.where(finite.any(axis=0), np.nan, 0)), axis=0))


def squared_distances(rows: Matrix, centres: Matrix) -> Floats:
    """From each row to each centre."""
    products = (centres @ (-2 * rows.T)).T if is_sparse(centres) else rows @ (-2 * centres.T)
    distances: Floats = products.toarray() if is_sparse(products) else products
    distances += _squared_lengths(centres)
    distances += _squared_lengths(rows)[:, None]
    return np.maximum(distances, 0, out=distances)


def _squared_lengths(rows: Matrix) -> Floats:
    return np.asarray(rows.power(2).sum(axis=1) if is_sparse(rows) else np.einsum("ij,ij->i", rows, rows)).ravel()


def softmax(rows: Floats) -> Floats:
    """Along each row. SciPy's takes a fifth of a second to import."""
    powers = np.exp(rows - rows.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def nearest(rows: Floats, centres: Floats) -> NDArray[np.intp]:
    """The number of each row's nearest centre."""
    return in_batches(lambda batch: squared_distances(batch, centres).argmin(axis=1), rows)


def to_shares(amounts: Floats) -> Floats:
    """Scale the positive part of each row to sum to 1, evenly where nothing is positive."""
    positive = np.maximum(amounts, 0) + 1e-12
    return np.asarray(positive / positive.sum(axis=1, keepdims=True))


@contextmanager
def fixed_effort() -> Iterator[None]:
    """For scikit-learn's iterative fits. Their cap is on purpose, so its advice to raise that is of no use to the user.

    More threads mostly spin between such small steps.
    """
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    with catch_warnings(), one_blas_thread(), threadpool_limits(1, "openmp"):
        simplefilter("ignore", ConvergenceWarning)
        yield
