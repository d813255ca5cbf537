"""Adapting a trained network to a few verdicts without forgetting its training."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.arrays import Matrix
from tocsin.learn.correction import log_odds
from tocsin.learn.libraries import import_extra
from tocsin.learn.neural.mlp import DeepNetwork

_STEPS = 200
_BATCH = 64
_RATE = 1e-4


def fine_tuned(
    network: DeepNetwork, rows: Matrix, malicious: NDArray[np.bool_], harmless: int, threshold: float
) -> DeepNetwork:
    """A copy that puts `rows` on the right side of `threshold`, and keeps its outputs on the replayed training rows."""
    torch = import_extra("torch", "neural")
    weights, biases = (
        [torch.tensor(each, dtype=torch.float32, requires_grad=True) for each in part]
        for part in (network.weights_, network.biases_)
    )
    slopes = [torch.tensor(slope) for slope in network.slopes_]

    def logits(inputs: Any) -> Any:
        for weight, bias, slope in zip(weights, biases, slopes, strict=False):
            inputs = torch.prelu(inputs @ weight + bias, slope)
        return inputs @ weights[-1] + biases[-1]

    new, replay = torch.tensor(network.inputs(rows)), torch.tensor(network.replay_, dtype=torch.float32)
    wanted, remembered = torch.tensor(malicious, dtype=torch.float32), logits(replay).detach().softmax(1)
    others = [code for code in range(len(network.classes_)) if code != harmless]
    optimiser, random = torch.optim.Adam([*weights, *biases], lr=_RATE), np.random.default_rng(0)
    for _ in range(_STEPS):
        fresh, old = random.integers(len(new), size=_BATCH), random.integers(len(replay), size=2 * _BATCH)
        outputs = logits(new[fresh])
        margins = outputs[:, others].logsumexp(1) - outputs[:, harmless] - float(log_odds(threshold))
        loss = torch.nn.functional.binary_cross_entropy_with_logits(margins, wanted[fresh])
        optimiser.zero_grad()
        (loss + 2 * torch.nn.functional.cross_entropy(logits(replay[old]), remembered[old])).backward()
        optimiser.step()
    tuned = copy.copy(network)
    tuned.weights_, tuned.biases_ = ([each.detach().numpy() for each in part] for part in (weights, biases))
    return tuned
