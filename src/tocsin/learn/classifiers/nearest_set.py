"""Classifying a set by the known set that it overlaps most, as DyVSoR does with register values (Ghiasi et al.)."""

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.arrays import Floats, Matrix, softmax
from tocsin.learn.classifiers.base import Classifier
from tocsin.learn.similarity import sketches

_SHARPNESS = 20


class NearestSet(Classifier):
    """A row is one sketch for each view, side by side."""

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        self.known_ = np.ascontiguousarray(_by_view(rows).swapaxes(0, 1))
        self.codes_ = codes

    def _probabilities(self, rows: Matrix) -> Floats:
        best = np.zeros((len(rows), len(self.classes_)))
        for row, query in zip(best, _by_view(rows), strict=True):
            np.maximum.at(row, self.codes_, sketches.overall(sketches.likeness_by_view(query, self.known_)))
        return softmax(_SHARPNESS * best)


def _by_view(rows: Matrix) -> sketches.Sketch:
    return np.ascontiguousarray(rows, np.uint8).reshape(len(rows), rows.shape[1] // sketches.SIZE, sketches.SIZE)
