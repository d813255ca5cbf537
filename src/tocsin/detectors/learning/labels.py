"""Labels as people write them, and which one means harmless."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import TocsinError

if TYPE_CHECKING:
    import polars as pl

HARMLESS_WORDS = frozenset(
    {"normal", "normal.", "benign", "legitimate", "legit", "harmless", "clean", "good", "goodware", "ham", "safe"}
    | {"ok", "negative", "false", "no"}
)
_MOST_CLASSES = 1000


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
