"""Deep Q-learning as a classifier."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.arrays import Floats, Matrix, dense, softmax
from tocsin.learn.classifiers.base import Classifier
from tocsin.learn.columns.scaling import LogScaler
from tocsin.learn.libraries import import_extra

_HIDDEN = 64
_ROWS_PER_STEP = 64
_REPLAY_BATCH = 128
_STEPS_PER_TARGET_UPDATE = 50
_LEAST_EXPLORATION = 0.1


class DeepQ(Classifier):
    """An agent sees one row as its state, names a class as its action, and gets +1 if right and -1 if wrong
    (Chatterjee and Namin 2019). It explores ε-greedily, and learns from replayed experience against a target network.

    Training needs PyTorch; scoring does not.
    """

    def __init__(self, steps: int = 1000, discount: float = 0.5, random_state: int | None = 0) -> None:
        super().__init__(random_state)
        self.steps = steps
        self.discount = discount

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        torch = import_extra("torch", "neural")
        self.scaler_ = LogScaler().fit(rows)
        states = torch.tensor(dense(self.scaler_.transform(rows)), dtype=torch.float32)
        random = np.random.default_rng(self.random_state)
        sizes = [rows.shape[1], _HIDDEN, _HIDDEN, len(self.classes_)]
        online = [
            torch.tensor(part, dtype=torch.float32, requires_grad=True)
            for inputs, outputs in pairwise(sizes)
            for part in (random.normal(0, inputs**-0.5, (inputs, outputs)), np.zeros(outputs))
        ]
        optimiser = torch.optim.Adam(online, lr=2e-3)
        chances = None if weights is None else weights / weights.sum()
        episode = random.choice(len(codes), self.steps * _ROWS_PER_STEP + 1, p=chances)
        actions = random.integers(len(self.classes_), size=len(episode))
        for step in range(self.steps):
            if step % _STEPS_PER_TARGET_UPDATE == 0:
                target = [part.detach().clone() for part in online]
            now = np.arange(step * _ROWS_PER_STEP, (step + 1) * _ROWS_PER_STEP)
            greedy = now[random.random(len(now)) > max(1 - 2 * step / self.steps, _LEAST_EXPLORATION)]
            actions[greedy] = _values(online, states[episode[greedy]]).argmax(1).numpy()
            replayed = random.integers(now[-1] + 1, size=_REPLAY_BATCH)
            rewards = torch.tensor(np.where(actions[replayed] == codes[episode[replayed]], 1, -1))
            wanted = rewards + self.discount * _values(target, states[episode[replayed + 1]]).amax(1)
            taken = _values(online, states[episode[replayed]])[np.arange(_REPLAY_BATCH), actions[replayed]]
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(taken, wanted).backward()
            optimiser.step()
        self.layers_ = [part.detach().numpy().astype(np.float64) for part in online]

    def _probabilities(self, rows: Matrix) -> Floats:
        return softmax(_values(self.layers_, dense(self.scaler_.transform(rows))))


def _values(layers: list[Matrix], states: Matrix) -> Matrix:
    """Each action's Q-value; the same code runs on tensors and on arrays."""
    for weights, biases in zip(layers[:-2:2], layers[1:-2:2], strict=True):
        states = (states @ weights + biases).clip(0)
    return states @ layers[-2] + layers[-1]
