"""A classifier of samples into named families, with a calibrated confidence and the answer "unknown"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.learn import methods, serialisation
from tocsin.learn.arrays import Floats, Matrix, dense, in_batches, is_sparse, softmax
from tocsin.learn.classifiers.nearest_set import NearestSet
from tocsin.learn.columns.view_encoder import ViewEncoder
from tocsin.learn.confidence import along_curve, best_curve, best_temperature
from tocsin.learn.data import splits
from tocsin.learn.data.dataset import Dataset, Predictions
from tocsin.learn.data.samples import Sample, stacked
from tocsin.learn.neural.cnn import ConvolutionalNetwork
from tocsin.learn.predictor import Predictor
from tocsin.learn.similarity import sketches
from tocsin.models.modelfile import Model

UNKNOWN = "unknown"
OWN_METHODS = {"nearest": NearestSet, "cnn": ConvolutionalNetwork}
_LEAST_CONFIDENCE = 0.5
# The share of a family's own new members that may be called unknown for being too unlike it.
_STRANGERS = 0.05
_INNER_FOLDS = 3
_TYPICAL_PER_CLASS = 8


class Neighbour(NamedTuple):
    name: str
    family: str
    likeness: float


class Pattern(NamedTuple):
    share: float
    view: str
    part: str
    name: str


class Naming(NamedTuple):
    """`family` is `likeliest`, or `UNKNOWN`."""

    family: str
    likeliest: str
    confidence: float
    neighbours: list[Neighbour]


class Recipe(NamedTuple):
    views: tuple[str, ...]
    method: str
    select: int | None = None
    balance: str | None = None
    seed: int = 0
    parameters: Mapping[str, Any] = {}


@dataclass
class FamilyModel:
    """Rows are arrays of `Sample`. It keeps the names and sketches of those that it learned from."""

    views: tuple[str, ...]
    predictor: Predictor
    encoder: ViewEncoder | None
    """None for the methods that read sketches or pixels."""
    known_names: list[str]
    known_families: NDArray[np.str_]
    known_sketches: sketches.Sketch
    typical: list[str]
    temperature: float = 1.0
    least_likeness: float = 0.0
    confidence_curve: tuple[float, float] = (1.0, 0.0)
    """Slope and offset, in log-odds, from the likeliest class's probability to how often it is right."""

    @classmethod
    def fit(cls, dataset: Dataset, recipe: Recipe) -> Self:
        """Confidence and the limit of likeness come from inner folds, with near-copies on one side."""
        if dataset.labels is None:
            raise TocsinError("views need labelled samples: give one subfolder for each family, or --label")
        parameters = dict(recipe.parameters)
        encoder = None
        if recipe.method in OWN_METHODS:
            matrix = _raw_matrix(dataset.rows, recipe.views, recipe.method)
        else:
            encoder = ViewEncoder(recipe.views, parameters.pop("min_support", 0.002))
            matrix = encoder.fit_transform(dataset.rows)
        typical = _typical(matrix, dataset.labels, encoder.origins()) if encoder else []
        recipe = recipe._replace(parameters=parameters)
        table = replace(dataset, rows=matrix, columns=_numbered(matrix.shape[1]))
        names, known = [sample.name for sample in dataset.rows], stacked(dataset.rows, recipe.views)
        model = cls(recipe.views, _fit(table, recipe), encoder, names, dataset.labels, known, typical)
        model._calibrate(table, recipe)
        return model

    def _calibrate(self, table: Dataset, recipe: Recipe) -> None:
        labels, classes = self.known_families, np.array(self.predictor.classes)
        fold = splits.assign_folds(splits.units(table), labels, _INNER_FOLDS, recipe.seed)
        logs, truths, closest = [], [], []
        for each in np.unique(fold):
            inside, outside = np.flatnonzero(fold != each), np.flatnonzero(fold == each)
            outside = outside[np.isin(labels[outside], labels[inside])]
            if len(outside) and len(np.unique(labels[inside])) > 1:
                predictor = _fit(table.take(inside), recipe)
                probabilities = np.zeros((len(outside), len(classes)))
                probabilities[:, np.isin(classes, predictor.classes)] = _chances(predictor, table.rows[outside])
                logs.append(_logs(probabilities))
                truths.append(np.searchsorted(classes, labels[outside]))
                closest += [
                    self._likeness(self.known_sketches[:, i])[inside][labels[inside] == labels[i]].max()
                    for i in outside
                ]
        if logs:
            held_logs, held_truths = np.concatenate(logs), np.concatenate(truths)
            self.temperature = best_temperature(held_logs, held_truths)
            highest = softmax(held_logs / self.temperature).max(axis=1)
            self.confidence_curve = best_curve(highest, held_logs.argmax(axis=1) == held_truths)
            self.least_likeness = float(np.quantile(closest, _STRANGERS, method="lower"))

    def _likeness(self, query: sketches.Sketch) -> NDArray[np.float32]:
        return sketches.overall(sketches.likeness_by_view(np.ascontiguousarray(query), self.known_sketches))

    def _matrix(self, samples: Sequence[Sample]) -> Matrix:
        if self.encoder is None:
            return _raw_matrix(samples, self.views, self.predictor.method)
        return self.encoder.transform(samples)

    def predict(self, rows: Sequence[Sample]) -> Predictions:
        classes, harmless = self.predictor.classes, self.predictor.harmless
        chances = softmax(_logs(_chances(self.predictor, self._matrix(rows))) / self.temperature)
        scores = (
            chances[:, np.array(classes) != harmless].sum(axis=1)
            if harmless in classes
            else along_curve(self.confidence_curve, chances.max(axis=1))
        )
        return Predictions(np.minimum(scores, 1), chances, classes)

    def name(self, sample: Sample, probabilities: Floats, among: Sequence[str]) -> Naming:
        """The likeliest of some classes, unless the model is unsure or the sample is unlike all of that class."""
        classes = self.predictor.classes
        likeliest = max(among, key=lambda family: probabilities[classes.index(family)])
        confidence = float(probabilities[classes.index(likeliest)])
        if confidence == probabilities.max():
            confidence = float(along_curve(self.confidence_curve, confidence))
        alike = self._likeness(stacked([sample], self.views)[:, 0])
        nearest = [at for at in np.argsort(-alike, kind="stable")[:3] if alike[at] > 0]
        neighbours = [Neighbour(self.known_names[at], str(self.known_families[at]), float(alike[at])) for at in nearest]
        resembles = alike[self.known_families == likeliest].max() >= max(self.least_likeness, 1e-3)
        is_known = len(among) == 1 or (confidence >= _LEAST_CONFIDENCE and resembles)
        return Naming(likeliest if is_known else UNKNOWN, likeliest, confidence, neighbours)

    def patterns(self, samples: Sequence[Sample], top: int = 3) -> list[list[Pattern]]:
        """What each sample has that most raised its score. An absent pattern cannot be checked, so it is left out."""
        if self.encoder is None or not samples:
            return [[] for _ in samples]

        def strongest(rows: Matrix) -> Floats:
            amounts = np.maximum(self.predictor.amounts(rows), 0) * (dense(rows) != 0)
            ranked = np.zeros((len(amounts), top, 2))
            for row, places in zip(amounts, ranked, strict=True):
                raising = np.flatnonzero(row)
                best = raising[np.argsort(-row[raising], kind="stable")[:top]]
                places[: len(best)] = np.column_stack([best, row[best] / row.sum()])
            return ranked

        return [
            [Pattern(share, *self._origins[int(at)]) for at, share in row if share]
            for row in in_batches(strongest, self.predictor.matrix(self._matrix(samples))).tolist()
        ]

    @cached_property
    def _origins(self) -> list[tuple[str, str, str]]:
        origins, selected = self.encoder.origins() if self.encoder else [], self.predictor.selected
        return origins if selected is None else [origins[at] for at in selected]

    def to_model(self, kind: str) -> Model:
        model = self.predictor.to_model(kind)
        model.manifest.features = "views"
        model.manifest.settings |= {
            "columns": [],
            "width": len(self.predictor.columns),
            "views": self.views,
            "temperature": self.temperature,
            "least_likeness": self.least_likeness,
            "confidence_curve": self.confidence_curve,
            "known_names": self.known_names,
            "known_families": self.known_families.tolist(),
            "description": self.typical,
        }
        model.arrays["known"] = self.known_sketches
        model.blobs["views"] = serialisation.dumps({"encoder": self.encoder})
        return model

    @classmethod
    def from_model(cls, model: Model) -> Self:
        settings, predictor = model.manifest.settings, Predictor.from_model(model)
        try:
            predictor.columns = _numbered(settings["width"])
            views, known = tuple(settings["views"]), model.arrays["known"]
            if known.shape != (len(views), len(settings["known_names"]), sketches.SIZE):
                raise KeyError("sketch for each known sample")
            return cls(
                views,
                predictor,
                serialisation.loads(model.blobs["views"])["encoder"],
                settings["known_names"],
                np.array(settings["known_families"], np.str_),
                known,
                settings["description"],
                settings["temperature"],
                settings["least_likeness"],
                tuple(settings["confidence_curve"]),
            )
        except KeyError as error:
            raise TocsinError(f"damaged model file: it has no {error}") from error


