"""`train trace`: harmless against malicious, or families, from a user's own sandbox."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from tocsin.detectors.base import Recording
from tocsin.detectors.learning import families
from tocsin.detectors.learning.labelled_files import Collection, labels_of
from tocsin.detectors.learning.trainer import Trainer, TrainOptions
from tocsin.detectors.trace import TraceOptions
from tocsin.detectors.trace.reading import read_traces
from tocsin.detectors.trace.trace import checked, observe
from tocsin.errors import InputError, TocsinError
from tocsin.intake.walk import Walker
from tocsin.learn.data.dataset import Dataset, Fitted
from tocsin.learn.data.samples import Sample
from tocsin.learn.families import FamilyModel
from tocsin.models.modelfile import Model


def _samples(options: TrainOptions, recording: Recording) -> list[tuple[Sample, str]]:
    """Each with the label in its row, if it has one."""
    column = None if options.label and Path(options.label).is_file() else options.label
    views, sequence = checked(options.views), next(iter(options.sequences), None)
    traces = list(read_traces(recording.parts[0], options.scan, column, sequence, options.export))
    if "registers" in views and not all(trace.values for trace in traces):
        raise InputError("it has no register values")
    return [(observe(trace, views), trace.label) for trace in traces]


class TraceTrainer(Trainer):
    kind = "trace"
    own_methods = ("nearest",)

    def own_options(self, options: TrainOptions) -> tuple[str, ...]:
        return ("sequences", "views", "export")

    def _read(self, inputs: Sequence[str], options: TrainOptions) -> tuple[list[Sample], list[str], list[str]]:
        checked(options.views)
        with Walker(options.scan.password) as walker:
            collection = Collection(walker, inputs, self.kind)
            folders = labels_of(collection.recordings, options.label, options.normal)
            label_of = dict(zip(map(id, collection.recordings), folders, strict=True))
            read = collection.read(partial(_samples, options), collection.recordings, options.scan)
            found = [(sample, label or label_of[id(each)]) for each, samples in read for sample, label in samples]
        collection.require(found, "no trace that can be used")
        return [sample for sample, _ in found], [label for _, label in found], collection.notes

    def load(self, inputs: Sequence[str], options: TrainOptions) -> Dataset:
        samples, labels, notes = self._read(inputs, options)
        return families.labelled_dataset(samples, labels, options.normal, notes)

    def settled(self, dataset: Dataset, options: TrainOptions) -> TrainOptions:
        return replace(options, views=checked(options.views))

    def default_method(self, dataset: Dataset, options: TrainOptions) -> str:
        return "nearest" if options.views == ("registers",) else "kernel-ridge"

    def contenders(self, dataset: Dataset, options: TrainOptions) -> list[str]:
        return families.CONTENDERS

    def fit(self, dataset: Dataset, options: TrainOptions) -> Fitted:
        return families.fit_families(dataset, options)

    def restore(self, model: Model) -> Fitted:
        return FamilyModel.from_model(model)

    def features(self, inputs: Sequence[str], options: TrainOptions) -> Iterator[pl.DataFrame] | None:
        """The views' rows, while the traces that emulation makes are written to `options.export`."""
        if options.export is None:
            return None
        if not options.scan.of(TraceOptions).emulate:
            raise TocsinError("for traces, --export writes what --emulate records")
        options.export.mkdir(parents=True, exist_ok=True)
        samples, _, notes = self._read(inputs, options)
        for note in notes:
            logging.getLogger("tocsin").warning("%s", note)
        return iter([families.sample_frame(samples)])


TRAINER = TraceTrainer()
