"""A saved collection of sketches, searched for the closest samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from tocsin.errors import TocsinError
from tocsin.learn.data.samples import Sample, stacked
from tocsin.learn.similarity import sketches
from tocsin.models import modelfile

KIND = "index"
# Sketches from another version of a view cannot be compared with these.
_VIEW_VERSION = 1


class Match(NamedTuple):
    """`views` leaves out those that show nothing of either sample."""

    name: str
    identity: str
    likeness: float
    views: dict[str, float]


@dataclass
class Index:
    views: tuple[str, ...]
    names: list[str]
    identities: list[str]
    sketches: sketches.Sketch

    @classmethod
    def of(cls, samples: Sequence[Sample], views: Sequence[str]) -> Self:
        names, identities = [sample.name for sample in samples], [sample.identity for sample in samples]
        return cls(tuple(views), names, identities, stacked(samples, views))

    def restricted(self, views: Sequence[str]) -> Self:
        if missing := [view for view in views if view not in self.views]:
            raise TocsinError(f"the index was built without the view {missing[0]}; it has {', '.join(self.views)}")
        return type(self)(tuple(views), self.names, self.identities, self.sketches[list(map(self.views.index, views))])

    def closest(self, sample: Sample, count: int) -> list[Match]:
        """The most alike first, by the mean over the views that the sample has."""
        query = stacked([sample], self.views)[:, 0]
        by_view = sketches.likeness_by_view(query, self.sketches)
        by_view[~query.any(axis=1)] = np.nan
        overall = sketches.overall(by_view)
        best = np.sort(np.argpartition(-overall, min(count, len(overall)) - 1)[:count])
        return [
            Match(
                self.names[at],
                self.identities[at],
                float(overall[at]),
                {view: value for view, value in zip(self.views, by_view[:, at].tolist(), strict=True) if value >= 0},
            )
            for at in best[np.argsort(-overall[best], kind="stable")]
        ]

    def clusters(self, at_least: float) -> list[list[str]]:
        """The names in each cluster, the largest first. The time grows with the square of the number of samples."""
        members: dict[int, list[str]] = {}
        for name, cluster in zip(self.names, sketches.clusters(self.sketches, at_least).tolist(), strict=True):
            members.setdefault(cluster, []).append(name)
        return sorted(members.values(), key=len, reverse=True)

    def save(self, path: Path) -> None:
        settings = {"views": self.views, "names": self.names, "identities": self.identities}
        manifest = modelfile.Manifest(kind=KIND, method="minhash", feature_version=_VIEW_VERSION, settings=settings)
        manifest.card.data = f"{len(self.names):,} files"
        modelfile.Model(manifest, {"sketches": self.sketches}).save(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        model = modelfile.load(path, kind=KIND, feature_version=_VIEW_VERSION)
        views, names, identities = (model.manifest.settings.get(name, []) for name in ("views", "names", "identities"))
        stored = model.arrays.get("sketches", np.empty(0))
        if stored.shape != (len(views), len(names), sketches.SIZE) or len(identities) != len(names) or not names:
            raise TocsinError(f"{path}: damaged index")
        return cls(tuple(views), names, identities, stored)
