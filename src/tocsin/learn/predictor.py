"""Encoding, feature selection and one of the core's methods, as a single model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.learn import methods, serialisation
from tocsin.learn.arrays import (
    Floats,
    Matrix,
    as_matrix,
    dense,
    finite_medians,
    in_batches,
    is_sparse,
    sample_rows,
    to_shares,
)
from tocsin.learn.columns.encoding import TableEncoder
from tocsin.learn.data.balancing import balanced
from tocsin.learn.data.dataset import Dataset, Predictions, Rows
from tocsin.learn.information import best_columns
from tocsin.models.modelfile import Manifest, Model

_LONGEST_DESCRIPTION = 200
_COLUMNS_TO_OCCLUDE = 200


class Contribution(NamedTuple):
    """A column's share of a row's score. `token` is the n-gram, in a sequence column."""

    share: float
    column: str
    token: str | None = None
    usual: float | None = None
    """A numeric column's median among the harmless rows of training."""


@dataclass
class Predictor:
    """Scores frames or matrices like those that it was fitted on."""

    method: str
    estimator: Any
    encoder: TableEncoder | None
    selected: NDArray[np.intp] | None
    columns: list[str]
    harmless: str | None
    usual: Floats

    @classmethod
    def fit(
        cls,
        dataset: Dataset,
        method: str,
        *,
        balance: str | None = None,
        select: int | None = None,
        seed: int = 0,
        parameters: Mapping[str, Any] | None = None,
    ) -> Self:
        """Train `method`. An anomaly method is shown only the harmless rows, even in encoding."""
        is_anomaly = methods.lookup(method).task == "anomaly"
        estimator = _create(method, seed, parameters or {}, dataset.harmless)
        _check(dataset, method, is_anomaly=is_anomaly, needs_labels=bool(select or balance))
        normal = np.flatnonzero(dataset.is_harmless)
        encoder, matrix = None, dataset.rows
        if hasattr(matrix, "iter_columns"):
            encoder = TableEncoder(dataset.sequences).fit(matrix[normal] if is_anomaly else matrix)
            matrix = encoder.transform(matrix)
        columns = dataset.columns or [f"column {number + 1}" for number in range(matrix.shape[1])]
        selected = None
        if select and dataset.labels is not None:
            from tocsin.learn.columns.floating_selection import (
                floating_selection,
            )  # It needs numba, which a scan can do without.

            choose = floating_selection if is_sparse(matrix) else best_columns
            selected = choose(matrix, dataset.labels, select)
            matrix = matrix[:, selected]
        if is_anomaly:
            estimator.fit(matrix[normal] if len(normal) < len(dataset) else matrix)
        elif dataset.labels is not None:
            rows, labels, weights = balanced(matrix, dataset.labels, balance, seed)
            estimator.fit(rows, labels, **({} if weights is None else {"sample_weight": weights}))
        reference = sample_rows(
            normal if len(normal) else np.arange(len(dataset)), 25 if is_sparse(matrix) else 500, seed
        )
        usual = finite_medians(dense(matrix[reference]))
        return cls(method, estimator, encoder, selected, [] if encoder else columns, dataset.harmless, usual)

    @property
    def classes(self) -> tuple[str, ...]:
        """Empty for an anomaly method."""
        return tuple(map(str, getattr(self.estimator, "classes_", ())))

    def matrix(self, rows: Rows) -> Matrix:
        """The estimator's input."""
        if self.encoder is not None:
            rows = self.encoder.transform(rows)
        elif rows.shape[1] != len(self.columns):
            raise TocsinError(f"the model needs {len(self.columns)} columns, and this data has {rows.shape[1]}")
        return as_matrix(rows) if self.selected is None else rows[:, self.selected]

    def predict(self, rows: Rows) -> Predictions:
        """Scores from 0 to 1, and each class's probability."""
        matrix = self.matrix(rows)
        if not self.classes:
            standard = np.arcsinh(self.estimator.standard_score(matrix))
            return Predictions(0.5 + np.arctan(standard - 1) / np.pi)
        probabilities = self.estimator.predict_proba(matrix)
        if self.harmless not in self.classes:
            return Predictions(probabilities.max(axis=1), probabilities, self.classes)
        others = np.array(self.classes) != self.harmless
        return Predictions(np.minimum(probabilities[:, others].sum(axis=1), 1), probabilities, self.classes)

    def explain(self, rows: Rows, top: int = 3) -> list[list[Contribution]]:
        """For each row, the columns that most raised its score, or its likeliest class where none is harmless."""
        origins = self._origins()
        sequences = self.encoder.sequences if self.encoder else ()
        keys = [(column, token if column in sequences else None) for column, token in origins]
        first_of_key = np.array([at for at, key in enumerate(keys) if not at or key != keys[at - 1]])
        subjects = [(*keys[at], float(self.usual[at]) if origins[at][1] is None else None) for at in first_of_key]

        def strongest(batch: Matrix) -> Floats:
            amounts = self.amounts(batch)
            shares = to_shares(np.add.reduceat(amounts, first_of_key, axis=1))
            order = np.argsort(-shares, axis=1, kind="stable")[:, :top]
            return np.stack([order, np.take_along_axis(shares, order, axis=1)], axis=2)

        return [
            [
                Contribution(round(share, 4), *subjects[int(at)])
                for rank, (at, share) in enumerate(row)
                if share >= 0.01 or not rank
            ]
            for row in in_batches(strongest, self.matrix(rows)).tolist()
        ]

    def feature_names(self) -> list[str]:
        """One name for each column of `matrix`."""
        return [column if token is None else f"{column}={token}" for column, token in self._origins()]

    def importances(self) -> dict[str, float]:
        """Each feature's overall share, highest first, for the methods that measure one."""
        if (gains := getattr(self.estimator, "feature_importances_", None)) is None:
            return {}
        shares = zip(self.feature_names(), to_shares(np.asarray(gains)[None])[0].tolist(), strict=True)
        return dict(sorted(shares, key=lambda pair: -pair[1]))

    def to_model(self, kind: str) -> Model:
        """Rules and trees are also written out for `tocsin models show`."""
        settings: dict[str, Any] = {"harmless": self.harmless, "classes": self.classes, "columns": self.columns}
        if hasattr(self.estimator, "describe"):
            lines = self.estimator.describe(self.feature_names())
            if len(lines) > _LONGEST_DESCRIPTION:
                lines[_LONGEST_DESCRIPTION:] = [f"... and {len(lines) - _LONGEST_DESCRIPTION} more lines"]
            settings["description"] = lines
        arrays: dict[str, NDArray[Any]] = {"usual": self.usual}
        if self.selected is not None:
            arrays["selected"] = self.selected
        blob = serialisation.dumps({"estimator": self.estimator, "encoder": self.encoder})
        return Model(Manifest(kind=kind, method=self.method, settings=settings), arrays, {"estimators": blob})

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """The inverse of `to_model`."""
        settings = model.manifest.settings
        try:
            parts = serialisation.loads(model.blobs["estimators"])
            return cls(
                model.manifest.method,
                parts["estimator"],
                parts["encoder"],
                model.arrays.get("selected"),
                settings["columns"],
                settings["harmless"],
                model.arrays["usual"],
            )
        except KeyError as error:
            raise TocsinError(f"damaged model file: it has no {error}") from error

    def _origins(self) -> list[tuple[str, str | None]]:
        origins: list[tuple[str, str | None]]
        origins = self.encoder.origins() if self.encoder else [(name, None) for name in self.columns]
        return origins if self.selected is None else [origins[at] for at in self.selected]

    def amounts(self, matrix: Matrix) -> Floats:
        """What each column of `matrix` adds to each row's score."""
        if not self.classes:
            return np.asarray(self.estimator.shares(matrix))
        against_harmless = self.harmless in self.classes
        if against_harmless:
            targets = np.full(matrix.shape[0], self.classes.index(self.harmless))
        else:
            targets = self.estimator.predict_proba(matrix).argmax(axis=1)
        support = getattr(self.estimator, "contributions", self._occluded)(matrix, targets)
        return np.asarray(-support if against_harmless else support)

    def _occluded(self, matrix: Matrix, targets: NDArray[np.intp]) -> Floats:
        """How much each feature adds to the target class's log-odds, against its usual value."""
        values = dense(matrix)
        support = np.zeros_like(values)
        unusual = values != self.usual
        ranks = np.argsort(-np.nan_to_num(np.abs(values - self.usual), nan=1), axis=1, kind="stable")
        np.put_along_axis(unusual, ranks[:, _COLUMNS_TO_OCCLUDE:], False, axis=1)

        def log_odds(rows: Matrix, classes: NDArray[np.intp]) -> Floats:
            chances = self.estimator.predict_proba(rows)[np.arange(len(classes)), classes]
            return np.asarray(np.log(chances + 1e-12) - np.log(1 - chances + 1e-12))

        def mended(cells: NDArray[np.intp]) -> Floats:
            changed = values[cells[:, 0]]
            changed[np.arange(len(cells)), cells[:, 1]] = self.usual[cells[:, 1]]
            return log_odds(changed, targets[cells[:, 0]])

        if len(cells := np.argwhere(unusual)):
            support[unusual] = log_odds(matrix, targets)[cells[:, 0]] - in_batches(mended, cells)
        return support


