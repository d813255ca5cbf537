"""Counting byte n-grams beside scikit-learn, and a query in an index of 100,000 files."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer

from benchmarks import harness
from benchmarks.harness import Race
from tocsin.detectors.pe.similar import sketch_files
from tocsin.detectors.pe.views import VIEWS
from tocsin.learn.sequences.bags import count_patterns
from tocsin.learn.similarity.index import Index
from tocsin.options import ScanOptions

FILES = 100_000


def races(scratch: Path) -> Iterator[Race]:
    paths = sorted(harness.programs().glob("*_*"), key=lambda path: path.stat().st_size)
    peer = HashingVectorizer(analyzer="char", ngram_range=(1, 4), lowercase=False, encoding="latin-1")
    for name, chosen in (("small", paths[100:400:10]), ("large", paths[-30:-28])):
        contents = [path.read_bytes() for path in chosen]
        ours, theirs = lambda contents=contents: list(map(count_patterns, contents)), partial(peer.transform, contents)
        size = sum(map(len, contents)) // 1000
        yield Race(
            f"Count byte 1- to 4-grams, {name} files", size, "kB", ours, "HashingVectorizer", theirs, 20, repeats=1
        )
    (query,), _ = sketch_files(str(paths[200]), (), ScanOptions())
    # A query reads every sketch whatever it holds, so random ones time it as well as real ones.
    sketches = np.random.default_rng(0).integers(0, 256, (len(VIEWS), FILES, 256), np.uint8)
    index = Index(tuple(VIEWS), list(map(str, range(FILES))), ["0" * 64] * FILES, sketches)
    yield Race("Query an index of 100,000 files, six views", 1, "queries", partial(index.closest, query, 10))
    index.save(scratch / "index")
    yield Race(
        "`tocsin similar` in that index", 1, "queries", harness.tocsin("similar", paths[200], "--in", scratch / "index")
    )
