"""Things that are seen through several views."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.data.dataset import Dataset
from tocsin.learn.data.splits import digests
from tocsin.learn.similarity import sketches
from tocsin.learn.similarity.sketches import Sketch


@dataclass
class Observation:
    """What one view shows of one thing. The default is a view that does not apply."""

    sketch: Sketch = field(default_factory=lambda: np.zeros(sketches.SIZE, np.uint8))
    sequence: Any = ""
    """Tokens in order, separated by spaces, or a `Bag` of byte patterns."""
    terms: str = ""
    """Tokens in no order."""
    measures: dict[str, float] = field(default_factory=dict)
    pixels: NDArray[np.uint8] | None = None

    @classmethod
    def of_sequence(cls, tokens: list[str]) -> Observation:
        return cls(sketches.sketch_sequence(tokens), sequence=" ".join(tokens))

    @classmethod
    def of_terms(cls, terms: list[str]) -> Observation:
        return cls(sketches.sketch_terms(terms), terms=" ".join(terms))

    @classmethod
    def of_measures(cls, measures: dict[str, float]) -> Observation:
        return cls(sketches.sketch_measures(np.array(list(measures.values()), float)), measures=measures)


@dataclass
class Sample:
    """`identity` is equal for duplicates, and `content` sketches the 4-grams by which near-copies are found."""

    name: str
    identity: str
    content: Sketch
    views: dict[str, Observation]
    notes: list[str] = field(default_factory=list)


def stacked(samples: Sequence[Sample], views: Sequence[str]) -> Sketch:
    """Sketches indexed by view and sample."""
    rows = [[sample.views[view].sketch for sample in samples] for view in views]
    return np.array(rows, np.uint8).reshape(len(views), len(samples), sketches.SIZE)


def dataset_of(samples: Sequence[Sample], labels: Sequence[str] | None, harmless: str | None) -> Dataset:
    """With near-copies as groups, so that no split parts them."""
    rows = np.empty(len(samples), object)
    rows[:] = samples
    return Dataset(
        rows,
        None if labels is None else np.array(labels, np.str_),
        harmless,
        groups=sketches.clusters(np.array([[sample.content for sample in samples]]), sketches.NEAR_COPY),
        grouped_by="near-copy set",
        identities=digests(sample.identity.encode() for sample in samples),
        subjects=np.array([sample.name for sample in samples]),
    )
