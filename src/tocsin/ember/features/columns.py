"""Feature sets as tables of column blocks, which both build the matrix and put a column into words."""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, starmap

import mmh3
import numpy as np
from numpy.typing import NDArray

from tocsin.ember.features.record import Record

Matrix = NDArray[np.float32]


def _hashes(terms: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(mmh3.hash, terms), np.int64)


@dataclass(frozen=True)
class Numbers:
    """Columns with a meaning each. A record that lacks the block gives no values, which leaves zeros."""

    name: str
    labels: Sequence[str]
    values: Callable[[Record], Sequence[object]]
    wording: str = "{label}: {value}"
    total: Callable[[Matrix], NDArray[np.floating]] | None = None
    """What each row is divided by."""
    sentences: Mapping[str, Callable[[float], str]] = field(default_factory=dict)
    """For the labels that deserve better than `wording`."""

    def fill(self, records: Sequence[Record], out: Matrix) -> None:
        blank = [0] * len(self.labels)
        rows = [self.values(record) or blank for record in records]
        if any(len(row) != len(blank) for row in rows):
            raise ValueError(f"`{self.name}` must have {len(blank)} values")
        # struct turns Python's numbers into doubles faster than NumPy does.
        packed = b"".join(starmap(struct.Struct(f"{len(blank)}d").pack, rows))
        out[:] = np.frombuffer(packed).reshape(out.shape)
        if self.total:
            out /= np.maximum(self.total(out), 1)[:, None]

    def describe(self, record: Record, column: int, value: float) -> str:
        values = self.values(record)
        exact = value if self.total or not values else float(values[column])  # type: ignore[arg-type]
        if sentence := self.sentences.get(self.labels[column]):
            return sentence(exact)
        shown = f"{exact:.2%}" if self.total else f"{exact:,.0f}" if exact.is_integer() else f"{exact:,.3f}"
        return self.wording.format(label=self.labels[column], value=shown, is_or_not="is" if value else "is not")


@dataclass(frozen=True)
class Hashed:
    """Terms summed into buckets by MurmurHash3, as scikit-learn's `FeatureHasher` does it."""

    name: str
    width: int
    terms: Callable[[Record], Sequence[str]]
    wording: str
    weights: Callable[[Record], Sequence[float]] | None = None
    signed: bool = True

    @property
    def labels(self) -> Sequence[str]:
        return [str(bucket) for bucket in range(self.width)]

    def fill(self, records: Sequence[Record], out: Matrix) -> None:
        terms = [self.terms(record) for record in records]
        hashes = _hashes(chain.from_iterable(terms))
        weights = np.where(hashes < 0, -1.0, 1.0) if self.signed else np.ones(len(hashes))
        if self.weights:
            weights *= np.fromiter(chain.from_iterable(map(self.weights, records)), np.float64)
        rows = np.repeat(np.arange(len(records)), list(map(len, terms)))
        out[:] = np.bincount(rows * self.width + np.abs(hashes) % self.width, weights, out.size).reshape(out.shape)

    def describe(self, record: Record, column: int, value: float) -> str:
        """Name the terms in the bucket. Gives "" for an empty bucket: what is absent cannot be named."""
        terms = self.terms(record)
        inside = np.flatnonzero(np.abs(_hashes(terms)) % self.width == column)
        weights = self.weights(record) if self.weights else None
        named = [f"{terms[i]} ({round(weights[i], 2):,})" if weights else terms[i] for i in inside[:3]]
        more = f" and {len(inside) - 3} more" if len(inside) > 3 else ""
        return f"{self.wording} {', '.join(named)}{more}" if named else ""


@dataclass(frozen=True)
class FeatureSet:
    name: str
    blocks: tuple[Numbers | Hashed, ...]

    @cached_property
    def columns(self) -> list[str]:
        return [f"{block.name}.{label}" for block in self.blocks for label in block.labels]

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        return np.cumsum([0, *(len(block.labels) for block in self.blocks)])

    def vectorise(self, records: Sequence[Record]) -> Matrix:
        matrix = np.empty((len(records), self._starts[-1]), np.float32)
        for block, start, end in zip(self.blocks, self._starts, self._starts[1:], strict=False):
            block.fill(records, matrix[:, start:end])
        return matrix

    def describe(self, record: Record, column: int, value: float) -> str:
        """What a column says about this program, in words, or "" if there is nothing to name."""
        position = int(np.searchsorted(self._starts, column, side="right")) - 1
        return self.blocks[position].describe(record, column - int(self._starts[position]), value)
