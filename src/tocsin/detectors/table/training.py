"""Tables as training data."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tocsin.detectors.learning.labels import clean_labels, harmless_label
from tocsin.detectors.learning.trainer import Trainer, TrainOptions, recordings_of, require_read
from tocsin.detectors.table.read import Table, read_tables
from tocsin.errors import InputError, TocsinError
from tocsin.intake.layout import key
from tocsin.intake.times import parse_times
from tocsin.learn.data.dataset import Dataset

# A column with no more than this share of words among its numbers is a numeric one with slips in it.
_STRAY_WORDS = 0.02


class TableTrainer(Trainer):
    kind = "table"

    def own_options(self, options: TrainOptions) -> tuple[str, ...]:
        return ("sequences", "categories", "drop")

    def load(self, inputs: Sequence[str], options: TrainOptions) -> Dataset:
        with recordings_of(self.kind, inputs, options) as recordings:
            tables = [table for recording in recordings for table in read_tables(recording)]
            notes = require_read(part.settle() for recording in recordings for part in recording.parts)
        try:
            return _dataset([table for table in tables if len(table.frame)], options, notes)
        except TocsinError as error:
            raise TocsinError(f"{', '.join(inputs)}: {error}") from error


def _dataset(tables: list[Table], options: TrainOptions, notes: list[str]) -> Dataset:
    if not tables:
        raise InputError("it holds no rows")
    names = tables[0].frame.columns
    for table in tables[1:]:
        _align(table, names)
    label, group, time = (name and _find(name, names) for name in (options.label, options.group, options.time))
    sequences = tuple(_find(name, names) for name in options.sequences)
    left_out = {label, group, time, *(_find(name, names) for name in options.drop)}
    as_text = {key(name) for name in (*sequences, *options.categories)}

    def text(name: str) -> pl.Series:
        return pl.concat([table.text(name) for table in tables])

    def typed(name: str) -> pl.Series:
        is_text = key(name) in as_text or any(name in table.categories for table in tables)
        return text(name) if is_text or (values := _numbers(tables, name, notes)) is None else values

    if not (columns := [typed(name) for name in names if name not in left_out]):
        raise InputError("it has no columns to learn from")
    dataset = Dataset(pl.DataFrame(columns), sequences=sequences, notes=notes)
    if label:
        dataset.labels = clean_labels(text(label))
        dataset.harmless = harmless_label(dataset.labels, options.normal)
    elif suspect := next((name for name in names if key(name) in ("label", "class") and name not in left_out), None):
        notes.append(f"the column {suspect!r} was used as a feature; if it holds labels, pass --label or --drop")
    if group:
        dataset.groups, dataset.grouped_by = text(group).fill_null("").rank("dense").to_numpy(), group
    if time:
        times = typed(time)
        is_text = times.dtype == pl.String
        times = parse_times(times, options.scan.timezone, options.scan.dates) if is_text else times.fill_nan(None)
        if times.has_nulls():
            raise InputError(f"the column {time!r} has no time in row {times.is_null().arg_true()[0] + 1}")
        dataset.times = np.asarray(times.to_physical())
    return dataset


def _find(wanted: str, names: list[str]) -> str:
    matches = [name for name in names if name == wanted] or [name for name in names if key(name) == key(wanted)]
    if not matches:
        shown = names if len(names) <= 20 else [*names[:14], "...", *names[-5:]]
        raise InputError(f"there is no column {wanted!r}; the columns are {', '.join(shown)}")
    return matches[0]


def _align(table: Table, names: list[str]) -> None:
    """Spell a later file's columns as the first file does."""
    if table.frame.columns != names:
        try:
            table.frame = table.frame.select(
                pl.Series(name, table.frame[_find(name, table.frame.columns)]) for name in names
            )
        except InputError as error:
            raise InputError(f"in {table.part.source.name}, {error}") from error


def _numbers(tables: list[Table], name: str, notes: list[str]) -> pl.Series | None:
    """The column as numbers, or None if it is text."""
    values, wrong = (pl.concat(parts) for parts in zip(*(table.numbers(name) for table in tables), strict=True))
    if (words := int(wrong.sum())) > _STRAY_WORDS * values.count():
        return None
    if words:
        first = wrong.arg_true()[0] + 1
        notes.append(
            f"the column {name!r} has {words:,} cells that are no number, first in row {first}; they count as gaps"
        )
    return pl.Series(values)


TRAINER = TableTrainer()
