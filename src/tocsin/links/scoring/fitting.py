"""Training the link network: Adagrad on the two tables of vectors, and Adam on the layers above them."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tocsin.kernels import kernel
from tocsin.links.scoring.inputs import FACT_ROWS, TEXTS, Inputs, gram_rows
from tocsin.links.scoring.network import SALTS, Network, Singles

LEVELS = 7
"""A weight is an integer from -7 to 7, so that two fit a byte and a position's sum still fits eight bits."""
_BATCH = 256
_FEWEST_STEPS = 600
_USUAL_STEPS = 4000


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """What `--set` can change."""

    rows: int = 1 << 18
    width: int = 32
    hidden: int = 64
    epochs: float = 1.0
    table_rate: float = 0.05
    layer_rate: float = 0.0004
    dropout: float = 0.2
    limit: float = 0.35
    phishing_weight: float = 0.1
    """Below 1, learning concentrates on the end of the curve where false alarms are rare."""


def fit_network(inputs: Inputs, phishing: NDArray[np.bool_], settings: Settings, seed: int) -> Network:
    random = np.random.default_rng(seed)
    parts, width = 2 * len(TEXTS) + 1, settings.width
    grams, facts = (random.normal(0, 0.01, (rows, width)).astype(np.float32) for rows in (settings.rows, FACT_ROWS))
    gram_history, fact_history = np.full(len(grams), 1e-3, np.float32), np.full(len(facts), 1e-3, np.float32)
    layers = _Layers(parts * width, settings.hidden, random)
    steps = max(int(settings.epochs * len(phishing) / _BATCH), min(_FEWEST_STEPS, len(phishing) // 4 + 30))
    weights = np.where(phishing, settings.phishing_weight, 1).astype(np.float32)
    # A short run needs longer strides.
    layer_rate = settings.layer_rate * max(_USUAL_STEPS / steps, 1) ** 0.5
    order = np.concatenate([random.permutation(len(phishing)) for _ in range(steps * _BATCH // len(phishing) + 1)])
    for step in range(steps):
        batch, decay = order[step * _BATCH : (step + 1) * _BATCH], min(1, 2.5 * (1 - step / steps))
        pooled = np.zeros((parts, len(batch), width), np.float32)
        texts = []
        for at, (text, lengths) in enumerate(zip(inputs.texts, inputs.lengths, strict=True)):
            rows = np.stack(list(gram_rows(text[batch, : lengths[batch].max()].T, SALTS[at], len(grams))))
            peaks = _pool(grams, rows, lengths[batch], pooled[2 * at], pooled[2 * at + 1])
            texts.append((rows, lengths[batch], peaks))
        pooled[-1] = facts[inputs.facts[batch]].sum(axis=1)
        kept = (random.random(pooled.shape, np.float32) >= settings.dropout).astype(np.float32)
        kept /= 1 - settings.dropout
        flat = (pooled * kept).transpose(1, 0, 2).reshape(len(batch), -1)
        gradient = layers.learn(flat, phishing[batch], weights[batch], layer_rate * decay)
        gradient = np.ascontiguousarray(gradient.reshape(len(batch), parts, width).transpose(1, 0, 2)) * kept
        rate, limit = np.float32(settings.table_rate * decay), np.float32(settings.limit)
        for at, found in enumerate(texts):
            _update_grams(grams, gram_history, *found, gradient[2 * at], gradient[2 * at + 1], rate, limit)
        _update_facts(facts, fact_history, inputs.facts[batch], gradient[-1], rate)
    step_size = np.float32(settings.limit / LEVELS)
    quantised = np.round(grams / step_size).astype(np.int8)
    quantised[0] = 0
    return Network(quantised, np.array(step_size), facts.astype(np.float16).astype(np.float32), *layers.parameters)


class _Layers:
    def __init__(self, inputs: int, hidden: int, random: np.random.Generator) -> None:
        initial = (
            random.normal(0, inputs**-0.5, (inputs, hidden)),
            np.zeros(hidden),
            random.normal(0, hidden**-0.5, hidden),
            np.zeros(1),
        )
        self.parameters = [part.astype(np.float32) for part in initial]
        self._moments = [np.zeros((2, *part.shape), np.float32) for part in initial]
        self._steps = 0

    def learn(self, pooled: Singles, phishing: NDArray[np.bool_], weights: Singles, rate: float) -> Singles:
        """One step on the logistic loss; returns its gradient for `pooled`."""
        hidden, hidden_bias, output, output_bias = self.parameters
        active = np.maximum(pooled @ hidden + hidden_bias, 0)
        error = ((1 + np.tanh((active @ output + output_bias) / 2)) / 2 - phishing) * weights
        inner = np.outer(error, output) * (active > 0)
        below: Singles = inner @ hidden.T
        self._steps += 1
        rate *= (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        gradients = pooled.T @ inner, inner.sum(axis=0), error @ active, error.sum()
        for part, (mean, square), gradient in zip(self.parameters, self._moments, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            part -= rate * mean / (np.sqrt(square) + 1e-6)
            mean[np.abs(mean) < 1e-20] = 0  # A dead unit's moment would decay into slow subnormal numbers.
        return below


@kernel
def _pool(
    grams: Singles, rows: NDArray[np.uint32], lengths: NDArray[np.intp], sums: Singles, maxima: Singles
) -> NDArray[np.int32]:
    """Fills `sums` and `maxima`, and returns the position of each maximum."""
    width = grams.shape[1]
    peaks, vector = np.full((len(lengths), width), -1, np.int32), np.empty(width, np.float32)
    for link in range(len(lengths)):
        total, highest, peak = sums[link], maxima[link], peaks[link]
        scale = np.float32(max(lengths[link], 1) ** -0.5)
        for position in range(lengths[link]):
            vector[:] = 0
            for gram in range(len(rows)):
                row = grams[rows[gram, position, link]]
                for at in range(width):
                    vector[at] += row[at]
            for at in range(width):
                total[at] += vector[at] * scale
                peak[at] = position if vector[at] > highest[at] else peak[at]
                highest[at] = max(highest[at], vector[at])
    return peaks


@kernel
def _update_grams(
    grams: Singles,
    history: Singles,
    rows: NDArray[np.uint32],
    lengths: NDArray[np.intp],
    peaks: NDArray[np.int32],
    by_sum: Singles,
    by_maximum: Singles,
    rate: np.float32,
    limit: np.float32,
) -> None:
    width = grams.shape[1]
    gradient = np.empty(width, np.float32)
    for link in range(len(lengths)):
        scale = np.float32(max(lengths[link], 1) ** -0.5)
        for position in range(lengths[link]):
            square = np.float32(0)
            for at in range(width):
                gradient[at] = by_sum[link, at] * scale + by_maximum[link, at] * (peaks[link, at] == position)
                square += gradient[at] * gradient[at]
            for gram in range(len(rows)):
                number = rows[gram, position, link]
                history[number] += square / width
                row, step = grams[number], rate / np.sqrt(history[number])
                for at in range(width):
                    row[at] = min(max(row[at] - step * gradient[at], -limit), limit)


@kernel
def _update_facts(
    facts: Singles, history: Singles, rows: NDArray[np.uint16], gradient: Singles, rate: np.float32
) -> None:
    for link in range(len(rows)):
        square = np.float32(0)
        for value in gradient[link]:
            square += value * value / len(gradient[link])
        for number in rows[link]:
            history[number] += square
            step = rate / np.sqrt(history[number])
            for at in range(facts.shape[1]):
                facts[number, at] -= step * gradient[link, at]