def _raw_matrix(samples: Sequence[Sample], views: Sequence[str], method: str) -> Matrix:
    if method == "nearest":
        return np.hstack(list(stacked(samples, views)))
    pictures = [sample.views[views[0]].pixels for sample in samples]
    if len(views) > 1 or any(picture is None for picture in pictures):
        raise TocsinError("cnn reads pictures alone; use it with --view image, on files that have bytes")
    return np.array(pictures).reshape(len(samples), -1)


def _numbered(width: int) -> list[str]:
    return list(map(str, range(width)))


def _fit(table: Dataset, recipe: Recipe) -> Predictor:
    _, method, select, balance, seed, parameters = recipe
    if method not in OWN_METHODS:
        if methods.lookup(method).task != "classifier":
            raise TocsinError(f"{method} finds anomalies, and views need a classifier")
        return Predictor.fit(table, method, balance=balance, select=select, seed=seed, parameters=parameters)
    if select or balance:
        raise TocsinError(f"{method} takes neither --select nor --balance")
    try:
        estimator = OWN_METHODS[method](random_state=seed).set_params(**parameters).fit(table.rows, table.labels)
    except ValueError as error:
        raise TocsinError(f"{method}: {error}") from error
    return Predictor(method, estimator, None, None, table.columns, table.harmless, np.zeros(0))


