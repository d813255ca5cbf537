"""Programs and EMBER rows as a matrix on disk, for training a verdict."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

import mmh3
import numpy as np

from tocsin.detectors.base import Part, Recording
from tocsin.detectors.learning.labelled_files import Collection
from tocsin.detectors.learning.labels import harmless_label
from tocsin.detectors.learning.trainer import TrainOptions
from tocsin.detectors.pe.reading.rows import read_rows, vectorised
from tocsin.detectors.pe.reading.specimen import read_specimen
from tocsin.ember.features.columns import FeatureSet
from tocsin.ember.features.compact import COMPACT
from tocsin.ember.features.ember import EMBER2024
from tocsin.ember.features.record import Record
from tocsin.ember.verdict import feature_set
from tocsin.errors import InputError, TocsinError
from tocsin.findings import Coverage
from tocsin.learn.data.dataset import Dataset
from tocsin.learn.data.disk_rows import DiskRows

# Small enough to stay in the processor's cache, and to be freed before the garbage collector looks at it twice.
_ROWS_AT_ONCE = 64
_CLASSES = {0: "benign", 1: "malicious"}
_FEWEST_DATES = 5


def _record(recording: Recording) -> Record:
    if not (program := read_specimen(recording).program):
        raise InputError("a listing or picture has no EMBER features; train on it with --view")
    return program.record


def _is_old_layout(part: Part) -> bool:
    with suppress(InputError, OSError):
        first = next(read_rows(part.source, Coverage(kind=None, source="")), None)
        return first is not None and first.pefilewarnings is None
    return False


def _row_label(record: Record, by_family: bool) -> str:
    if by_family and record.label == 1:
        return record.family or record.avclass or ""
    return _CLASSES.get(record.label, "")


def _first_seen(record: Record) -> float:
    """Seconds since 1970; the old layout gives only the month."""
    with suppress(ValueError):
        return record.first_submission_date or float(np.datetime64(record.appeared or "x", "s").astype(float))
    return np.nan


def _build(record: Record) -> int:
    """Equal for rebuilds and repackagings of one program, which a split must not part."""
    sections = [(section.name, section.size.bit_length()) for section in record.section.sections]
    return mmh3.hash64(repr((sections, list(map(len, record.imports.values())), list(record.imports))))[0]


class _Table:
    """Grows a batch at a time, and keeps the first row of each hash."""

    def __init__(self, features: FeatureSet, labelled: bool) -> None:
        self.features, self.labelled = features, labelled
        self.rows = DiskRows(len(features.columns))
        self.labels: dict[int, str] = {}
        self.times: list[float] = []
        self.builds: list[int] = []
        self.unlabelled = self.repeated = 0

    def extend(self, labelled_records: Iterable[tuple[Record, str]], coverage: Coverage | None = None) -> None:
        pairs = iter(labelled_records)
        while batch := list(islice(pairs, _ROWS_AT_ONCE)):
            wanted = [(record, label) for record, label in batch if label or not self.labelled]
            self.unlabelled += len(batch) - len(wanted)
            self._add(wanted, coverage)

    def _add(self, pairs: list[tuple[Record, str]], coverage: Coverage | None) -> None:
        try:
            matrix = vectorised(self.features, [record for record, _ in pairs])
        except InputError as error:
            if len(pairs) > 1:
                for pair in pairs:
                    self._add([pair], coverage)
            elif coverage:
                coverage.skip(1, str(error))
            return
        new = []
        for position, (record, label) in enumerate(pairs):
            if (identity := mmh3.hash64(record.sha256.lower(), signed=False)[0]) not in self.labels:
                new.append(position)
                self.labels[identity] = label
                self.times.append(_first_seen(record))
                self.builds.append(_build(record))
        self.repeated += len(pairs) - len(new)
        self.rows.append(matrix[new])

    def dataset(self, normal: str | None) -> Dataset:
        labels = np.array(list(self.labels.values())) if self.labelled else None
        dataset = Dataset(self.rows[:], labels, columns=self.features.columns)
        dataset.harmless = None if labels is None else harmless_label(labels, normal)
        dataset.identities = np.fromiter(self.labels, np.uint64)
        times = np.array(self.times)
        if not np.isnan(times).any() and len(np.unique(times)) >= _FEWEST_DATES:
            dataset.times = times
        else:
            dataset.groups, dataset.grouped_by = np.array(self.builds), "build"
        dropped = ((self.unlabelled, "unlabelled rows"), (self.repeated, "repeated hashes"))
        dataset.notes = [f"{count:,} {what} were left out" for count, what in dropped if count]
        return dataset


def load_rows(collection: Collection, labels: list[str], options: TrainOptions) -> Dataset:
    """`labels` are those of the recordings; a data set's rows carry their own."""
    label_by_name = {
        each.parts[0].source.name: label for each, label in zip(collection.recordings, labels, strict=True)
    }
    row_files = [each.parts[0] for each in collection.recordings if each.parts[0].format == "rows"]
    programs = [each for each in collection.recordings if each.parts[0].format != "rows"]
    if row_files and options.label not in (None, "label", "family", "avclass") and not programs:
        raise TocsinError(f"EMBER rows have no label {options.label!r}; leave --label out, or pass --label family")
    default = COMPACT if any(map(_is_old_layout, row_files)) else EMBER2024
    table = _Table(feature_set(options.features or default.name), bool(row_files) or any(labels))
    for part in row_files:
        with part.reading():
            records = read_rows(part.source, part.coverage)
            by_family = options.label in ("family", "avclass")
            table.extend(((record, _row_label(record, by_family)) for record in records), part.coverage)
        collection.account([part.settle()])
    extracted = collection.read(_record, programs, options.scan)
    table.extend((record, label_by_name[recording.parts[0].source.name]) for recording, record in extracted)
    collection.require(table.times, "no readable program or labelled row")
    dataset = table.dataset(options.normal)
    dataset.notes += collection.notes
    return dataset
