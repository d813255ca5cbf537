"""One scaling for every method that measures distance, so that none needs a setting per data set."""

from typing import Self

import numpy as np

from tocsin.learn.arrays import Floats, Matrix, dense, is_sparse, sample_rows
from tocsin.learn.estimator import Estimator

_ROWS_FOR_STATISTICS = 50_000
# A change in a column that never varied in training counts as this many standard deviations per unit.
_SURPRISE_IN_CONSTANT = 10.0
# An infinity lies this far outside the finite range of training, on the logarithmic scale.
_BEYOND_RANGE = 1.0
_VALUE_SHARE = 0.25
_SLOPE_OUTSIDE = 0.5
_FAR = 1e6


class LogScaler(Estimator):
    """A signed logarithm, since counts and sizes span many magnitudes, then mean 0 and variance 1.

    A gap becomes the column's mean. A sparse matrix keeps its zeros, and its rows are at least of length 1 on average.
    """

    def fit(self, matrix: Matrix) -> Self:
        """Learn each column's centre, spread and range."""
        self.keeps_sparse_ = is_sparse(matrix)
        if self.keeps_sparse_:
            # Selection leaves rows shorter than 1, which a penalised method would take for weak evidence.
            values = np.nan_to_num(matrix.tocsr().data, posinf=1, neginf=1).clip(-1e6, 1e6)
            length = float(np.sqrt(values @ values / max(matrix.shape[0], 1)))
            self.spread_ = np.full(matrix.shape[1], length if 0 < length < 1 else 1.0)
            return self
        logs = np.ma.masked_invalid(signed_log(dense(sample_rows(matrix, _ROWS_FOR_STATISTICS, 0))))
        self.mean_ = logs.mean(axis=0).filled(0)
        spread = logs.std(axis=0).filled(0)
        self.spread_ = np.where(spread > 1e-9, spread, 1 / _SURPRISE_IN_CONSTANT)
        self.low_ = logs.min(axis=0).filled(0) - _BEYOND_RANGE
        self.high_ = logs.max(axis=0).filled(0) + _BEYOND_RANGE
        return self

    def transform(self, matrix: Matrix) -> Matrix:
        """Finite values only."""
        if self.keeps_sparse_:
            from scipy.sparse import csr_matrix

            scaled = csr_matrix(matrix, dtype=np.float64, copy=True)
            scaled.data = (
                signed_log(np.nan_to_num(scaled.data, posinf=1e12, neginf=-1e12)) / self.spread_[scaled.indices]
            )
            return scaled
        logs = signed_log(dense(matrix))
        if not np.isfinite(logs).all():
            logs = np.select(
                [np.isnan(logs), logs == np.inf, logs == -np.inf], [self.mean_, self.high_, self.low_], logs
            )
        logs -= self.mean_
        logs /= self.spread_
        return logs


def signed_log(values: Floats) -> Floats:
    """log(1 + |x|) with the sign of x."""
    return np.asarray(np.copysign(np.log1p(np.abs(values)), values))


class RankScaler(Estimator):
    """For rows from `LogScaler`: mostly each value's rank in training, as a normal score, and partly the value itself.

    Ranks spread out the crowded parts of a column; the value keeps a row beyond all of training far away.
    """

    def fit(self, rows: Floats) -> Self:
        """Learn each column's distribution, as a piecewise linear map."""
        from scipy.special import ndtr, ndtri

        levels = np.union1d(ndtr(np.linspace(-4, 4, 33)), np.linspace(0, 1, 65))
        self.knots_ = []
        for column in np.sort(rows, axis=0).T:
            knots = np.unique(np.quantile(column, levels, method="nearest"))
            ranks = (column.searchsorted(knots) + column.searchsorted(knots, "right") + 1) / (2 * len(column) + 2)
            mapped = _VALUE_SHARE * knots + (1 - _VALUE_SHARE) * ndtri(ranks)
            self.knots_.append(np.pad([knots, mapped], ((0, 0), (1, 1)), "edge"))
            self.knots_[-1][:, [0, -1]] += np.array([[1], [_SLOPE_OUTSIDE]]) * [-_FAR, _FAR]
        return self

    def transform(self, rows: Floats) -> Floats:
        """A new array."""
        return np.array([np.interp(column, *knots) for column, knots in zip(rows.T, self.knots_, strict=True)]).T
