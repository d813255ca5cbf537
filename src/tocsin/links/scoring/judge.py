"""The link model in use, as scores and reasons."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tocsin.findings import Reason
from tocsin.learn.arrays import Floats
from tocsin.learn.correction import Correction, probability
from tocsin.links.brands import BrandMatch
from tocsin.links.link import Link
from tocsin.links.scoring import model as link_model
from tocsin.links.scoring import reasons
from tocsin.models import modelfile
from tocsin.models.thresholds import Thresholds

# The last digits of a matrix product depend on the size of the batch, and a link's score must not.
_DECIMALS = 8


class Scored(NamedTuple):
    """`explain` is asked only about the rows that are flagged, since reasons cost more than scores."""

    scores: Floats
    explain: Callable[[list[int]], list[list[Reason]]]
    established: Sequence[bool]
    brands: Mapping[int, BrandMatch]

    def rows(self, start: int, end: int) -> Scored:
        """As if these had been scored by themselves."""
        return Scored(
            self.scores[start:end],
            lambda rows: self.explain([start + row for row in rows]),
            self.established[start:end],
            {row - start: self.brands[row] for row in range(start, end) if row in self.brands},
        )


class NgramJudge:
    """The default model, with the correction that a service has learned for it, if any."""

    def __init__(self, model: modelfile.Model, paths: Sequence[str]) -> None:
        self.model = link_model.LinkModel.from_model(model)
        self.correction = Correction.among(paths, "url", model.name)
        self.name = self.correction.name if self.correction else model.name

    def thresholds(self, model: modelfile.Model, per: str, budget: float | None = None) -> Thresholds:
        own = Thresholds.of(model, per, budget)
        return self.correction.thresholds(own, budget) if self.correction else own

    def score(self, links: Sequence[Link]) -> Scored:
        reading = self.model.read(links)
        shift = reading.shift(self.correction) if self.correction else np.zeros(len(links))

        def explain(rows: list[int]) -> list[list[Reason]]:
            teachers = {
                "Similar links in your feeds": np.broadcast_to(reading.learned, len(links)),
                "Your analysts' verdicts on similar links": shift,
            }
            explained = reasons.explain(self.model, reading, links, rows)
            for row, each in zip(rows, explained, strict=True):
                for teacher, raised in teachers.items():
                    if raised[row] > 1:
                        each.insert(0, Reason(f"{teacher} raise its odds {np.exp(raised[row]):.0f} times", 0))
            return explained

        scores = probability((reading.log_odds + shift).round(_DECIMALS))
        return Scored(scores, explain, reading.established.tolist(), reading.inputs.brands)
