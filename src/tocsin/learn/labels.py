"""Checks on labels: their spelling, which one means harmless, and columns that give them away."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.learn.arrays import dense, is_sparse, sample_rows
from tocsin.learn.dataset import Dataset
from tocsin.learn.information import discretise

if TYPE_CHECKING:
    import polars as pl

HARMLESS_WORDS = frozenset(
    {"normal", "normal.", "benign", "legitimate", "legit", "harmless", "clean", "good", "goodware", "ham", "safe"}
    | {"ok", "negative", "false", "no"}
)
_MOST_CLASSES = 1000
_ROWS_FOR_LEAKS = 20_000
_COLUMNS_FOR_LEAKS = 500
_LEAK_ACCURACY = 0.98


def clean_labels(column: pl.Series) -> NDArray[np.str_]:
    """Labels as text, with `1.0` as `1`, and each word in the letter case that it first had."""
    import polars as pl

    text = column.cast(pl.String).str.strip_chars().str.replace(r"^(-?\d+)\.0+$", "$1").rename("label")
    if (blank := text.is_null() | text.is_in(["", "NaN"])).any():
        raise TocsinError(
            f"the label column {column.name!r} is empty in {blank.sum():,} rows, first in row {blank.arg_true()[0] + 1}"
        )
    text = text.to_frame().select(pl.first("label").over(pl.col("label").str.to_lowercase())).to_series()
    classes = text.n_unique()
    if classes > _MOST_CLASSES or classes > max(len(text) / 2, 2):
        raise TocsinError(
            f"the label column {column.name!r} has {classes:,} different values in {len(text):,} rows; "
            "it looks like a measurement or an identifier, not classes"
        )
    return np.asarray(text.to_numpy(), dtype=np.str_)


def harmless_label(labels: NDArray[np.str_], given: str | None) -> str | None:
    """The user's choice, or else a customary word, or 0 beside 1. Other numbers are never guessed at."""
    classes: list[str] = np.unique(labels).tolist()
    if given is not None:
        return next((label for label in classes if label.lower() == given.lower()), given)
    if set(classes) <= {"0", "1"}:
        return "0"
    customary = [label for label in classes if label.lower() in HARMLESS_WORDS]
    if len(customary) > 1:
        raise TocsinError(f"the labels {' and '.join(customary)} both look harmless; name one with --normal")
    return customary[0] if customary else None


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
