import numpy as np
import pytest

from tocsin.errors import TocsinError
from tocsin.learn.data.samples import Observation, Sample
from tocsin.learn.similarity import sketches
from tocsin.learn.similarity.index import Index


@pytest.mark.parametrize("size", [20, 300, 20_000])
@pytest.mark.parametrize("overlap", [0, 0.5, 0.95, 1])
def test_likeness_estimates_the_jaccard_similarity(size, overlap):
    first = {str(number) for number in range(size)}
    second = {str(number + round(size * (1 - overlap))) for number in range(size)}
    (estimate,) = sketches.likeness(sketches.sketch_terms(first), sketches.sketch_terms(second)[None])
    assert estimate == pytest.approx(len(first & second) / len(first | second), abs=0.08)


def test_bytes_are_compared_by_their_4_grams():
    data = np.random.default_rng(0).bytes(20_000)
    others = np.stack([sketches.sketch_bytes(other) for other in (data[10_000:] + data[:10_000], data[::-1], b"")])
    assert sketches.likeness(sketches.sketch_bytes(data), others) == pytest.approx([1, 0, 0], abs=0.02)


def sample(name, terms, more=()):
    views = {"a": Observation.of_terms(list(map(str, terms))), "b": Observation.of_terms(list(more))}
    return Sample(name, name, views["a"].sketch, views)


def test_an_index_ranks_clusters_and_survives_saving(tmp_path):
    spans = {"left": range(100), "far": range(500, 600), "right": range(30, 130), "middle": range(15, 115)}
    Index.of([sample(name, span) for name, span in spans.items()], ("a", "b")).save(tmp_path / "index")
    index = Index.load(tmp_path / "index")
    matches = index.closest(sample("query", range(100)), 3)
    assert [match.name for match in matches] == ["left", "middle", "right"]
    assert matches[0].views == {"a": 1}
    assert index.clusters(0.65) == [["left", "right", "middle"], ["far"]]
    with pytest.raises(TocsinError, match="without the view c"):
        index.restricted(["c"])
