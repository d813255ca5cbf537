"""Ways to even out classes. They are only ever given training rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.learn.arrays import Floats, Matrix, dense, finite_medians, is_sparse

BALANCES = ("smote", "weights", "sampling")
_SMOTE_NEIGHBOURS = 5


def balanced(
    rows: Matrix, labels: NDArray[Any], how: str | None, seed: int
) -> tuple[Matrix, NDArray[Any], Floats | None]:
    """Rows, labels and weights in which every class counts the same."""
    if how is None:
        return rows, labels, None
    if how not in BALANCES:
        raise TocsinError(f"unknown --balance {how!r}; choose from {', '.join(BALANCES)}")
    classes, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if how == "weights":
        return rows, labels, np.asarray(counts.mean() / counts[codes])
    from imblearn.over_sampling import SMOTE, RandomOverSampler

    if how == "sampling":
        index, labels = RandomOverSampler(random_state=seed).fit_resample(np.arange(len(labels))[:, None], labels)
        return rows[index.ravel()], labels, None
    if counts.min() < 2:
        raise TocsinError(f"SMOTE needs two training rows of each class, and {classes[counts.argmin()]} has one")
    smote = SMOTE(k_neighbors=min(_SMOTE_NEIGHBOURS, counts.min() - 1), random_state=seed)
    resampled, labels = smote.fit_resample(_filled(rows), labels)
    if not is_sparse(rows):
        resampled[: rows.shape[0]] = rows  # The real rows come first, and keep their gaps.
    return resampled, labels, None


def _filled(rows: Matrix) -> Matrix:
    if is_sparse(rows):
        rows = rows.copy()
        rows.data[~np.isfinite(rows.data)] = 0
        return rows
    values = dense(rows)
    return np.where(np.isfinite(values), values, finite_medians(values))
