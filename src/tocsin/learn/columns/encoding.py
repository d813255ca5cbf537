"""From a table of numbers, categories and token sequences to a matrix."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import InputError, TocsinError
from tocsin.intake.layout import key
from tocsin.learn.arrays import Floats, Matrix
from tocsin.learn.estimator import Estimator

if TYPE_CHECKING:
    import polars as pl

_CATEGORIES_PER_COLUMN = 64
_WHOLE_FRACTION = re.compile(r"^(-?\d+)[.,]0$")


class TableEncoder(Estimator):
    """Numbers pass through, gaps and infinities included. Text becomes one column for each common category and one for
    all others, and `sequences` become TF-IDF n-grams, which makes the matrix sparse.
    """

    def __init__(self, sequences: tuple[str, ...] = ()) -> None:
        self.sequences = sequences

    def fit(self, table: pl.DataFrame) -> Self:
        """Learn the columns' types, categories and n-grams."""
        self.numbers_: list[str] = []
        self.categories_: dict[str, list[str]] = {}
        self.vectorisers_: dict[str, Any] = {}
        for column in table.iter_columns():
            if column.name in self.sequences:
                if not (texts := _text(column)).str.strip_chars().str.len_bytes().sum():
                    raise TocsinError(f"the sequence column {column.name!r} holds no tokens")
                from tocsin.learn.sequences.patterns import (
                    PatternMiner,  # It needs numba, which other tables do without.
                )

                self.vectorisers_[column.name] = PatternMiner().fit(texts.to_list())
            elif column.dtype.is_numeric():
                self.numbers_.append(column.name)
            else:
                counts = _text(column).rename("value").value_counts().sort("count", "value", descending=True)
                # A value seen once is more likely an identifier, and the column of others needs examples too.
                common = counts.filter(counts["count"] > 1)["value"].head(_CATEGORIES_PER_COLUMN)
                self.categories_[column.name] = common.to_list()
        return self

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have."""
        return [*self.numbers_, *self.categories_, *self.vectorisers_]

    def transform(self, table: pl.DataFrame) -> Matrix:
        """Encode the columns that were fitted, in any order, and ignore others."""
        table = select_columns(table, self.columns)
        width = len(self.numbers_) + sum(len(values) + 1 for values in self.categories_.values())
        matrix = np.zeros((len(table), width))
        for position, name in enumerate(self.numbers_):
            matrix[:, position] = _numbers(table[name])
        offset = len(self.numbers_)
        for name, values in self.categories_.items():
            matrix[np.arange(len(table)), offset + _codes(_text(table[name]), values)] = 1
            offset += len(values) + 1
        if not self.vectorisers_:
            return matrix
        from scipy import sparse

        grams = [vectoriser.transform(_text(table[name]).to_list()) for name, vectoriser in self.vectorisers_.items()]
        return sparse.hstack([sparse.csr_matrix(matrix), *grams], format="csr")

    def origins(self) -> list[tuple[str, str | None]]:
        """For each column of the matrix, the table's column, and the category or n-gram if it stands for one."""
        origins: list[tuple[str, str | None]] = [(name, None) for name in self.numbers_]
        for name, values in self.categories_.items():
            origins += [(name, value) for value in [*values, "(other)"]]
        for name, vectoriser in self.vectorisers_.items():
            origins += [(name, str(gram)) for gram in vectoriser.get_feature_names_out()]
        return origins


def match_columns(needed: Sequence[str], present: Sequence[str]) -> dict[str, str]:
    """Each needed column's name among those present, where case and spaces may differ."""
    by_key, exact = {key(name): name for name in present}, set(present)
    if missing := [name for name in needed if name not in exact and key(name) not in by_key]:
        more = f" and {len(missing) - 10} more" if len(missing) > 10 else ""
        raise InputError(f"missing columns that the model needs: {', '.join(missing[:10])}{more}")
    return {name: name if name in exact else by_key[key(name)] for name in needed}


def select_columns(table: pl.DataFrame, needed: Sequence[str]) -> pl.DataFrame:
    """The needed columns, in that order and spelling."""
    return type(table)([table[found].alias(name) for name, found in match_columns(needed, table.columns).items()])


def _text(column: pl.Series) -> pl.Series:
    return column.cast(str).fill_null("")


def _codes(column: pl.Series, categories: list[str]) -> NDArray[np.intp]:
    """Each value's place among the categories, or the place after them. Programs differ on True and on 80.0."""
    places = {_plain(category): place for place, category in reversed(list(enumerate(categories)))}
    places |= {category: place for place, category in enumerate(categories)}
    seen = column.unique().to_list()
    codes = [places.get(value, places.get(_plain(value), len(categories))) for value in seen]
    return np.asarray(column.replace_strict(seen, codes).to_numpy(), np.intp)


def _plain(value: str) -> str:
    return value.lower() if value.lower() in ("true", "false") else _WHOLE_FRACTION.sub(r"\1", value)


def _numbers(column: pl.Series) -> Floats:
    numbers = column.cast(float, strict=False)
    if (wrong := numbers.is_null() & column.is_not_null()).any():
        raise TocsinError(f"column {column.name!r} held numbers in training, but has {column.filter(wrong)[0]!r} here")
    return np.asarray(numbers.to_numpy(), dtype=np.float64)
