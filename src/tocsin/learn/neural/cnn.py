"""A small convolutional network for square grey pictures."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tocsin.errors import require_extra
from tocsin.learn.arrays import Floats, Matrix, softmax
from tocsin.learn.classifiers.base import Classifier

_CHANNELS = (1, 16, 32, 64)


class ConvolutionalNetwork(Classifier):
    """A row is a picture's pixels from 0 to 255, with a side that is a multiple of 8. Scoring needs no PyTorch."""

    def __init__(self, epochs: int = 30, patience: int = 6, random_state: int | None = 0) -> None:
        super().__init__(random_state)
        self.epochs = epochs
        self.patience = patience

    def _build(self) -> Any:
        from torch import nn

        blocks = [
            nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride=2, padding=1), nn.BatchNorm2d(outputs), nn.ReLU())
            for inputs, outputs in pairwise(_CHANNELS)
        ]
        rows = math.isqrt(self.n_features_in_) // 8
        # Only the width is averaged away: in a byte plot, the height is the place in the file.
        head = nn.Sequential(nn.AdaptiveAvgPool2d((rows, 1)), nn.Flatten(), nn.Dropout(0.3))
        return nn.Sequential(*blocks, head, nn.Linear(rows * _CHANNELS[-1], len(self.classes_)))

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        require_extra("neural", "torch", "Training this network")
        from tocsin.learn.neural.loop import Schedule, folded, train

        schedule = Schedule(self.epochs, 32, 2e-3, self.patience, self.random_state or 0)
        # Between drawing pictures and drawing classes equally often, as families differ in size a hundredfold.
        emphasis = np.asarray(np.bincount(codes)[codes] ** -0.5 if weights is None else weights)
        *blocks, _, last = train(
            self._build, lambda index: _pictures(rows[index]), codes, emphasis, schedule
        ).children()
        self.layers_ = [*(folded(*list(block.children())[:2]) for block in blocks), folded(last)]

    def _probabilities(self, rows: Matrix) -> Floats:
        values: Any = _pictures(rows).astype(np.float64)
        for weight, bias in self.layers_[:-1]:
            patches = sliding_window_view(np.pad(values, ((0, 0), (0, 0), (1, 1), (1, 1))), (3, 3), axis=(2, 3))
            sums = np.einsum("nchwij,ocij->nohw", patches[:, :, ::2, ::2], weight, optimize=True)
            values = np.maximum(sums + bias[:, None, None], 0)
        weight, bias = self.layers_[-1]
        return softmax(values.mean(axis=3).reshape(len(values), weight.shape[1]) @ weight.T + bias)


def _pictures(rows: Matrix) -> NDArray[np.float32]:
    side = math.isqrt(rows.shape[1])
    return np.asarray((np.reshape(rows, (-1, 1, side, side)) - 128.0) / 64, np.float32)