def _chances(predictor: Predictor, matrix: Matrix) -> Floats:
    return np.asarray(predictor.estimator.predict_proba(predictor.matrix(matrix)))


def _logs(probabilities: Floats) -> Floats:
    return np.log(probabilities + 1e-12)


def _typical(matrix: Matrix, labels: NDArray[np.str_], origins: list[tuple[str, str, str]]) -> list[str]:
    """For each class, the patterns whose share of its samples most exceeds their share of the others."""
    if not is_sparse(matrix):
        return []
    present = (matrix != 0).astype(np.float32)
    is_pattern = np.array([part != "measures" for _, part, _ in origins])
    totals, lines = dense(present.sum(axis=0)).ravel(), []
    for family, size in zip(*np.unique(labels, return_counts=True), strict=True):
        inside = dense(present[labels == family].sum(axis=0)).ravel()
        within, elsewhere = inside / size, (totals - inside) / max(len(labels) - size, 1)
        ranking = np.argsort((elsewhere - within) * is_pattern, kind="stable")[:_TYPICAL_PER_CLASS]
        lines += [
            f"typical of {family}: {origins[at][0]} {origins[at][2]} ({within[at]:.0%}, others {elsewhere[at]:.0%})"
            for at in ranking
            if within[at] > elsewhere[at]
        ]
    return lines
