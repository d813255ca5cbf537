"""`train pe`: a verdict from EMBER features, or families from views."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from tocsin.detectors.base import Recording
from tocsin.detectors.learning import families
from tocsin.detectors.learning.labelled_files import Collection, labels_of
from tocsin.detectors.learning.labels import harmless_label
from tocsin.detectors.learning.trainer import Trainer, TrainOptions
from tocsin.detectors.pe import views
from tocsin.detectors.pe.reading.call_graph import call_graph, write_graphml
from tocsin.detectors.pe.reading.code import disassemble
from tocsin.detectors.pe.reading.specimen import read_specimen
from tocsin.detectors.pe.training_rows import load_rows
from tocsin.ember.features.compact import COMPACT
from tocsin.ember.features.ember import EMBER2024
from tocsin.ember.verdict import EmberModel
from tocsin.errors import TocsinError
from tocsin.intake import limits
from tocsin.intake.output import replacing
from tocsin.intake.walk import Walker
from tocsin.learn.data.dataset import Dataset, Fitted
from tocsin.learn.data.samples import Sample
from tocsin.learn.families import OWN_METHODS, FamilyModel
from tocsin.models.modelfile import Model

_EXPORTED_CODE_BYTES = 8 * limits.MIB


def _sample(names: Sequence[str], recording: Recording) -> Sample:
    return views.observe(read_specimen(recording), names)


def _exported_sample(names: Sequence[str], folder: Path, recording: Recording) -> Sample:
    """Files are named by SHA-256, as a sample's own name is hostile text."""
    specimen = read_specimen(recording)
    sample = views.observe(specimen, names)
    if "image" in names and specimen.picture:
        with replacing(folder / f"{sample.identity}.png") as draft:
            specimen.picture.save(draft, "PNG")
    if "callgraph" in names and specimen.code:
        code = disassemble(specimen.data, _EXPORTED_CODE_BYTES) if specimen.is_program and specimen.code.note else None
        with replacing(folder / f"{sample.identity}.graphml") as draft:
            write_graphml(call_graph(code or specimen.code), draft)
    return sample


def _wants_views(collection: Collection, labels: list[str], options: TrainOptions) -> bool:
    """Unless told, views are for families, and EMBER features for harmless against malicious."""
    if options.views and options.features not in (None, "views"):
        raise TocsinError("--view and --features are two ways to describe a program; pass one of them")
    if options.views or options.features:
        return options.features in (None, "views")
    formats = {part.format for recording in collection.recordings for part in recording.parts}
    if "rows" in formats:
        return False
    classes = np.unique([label for label in labels if label])
    is_verdict = not len(classes) or (len(classes) <= 2 and harmless_label(classes, options.normal) is not None)
    return formats != {"program"} or options.method in OWN_METHODS or not is_verdict


def _has_views(dataset: Dataset) -> bool:
    return not dataset.columns


class ProgramTrainer(Trainer):
    kind = "pe"
    own_methods = tuple(OWN_METHODS)

    def own_options(self, options: TrainOptions) -> tuple[str, ...]:
        return ("views", "features", "export")

    def load(self, inputs: Sequence[str], options: TrainOptions) -> Dataset:
        with Walker(options.scan.password) as walker:
            collection = Collection(walker, inputs, self.kind)
            labels = labels_of(collection.recordings, options.label, options.normal)
            if not _wants_views(collection, labels, options):
                return load_rows(collection, labels, options)
            names = views.checked(options.views or ("image",) * (options.method == "cnn"))
            label_of = dict(zip(map(id, collection.recordings), labels, strict=True))
            read = list(collection.read(partial(_sample, names), collection.recordings, options.scan))
        collection.require(read, "no readable program")
        samples, labels = [sample for _, sample in read], [label_of[id(recording)] for recording, _ in read]
        return families.labelled_dataset(samples, labels, options.normal, collection.notes)

    def settled(self, dataset: Dataset, options: TrainOptions) -> TrainOptions:
        if _has_views(dataset):
            return replace(options, features="views", views=tuple(dataset.rows[0].views))
        return replace(options, features=(COMPACT if dataset.columns == COMPACT.columns else EMBER2024).name)

    def default_method(self, dataset: Dataset, options: TrainOptions) -> str:
        if _has_views(dataset):
            # A kernel keeps its training rows, and rows of byte patterns are large.
            return "svm" if "bytes" in options.views else "kernel-ridge"
        return super().default_method(dataset, options) if dataset.labels is None else "lightgbm"

    def contenders(self, dataset: Dataset, options: TrainOptions) -> list[str]:
        return families.CONTENDERS if _has_views(dataset) else super().contenders(dataset, options)

    def fit(self, dataset: Dataset, options: TrainOptions) -> Fitted:
        if _has_views(dataset):
            return families.fit_families(dataset, options)
        if dataset.labels is not None and dataset.harmless is None:
            raise TocsinError("a verdict needs a harmless class: name it with --normal, or train families with --view")
        if options.method != "mlp":
            # Only the network reads its rows in batches.
            dataset = replace(dataset, rows=np.asarray(dataset.rows))
        return super().fit(dataset, options)

    def adopt(self, path: Path) -> Model:
        """An EMBER LightGBM text model, in the form that `restore` takes."""
        return EmberModel(path).to_model(self.kind)

    def restore(self, model: Model) -> Fitted:
        if "lightgbm" in model.blobs:
            return EmberModel(Path(model.manifest.method), model.blobs["lightgbm"])
        return FamilyModel.from_model(model) if model.manifest.features == "views" else super().restore(model)

    def features(self, inputs: Sequence[str], options: TrainOptions) -> Iterator[pl.DataFrame] | None:
        return self._exporting(inputs, options, options.export) if options.export else None

    def _exporting(self, inputs: Sequence[str], options: TrainOptions, folder: Path) -> Iterator[pl.DataFrame]:
        """The views' rows, while their pictures and call graphs are written to `folder`."""
        names = views.checked(options.views or ("image", "callgraph"))
        if not {"image", "callgraph"}.intersection(names):
            raise TocsinError("--export writes the pictures of --view image and the graphs of --view callgraph")
        folder.mkdir(parents=True, exist_ok=True)
        with Walker(options.scan.password) as walker:
            collection = Collection(walker, inputs, self.kind)
            work = partial(_exported_sample, names, folder)
            for _, sample in collection.read(work, collection.recordings, options.scan):
                yield families.sample_frame([sample]).insert_column(1, pl.Series("sha256", [sample.identity]))
        for note in collection.notes:
            logging.getLogger("tocsin").warning("%s", note)


TRAINER = ProgramTrainer()
