"""Fitting the shipped model: the weights of a channel's terms, and the grams of generated names."""

import math
import random
import string

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import optimize, sparse, special
from sklearn.linear_model import LogisticRegression

from tocsin.detectors.network.judging.channels.terms import TERMS
from tocsin.detectors.network.judging.learned import LENGTH_SLOTS, NAME_SLOTS, gram_slots

# The points at which a channel is as likely bad as not. It keeps channels on the scale of the other signs.
_EVEN_ODDS = 6.5
# What it costs, in missed families, for a weight to be one point from its prior; and for one false incident.
_PULL = 0.25
_FALSE_INCIDENT = 1.0
# An infection is found if any of its channels is, so only its clearest few must score high.
_CLEAREST = 3
_ROUNDS = 4
_ORDINARY_NAMES_FLAGGED = 0.01


def fit_weights(channels: pl.DataFrame) -> dict[str, float]:
    """A logistic regression whose weights keep their signs.

    `channels` have the terms, `is_bad`, and the `family` and `recording` that they are from.
    """
    columns = [f"term_{name}" for name in TERMS]
    prior = np.array([term.prior for term in TERMS.values()])
    weights = prior
    for _ in range(_ROUNDS):
        scored = channels.with_columns(points=channels.select(columns).to_numpy() @ weights)
        rank = pl.col("points").rank("ordinal", descending=True).over("recording", "is_bad")
        rows = scored.filter(~pl.col("is_bad") | (rank <= _CLEAREST))
        mass = pl.when("is_bad").then(1 / pl.len().over("family", "is_bad")).otherwise(_FALSE_INCIDENT)
        weights = _fitted(
            rows.select(columns).to_numpy(), rows["is_bad"].to_numpy(), rows.select(mass).to_series().to_numpy(), prior
        )
    return dict(zip(TERMS, weights.round(2).tolist(), strict=True))


def _fitted(
    terms: NDArray[np.float64], is_bad: NDArray[np.bool_], mass: NDArray[np.float64], prior: NDArray[np.float64]
) -> NDArray[np.float64]:
    # Steeper than a point for a doubling, or the thousands of faint harmless channels would outweigh the near misses.
    slope = np.where(is_bad, 1, -1) * 2 * math.log(2)

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        margins = slope * (terms @ weights - _EVEN_ODDS)
        gradient = -(mass * special.expit(-margins) * slope) @ terms + 2 * _PULL * (weights - prior)
        return float(mass @ np.logaddexp(0, -margins) + _PULL * np.sum((weights - prior) ** 2)), gradient

    bounds = [(0, None) if each > 0 else (None, 0) for each in prior]
    return np.asarray(optimize.minimize(loss, prior, jac=True, bounds=bounds).x)


def fit_grams(generated: pl.Series, ordinary: pl.Series) -> NDArray[np.float16]:
    """From the labels of domains. The zero of the log-odds is set on a fifth of `ordinary` that is held back."""
    generated = pl.concat([generated, _random_labels(len(generated))])
    ordinary = ordinary.shuffle(seed=0)
    held_back, ordinary = ordinary[: len(ordinary) // 5], ordinary[len(ordinary) // 5 :]
    slots = gram_slots(pl.concat([generated, ordinary]))
    rows, places = np.nonzero(slots)
    counts = sparse.csr_matrix((np.ones(len(rows)), (rows, slots[rows, places])), (len(slots), NAME_SLOTS))
    is_generated = np.arange(len(slots)) < len(generated)
    grams = LogisticRegression(C=0.05, class_weight="balanced", max_iter=1000).fit(counts, is_generated).coef_[0]
    # Every label has exactly one of the slots for lengths, so those can hold the intercept.
    grams[1:LENGTH_SLOTS] -= np.quantile(grams[gram_slots(held_back)].sum(axis=1), 1 - _ORDINARY_NAMES_FLAGGED)
    return np.asarray(grams, np.float16)


def _random_labels(count: int) -> pl.Series:
    """The simplest generators draw from an alphabet, and few of the known families use digits."""
    chance = random.Random(0)
    alphabets = (string.ascii_lowercase, string.ascii_lowercase + string.digits, string.digits + "abcdef")
    return pl.Series("".join(chance.choices(chance.choice(alphabets), k=chance.randint(8, 24))) for _ in range(count))
