"""What the shipped model has learned: the weights of a channel's terms, and what generated names look like."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tocsin.detectors.network import KIND
from tocsin.models import modelfile

SHIPPED_MODEL = KIND.shipped["network"]
NAME_SLOTS = 1 << 13
LENGTH_SLOTS = 64
_LONGEST_LABEL = 40
# A character's shape is whether it is a vowel, another letter, a digit or none of these.
_SHAPES = np.array(
    [1 if one in "aeiouy" else 2 if one.isalpha() else 3 if one.isdigit() else 4 for one in map(chr, range(128))],
    np.uint32,
)


@dataclass(frozen=True)
class Learned:
    """`weights` are points for each of `channels.terms.TERMS`. A label's log-odds are the sum of its `grams`."""

    weights: dict[str, float]
    grams: NDArray[np.floating]

    def generated(self, labels: pl.Series) -> pl.Series:
        """The log-odds that a program made up each label. One in a hundred ordinary names is above zero."""
        distinct = labels.unique().drop_nulls()
        log_odds = pl.Series(self.grams[gram_slots(distinct)].sum(axis=1, dtype=np.float64))
        return labels.replace_strict(distinct, log_odds, default=None, return_dtype=pl.Float64).alias("generated")


@cache
def shipped() -> Learned:
    model = modelfile.load(SHIPPED_MODEL)
    return Learned(model.manifest.settings["weights"], model.arrays["grams"])


def gram_slots(labels: pl.Series) -> NDArray[np.intp]:
    """For each label, the slots of its length, of its runs of one to three characters, and of their shapes in fours.

    Slot 0 is padding.
    """
    width = _LONGEST_LABEL + 2
    texts = [f"^{label[:_LONGEST_LABEL]}$".encode("ascii", "replace") for label in labels]
    letters = np.array(texts, f"S{width}").view(np.uint8).reshape(-1, width).astype(np.uint32)
    slots, codes = [1 + np.count_nonzero(letters, axis=1)[:, None]], letters
    for length in (1, 2, 3):
        slots.append(_slot(codes) * (letters[:, length - 1 :] > 0))
        codes = codes[:, :-1] << np.uint32(8) | letters[:, length:]
    shapes = _SHAPES[letters]
    fours = shapes[:, :-3] << 24 | shapes[:, 1:-2] << 16 | shapes[:, 2:-1] << 8 | shapes[:, 3:]
    return np.hstack([*slots, _slot(fours) * (letters[:, 3:] > 0)]).astype(np.intp)


def _slot(codes: NDArray[np.integer]) -> NDArray[np.integer]:
    return (codes * np.uint32(0x9E3779B1) >> np.uint32(8)) % np.uint32(NAME_SLOTS - LENGTH_SLOTS) + np.uint32(
        LENGTH_SLOTS
    )
