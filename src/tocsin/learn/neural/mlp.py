"""A deep feed-forward network after Saxe and Berlin (2015)."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import require_extra
from tocsin.learn.arrays import Floats, Matrix, as_matrix, dense, sample_rows, softmax
from tocsin.learn.classifiers.base import Classifier
from tocsin.learn.columns.scaling import LogScaler

# In standard deviations. One wild value must not drown the rest, or overflow in half precision.
INPUT_LIMIT = 20.0
_ROWS_FOR_SCALING = 10_000
_BACKGROUND_ROWS = 32
# Kept in the model, so that fine-tuning can rehearse the training data.
_REPLAY_ROWS = 1000


class DeepNetwork(Classifier):
    """Layers with batch norm, PReLU and dropout. The fitted state is plain arrays, so scoring needs no PyTorch."""

    reads_in_batches = True

    def __init__(
        self,
        layers: tuple[int, ...] = (512, 256, 128),
        dropout: float = 0.3,
        spectral_norm: bool = False,
        epochs: int = 50,
        patience: int = 6,
        batch_size: int = 256,
        learning_rate: float = 1e-3,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(random_state)
        self.layers = layers
        self.dropout = dropout
        self.spectral_norm = spectral_norm
        self.epochs = epochs
        self.patience = patience
        self.batch_size = batch_size
        self.learning_rate = learning_rate

    def _build(self) -> Any:
        from torch import nn

        def linear(inputs: int, outputs: int) -> nn.Module:
            layer = nn.Linear(inputs, outputs)
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
            return nn.utils.parametrizations.spectral_norm(layer) if self.spectral_norm else layer

        hidden = [
            nn.Sequential(linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.PReLU(outputs), nn.Dropout(self.dropout))
            for inputs, outputs in pairwise((self.n_features_in_, *self.layers))
        ]
        return nn.Sequential(*hidden, linear(self.layers[-1], len(self.classes_)))

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        require_extra("neural", "torch", "Training this network")
        from tocsin.learn.neural.loop import Schedule, folded, train

        seed = self.random_state or 0
        self.scaler_ = LogScaler().fit(sample_rows(rows, _ROWS_FOR_SCALING, seed))
        self.background_ = self.inputs(sample_rows(rows, _BACKGROUND_ROWS, seed))
        each_class = (np.flatnonzero(codes == code) for code in range(len(self.classes_)))
        replayed = np.concatenate(
            [sample_rows(own, _REPLAY_ROWS // len(self.classes_) + 1, seed) for own in each_class]
        )
        self.replay_ = self.inputs(rows[np.sort(replayed)]).astype(np.float16)
        schedule = Schedule(self.epochs, self.batch_size, self.learning_rate, self.patience, seed)
        *hidden, last = train(self._build, lambda index: self.inputs(rows[index]), codes, weights, schedule).children()
        blocks = [list(block.children()) for block in hidden]
        layers = [*(folded(linear, norm) for linear, norm, *_ in blocks), folded(last)]
        self.weights_ = [weight.T.copy() for weight, _ in layers]
        self.biases_ = [bias for _, bias in layers]
        self.slopes_ = [block[2].state_dict()["weight"].numpy().copy() for block in blocks]
        sample = sample_rows(rows, _BACKGROUND_ROWS, seed + 1)
        self.feature_importances_ = sum(np.abs(self._attribute(row)).mean(axis=0) for row in self.inputs(sample))

    def inputs(self, rows: Matrix) -> NDArray[np.float32]:
        return np.clip(dense(self.scaler_.transform(rows)), -INPUT_LIMIT, INPUT_LIMIT).astype(np.float32)

    def _forward(self, inputs: NDArray[np.float32]) -> list[Floats]:
        """Each layer's output before its activation; the last is the logits."""
        # In double precision, so that the batch's size cannot show in the result.
        outputs = [inputs.astype(np.float64) @ self.weights_[0] + self.biases_[0]]
        for slope, weight, bias in zip(self.slopes_, self.weights_[1:], self.biases_[1:], strict=True):
            outputs.append(_prelu(outputs[-1], slope) @ weight + bias)
        return outputs

    def _probabilities(self, rows: Matrix) -> Floats:
        return softmax(self._forward(self.inputs(rows))[-1])

    def contributions(self, X: Matrix, targets: NDArray[np.intp]) -> Floats:
        """Each feature's Deep SHAP value (Lundberg and Lee 2017) for each row's target class.

        They sum to the class's centred logit less its mean over a background of training rows.
        """
        inputs = self.inputs(as_matrix(X, self.n_features_in_))
        return np.stack([self._attribute(row)[target] for row, target in zip(inputs, targets, strict=True)])

    def _attribute(self, row: NDArray[np.float32]) -> Floats:
        own, background = self._forward(row[None]), self._forward(self.background_)
        centred = self.weights_[-1] - self.weights_[-1].mean(axis=1, keepdims=True)
        multipliers = centred.T[:, None, :]
        for layer in reversed(range(len(self.slopes_))):
            slope, change = self.slopes_[layer], own[layer] - background[layer]
            rise = _prelu(own[layer], slope) - _prelu(background[layer], slope)
            secant = np.divide(rise, change, out=np.zeros_like(change), where=change != 0)
            multipliers = (multipliers * secant) @ self.weights_[layer].T
        return np.asarray((multipliers * (row - self.background_)).mean(axis=1))


def _prelu(values: Floats, slope: NDArray[np.float32]) -> Floats:
    return np.where(values > 0, values, values * slope)
