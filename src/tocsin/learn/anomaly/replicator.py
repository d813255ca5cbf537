"""The replicator neural network."""

import numpy as np
from sklearn.neural_network import MLPRegressor

from tocsin.learn.anomaly.base import ResidualDetector
from tocsin.learn.arrays import Floats, fixed_effort

_UPDATES = 3000
_BATCH = 128


class Replicator(ResidualDetector):
    """Three hidden layers learn to reproduce normal rows through a narrow middle (Hawkins et al. 2002)."""

    def _fit(self, rows: Floats) -> None:
        middle = int(np.clip(rows.shape[1] // 4, 1, 16))
        batch = min(_BATCH, len(rows))
        network = MLPRegressor(
            hidden_layer_sizes=(64, middle, 64),
            activation="tanh",
            batch_size=batch,
            learning_rate_init=3e-3,
            max_iter=int(np.clip(_UPDATES * batch // len(rows), 10, 200)),
            random_state=self.random_state,
        )
        with fixed_effort():
            network.fit(rows, rows.squeeze(axis=1) if rows.shape[1] == 1 else rows)
        self.weights_, self.biases_ = network.coefs_, network.intercepts_

    def _expected(self, rows: Floats) -> Floats:
        for weights, biases in zip(self.weights_[:-1], self.biases_[:-1], strict=True):
            rows = np.tanh(rows @ weights + biases)
        return np.asarray(rows @ self.weights_[-1] + self.biases_[-1])
