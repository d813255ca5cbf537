"""The link network's forward pass, in NumPy alone.

Each position of a text gets the sum of its n-grams' vectors. A text is the mean-like sum and the maximum of those;
with the sum of the facts' vectors they feed one hidden layer.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.threads import one_blas_thread
from tocsin.links.scoring.inputs import FACT_GROUP, FACT_GROUPS, TEXTS, Inputs, gram_rows

Singles = NDArray[np.float32]

SALTS = (0, 0, 1)
"""The subdomain and the name share their n-grams; a path's are others."""
_LINKS_PER_BLOCK = 256


@dataclass
class Network:
    """`grams` are small integers, which `step` turns into weights."""

    grams: NDArray[np.int8]
    step: NDArray[np.float32]
    facts: Singles
    hidden: Singles
    hidden_bias: Singles
    output: Singles
    output_bias: Singles

    def pooled(self, inputs: Inputs) -> Singles:
        """By link, then by part (each text's sum and maximum, and last the facts), then by dimension."""
        pooled = np.zeros((len(inputs.facts), 2 * len(TEXTS) + 1, self.grams.shape[1]), np.float32)
        for at, (text, lengths) in enumerate(zip(inputs.texts, inputs.lengths, strict=True)):
            for block, vectors in self._positions(text, lengths, SALTS[at]):
                pooled[block, 2 * at] = vectors.sum(axis=0, dtype=np.int16) / np.sqrt(
                    lengths[block, None], dtype=np.float32
                )
                pooled[block, 2 * at + 1] = vectors.max(axis=0, initial=0)
        pooled *= self.step
        for links in _blocks(len(pooled)):
            pooled[links, -1] = self.facts.take(inputs.facts[links].T, axis=0).sum(axis=0)
        return pooled

    @one_blas_thread()
    def activations(self, pooled: Singles) -> NDArray[np.float64]:
        # In double precision, so that a link's score does not depend on how the batch was multiplied.
        flat, hidden = pooled.reshape(len(pooled), len(self.hidden)), self.hidden.astype(np.float64)
        sums = np.empty((len(flat), hidden.shape[1]))
        for block in _blocks(len(flat)):
            np.matmul(flat[block], hidden, out=sums[block])
        sums += self.hidden_bias
        return np.maximum(sums, 0, out=sums)

    @one_blas_thread()
    def log_odds(self, activations: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(activations @ self.output + self.output_bias)

    @one_blas_thread()
    def attributions(
        self, inputs: Inputs, pooled: Singles, activations: NDArray[Any]
    ) -> tuple[Singles, NDArray[np.intp]]:
        """Gradient times input: what each of `FACT_GROUPS` adds to the log-odds, and the path's weightiest position."""
        gradient = (((activations > 0) * self.output) @ self.hidden.T).reshape(pooled.shape)
        by_fact = np.einsum("lfd,ld->lf", self.facts.take(inputs.facts, axis=0), gradient[:, -1])
        amounts = by_fact @ np.eye(len(FACT_GROUPS), dtype=np.float32)[FACT_GROUP]
        amounts[:, -len(TEXTS) :] += (
            np.einsum("lpd,lpd->lp", pooled, gradient)[:, :-1].reshape(-1, len(TEXTS), 2).sum(axis=2)
        )
        peaks = np.zeros(len(pooled), np.intp)
        lengths = np.where(amounts[:, -1] > 0, inputs.lengths[-1], 0)
        for block, vectors in self._positions(inputs.texts[-1], lengths, SALTS[-1]):
            weights = np.einsum("pld,ld->pl", vectors.astype(np.float32), gradient[block, -3] + gradient[block, -2] / 2)
            weights[1:] += weights[:-1].copy()
            weights[2:] += weights[:-2].copy()
            peaks[block] = np.minimum(weights.argmax(axis=0), lengths[block] - 1)
        return amounts, peaks

    def _positions(
        self, text: NDArray[np.uint8], lengths: NDArray[np.intp], salt: int
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.int8]]]:
        """Blocks of links of about one length, which wastes little on padding, with their vectors by position."""
        order = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths == 0) :]
        for block in map(order.__getitem__, _blocks(len(order))):
            first, *others = gram_rows(np.ascontiguousarray(text[block, : lengths[block[-1]]].T), salt, len(self.grams))
            vectors = self.grams.take(first, axis=0)
            for rows in others:
                vectors += self.grams.take(rows, axis=0)
            yield block, vectors


def _blocks(count: int) -> Iterator[slice]:
    """What is made for so few links stays in the processor's cache."""
    return (slice(start, start + _LINKS_PER_BLOCK) for start in range(0, count, _LINKS_PER_BLOCK))
