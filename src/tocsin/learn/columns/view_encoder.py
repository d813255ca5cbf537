"""From samples to one matrix in which each view has about the same weight."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tocsin.errors import TocsinError
from tocsin.learn.arrays import Matrix, is_sparse
from tocsin.learn.data.samples import Sample
from tocsin.learn.estimator import Estimator
from tocsin.learn.sequences.bags import Bag
from tocsin.learn.sequences.patterns import PatternMiner

_FARTHEST = 5.0


class MeasureScaler(Estimator):
    """Named numbers as standardised rows of about unit length. A missing one counts as zero."""

    def fit_transform(self, measures: Sequence[dict[str, float]]) -> Matrix:
        self.names_ = list(dict.fromkeys(name for each in measures for name in each))
        roots = self._roots(measures)
        self.mean_, self.spread_ = roots.mean(axis=0), np.maximum(roots.std(axis=0), 1e-9)
        return self.transform(measures)

    def transform(self, measures: Sequence[dict[str, float]]) -> Matrix:
        standard = np.clip((self._roots(measures) - self.mean_) / self.spread_, -_FARTHEST, _FARTHEST)
        return standard / np.sqrt(len(self.names_))

    def get_feature_names_out(self) -> list[str]:
        return self.names_

    def _roots(self, measures: Sequence[dict[str, float]]) -> Matrix:
        # A cube root tames counts and shares alike.
        return np.cbrt([[each.get(name, 0.0) for name in self.names_] for each in measures])


class ViewEncoder(Estimator):
    """Each part of each view gets an encoder of its own. The matrix is sparse unless all parts are measures."""

    def __init__(self, views: tuple[str, ...] = (), min_support: float = 0.002) -> None:
        self.views = views
        self.min_support = min_support

    def fit_transform(self, samples: Sequence[Sample]) -> Matrix:
        self.parts_: list[tuple[str, str, Any]] = []
        blocks = []
        for view in self.views:
            # Among calls and mnemonics the common patterns tell most, so rare ones get no extra weight there.
            of_bytes = any(isinstance(sequence, Bag) for sequence in _part(samples, view, "sequence"))
            for part, encoder in (
                ("sequence", PatternMiner(min_support=self.min_support, idf=of_bytes)),
                ("terms", PatternMiner(longest=1, min_support=self.min_support)),
                ("measures", MeasureScaler()),
            ):
                if any(values := _part(samples, view, part)):
                    blocks.append(encoder.fit_transform(values))
                    self.parts_.append((view, part, encoder))
        if not blocks:
            raise TocsinError(f"the view {', '.join(self.views)} shows nothing of these files; choose another --view")
        return _side_by_side(blocks)

    def transform(self, samples: Sequence[Sample]) -> Matrix:
        return _side_by_side([encoder.transform(_part(samples, view, part)) for view, part, encoder in self.parts_])

    def origins(self) -> list[tuple[str, str, str]]:
        """For each column: the view, the part, and the pattern or measure."""
        return [(view, part, name) for view, part, encoder in self.parts_ for name in encoder.get_feature_names_out()]


def _part(samples: Sequence[Sample], view: str, part: str) -> list[Any]:
    return [getattr(sample.views[view], part) for sample in samples]


def _side_by_side(blocks: list[Matrix]) -> Matrix:
    if not any(map(is_sparse, blocks)):
        return np.hstack(blocks)
    return sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
