"""Learning from verdicts on links, and from feeds of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.learning.adapting import Batch, Example, FeedLearner, budgets_of
from tocsin.detectors.learning.reference import Reference, Traits
from tocsin.findings import Finding
from tocsin.learn.arrays import Floats
from tocsin.learn.correction import Correction, Lesson, log_odds
from tocsin.learn.data.dataset import Dataset
from tocsin.links.link import parse_or_none
from tocsin.links.scoring import SHIPPED_REFERENCE
from tocsin.links.scoring.model import LinkModel
from tocsin.links.scoring.traits import COARSE_SLOTS, NAMES, SLOTS, WIDTH, codes_of
from tocsin.models import modelfile
from tocsin.models.modelfile import Model
from tocsin.models.thresholds import Thresholds


class LinkLearner(FeedLearner):
    kind = "url"

    def __init__(self, saved: Model, model: LinkModel, budget: float | None) -> None:
        self.base, self.threshold = saved.name, Thresholds.of(saved, "", budget).suspicious
        self.budgets, self._saved, self._model = budgets_of(saved, budget), saved, model

    def reference(self) -> Reference | None:
        if own := Reference.within(self._saved, NAMES):
            return own
        shipped = modelfile.load(SHIPPED_REFERENCE)
        return Reference.within(shipped, NAMES) if shipped.manifest.settings["base"] == self.base else None

    def features_of(self, traits: Traits) -> NDArray[np.float32]:
        return codes_of(traits).astype(np.float32)

    def examples_of(self, findings: Sequence[Finding]) -> list[Example | None]:
        links = [parse_or_none(finding.details["url"] or "") for finding in findings]
        reading = self._model.read(list(filter(None, links)))
        margins = (reading.log_odds - log_odds(self.threshold)).tolist()
        found = zip(self.features_of(reading.traits), margins, strict=True)
        return [Example(self.base, *next(found)) if link else None for link in links]

    def batch_of(self, examples: Sequence[Example]) -> Batch:
        return super().batch_of([each._replace(features=_as_codes(each.features)) for each in examples])

    def can_compare_with(self, update: Model) -> bool:
        return Correction.from_model(update).is_hashed

    def frozen_scores(self, dataset: Dataset) -> Floats:
        return replace(self._model, correction=None).predict(dataset.rows).scores

    def corrected(self, correction: Correction) -> LinkModel:
        return replace(self._model, correction=correction)

    def _correction(self, features: NDArray[np.float32], lesson: Lesson, only_threats: bool) -> Correction:
        # That a feed lacks some trait is no evidence that the trait is harmless.
        return Correction.fit_hashed(self._inputs(features), SLOTS, lesson, self.base, rising=only_threats)

    def _inputs(self, features: NDArray[np.float32]) -> NDArray[Any]:
        return features.astype(np.int32)


def _as_codes(features: NDArray[np.float32]) -> NDArray[np.float32]:
    """An example that version 0.2.0 stored ends with a column for each coarse slot."""
    if len(features) == WIDTH:
        return features
    codes = 1 + np.flatnonzero(features[-COARSE_SLOTS:])
    return np.pad(codes, (0, WIDTH - len(codes))).astype(np.float32)
