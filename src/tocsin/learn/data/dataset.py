"""Rows to learn from, and what a model says about them."""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tocsin.models.modelfile import Model

Rows = Any
"""A polars DataFrame, a NumPy or sparse matrix, or anything else with `shape` that an index array can slice."""


@dataclass
class Dataset:
    """Rows with what is known about each. Every array has one value per row."""

    rows: Rows
    labels: NDArray[np.str_] | None = None
    harmless: str | None = None
    """The label of harmless rows; None where the classes are only names, such as families."""
    groups: NDArray[Any] | None = None
    """Rows of one group (domain, host, recording, near-copies) stay on one side of every split."""
    grouped_by: str = ""
    times: NDArray[Any] | None = None
    """If given, the latest rows are held back instead of random groups."""
    identities: NDArray[np.uint64] | None = None
    """Equal for duplicates. Left out, the rows' own content decides."""
    subjects: NDArray[Any] | None = None
    traits: NDArray[np.uint16] | None = None
    """What a correction reads, where `rows` do not hold all of it."""
    columns: list[str] = field(default_factory=list)
    """Names for the columns of a matrix."""
    sequences: tuple[str, ...] = ()
    """The columns of a DataFrame that hold tokens separated by spaces."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about the reading, such as skipped files. They go into the card."""

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    def take(self, index: NDArray[np.intp]) -> Dataset:
        """The rows at `index`."""
        per_row = ("rows", "labels", "groups", "times", "identities", "subjects", "traits")
        return replace(self, **{name: part[index] for name in per_row if (part := getattr(self, name)) is not None})

    @property
    def is_harmless(self) -> NDArray[np.bool_]:
        """Unlabelled rows count as harmless: that is what training a baseline on them means."""
        if self.labels is None:
            return np.ones(len(self), dtype=bool)
        return np.asarray(self.labels == (self.harmless or ""))


@dataclass
class Predictions:
    """A model's output for some rows."""

    scores: NDArray[np.float64]
    """0 to 1, higher is worse. Where no class is harmless, the confidence in the likeliest class."""
    probabilities: NDArray[np.float64] | None = None
    """One column for each of `classes`."""
    classes: tuple[str, ...] = ()

    def labels(self, harmless: str | None, flagged: NDArray[np.bool_]) -> NDArray[np.str_]:
        """The likeliest class that agrees with the verdict: harmless if not flagged, and otherwise another."""
        if self.probabilities is None:
            return np.where(flagged, "anomalous", harmless or "normal")
        classes = np.array(self.classes)
        likeliest = classes[np.where(classes == (harmless or ""), -1.0, self.probabilities).argmax(axis=1)]
        return np.asarray(likeliest if harmless is None else np.where(flagged, likeliest, harmless))


class Fitted(Protocol):
    """A model in memory, as `train`, `evaluate` and `compare` use it."""

    def predict(self, rows: Rows) -> Predictions:
        """Score rows of the form that it was fitted on."""

    def to_model(self, kind: str) -> Model:
        """Weights and settings. The caller adds thresholds, calibration and the card."""
