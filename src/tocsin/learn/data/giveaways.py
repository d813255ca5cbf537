"""Finding columns that give the label away."""

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.arrays import dense, is_sparse, sample_rows
from tocsin.learn.data.dataset import Dataset
from tocsin.learn.information import discretise

_ROWS_FOR_LEAKS = 20_000
_COLUMNS_FOR_LEAKS = 500
_LEAK_ACCURACY = 0.98


def giveaways(dataset: Dataset) -> list[str]:
    """A warning for each column that alone predicts the label almost perfectly on rows that it was not fitted to."""
    if dataset.labels is None or is_sparse(dataset.rows) or len(dataset) < 50:
        return []
    sample = dataset.take(sample_rows(np.arange(len(dataset)), _ROWS_FOR_LEAKS, 0))
    target = np.unique(sample.is_harmless if sample.harmless else np.asarray(sample.labels), return_inverse=True)[1]
    if not target.max():
        return []
    return [
        f"the column {name!r} alone gives the label away ({accuracy:.1%} balanced accuracy); unless new data will "
        "have it too, leave it out with --drop"
        for name, symbols in _symbols(sample)
        if (accuracy := _lookup_accuracy(symbols, target)) >= _LEAK_ACCURACY
    ]


def _symbols(dataset: Dataset) -> list[tuple[str, NDArray[np.generic]]]:
    rows, bins = dataset.rows, min(len(dataset) // 20, 256)
    if hasattr(rows, "iter_columns"):
        return [
            (each.name, discretise(each.cast(float).to_numpy(), bins))
            if each.dtype.is_numeric()
            else (each.name, each.cast(str).fill_null("").rank("dense").to_numpy())
            for each in rows[:, :_COLUMNS_FOR_LEAKS]
            if each.name not in dataset.sequences
        ]
    if not isinstance(rows, np.ndarray) or not 0 < len(dataset.columns) <= _COLUMNS_FOR_LEAKS:
        return []
    return [(name, discretise(dense(column), bins)) for name, column in zip(dataset.columns, rows.T, strict=True)]


def _lookup_accuracy(symbols: NDArray[np.generic], target: NDArray[np.intp]) -> float:
    """Each row is guessed from the other rows with its symbol, or from the next lower symbol if it is alone."""
    codes = np.unique(symbols, return_inverse=True)[1]
    members = np.eye(target.max() + 1)[target]
    counts = np.zeros((codes.max() + 1, members.shape[1]))
    np.add.at(counts, codes, members)
    votes = counts[codes] - members
    if np.issubdtype(symbols.dtype, np.signedinteger):
        votes += 1e-6 * counts[np.maximum(codes - 1, 0)]
    right = (votes / members.sum(axis=0)).argmax(axis=1) == target
    return float((np.bincount(target, right) / np.bincount(target)).mean())
