"""Look-alikes of a program in a collection."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tocsin.detectors.base import Recording
from tocsin.detectors.learning.labelled_files import Collection
from tocsin.detectors.pe import views
from tocsin.detectors.pe.reading.specimen import read_specimen
from tocsin.intake.walk import Walker
from tocsin.learn.data.samples import Sample
from tocsin.learn.similarity.index import Index
from tocsin.models import modelfile
from tocsin.options import ScanOptions


def _sketched(names: Sequence[str], recording: Recording) -> Sample:
    return views.observe(read_specimen(recording), names, sketches_only=True)


def sketch_files(where: str, names: Sequence[str], options: ScanOptions) -> tuple[list[Sample], list[str]]:
    """The programs in a file, folder or archive, and notes on those that could not be read."""
    with Walker(options.password) as walker:
        collection = Collection(walker, [where], "pe")
        work = partial(_sketched, views.checked(names))
        samples = [sample for _, sample in collection.read(work, collection.recordings, options)]
    collection.require(samples, "no readable program")
    return samples, collection.notes


def open_index(where: str, names: Sequence[str], options: ScanOptions) -> tuple[Index, list[str]]:
    """A saved index, or a new one of a folder or archive with notes on what it lacks."""
    if Path(where).is_file() and modelfile.peek(Path(where)):
        index = Index.load(Path(where))
        return index.restricted(views.checked(names)) if names else index, []
    samples, notes = sketch_files(where, names, options)
    return Index.of(samples, views.checked(names)), notes