def _create(method: str, seed: int, parameters: Mapping[str, Any], harmless: str | None) -> Any:
    estimator = methods.create(method, seed=seed)
    known = estimator.get_params(deep=False)
    if unknown := sorted(parameters.keys() - known.keys()):
        raise TocsinError(f"{method} has no parameter {unknown[0]!r}; it has {', '.join(known)}")
    return estimator.set_params(**({"harmless": harmless} if "harmless" in known else {}) | dict(parameters))


def _check(dataset: Dataset, method: str, *, is_anomaly: bool, needs_labels: bool) -> None:
    if dataset.labels is None and not is_anomaly:
        raise TocsinError(f"{method} is a classifier and needs labels; name their column with --label")
    if dataset.labels is None and needs_labels:
        raise TocsinError("--select and --balance need labels; name their column with --label")
    if is_anomaly and dataset.is_harmless.sum() < 2:
        advice = "" if dataset.labels is None else "; name their label with --normal"
        raise TocsinError(f"{method} learns from harmless rows, and there are too few{advice}")
    if dataset.labels is not None and not is_anomaly and len(np.unique(dataset.labels)) < 2:
        raise TocsinError(
            f"the rows left for training are all {dataset.labels[0]!s}: each class needs distinct rows in at least "
            "two groups, or early as well as late rows"
        )
