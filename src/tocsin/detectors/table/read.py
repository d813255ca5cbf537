"""CSV, ARFF, Parquet and npz as frames, and their columns as numbers or text."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tocsin.detectors.base import Part, Recording
from tocsin.errors import InputError
from tocsin.intake.arff import arff_batches
from tocsin.intake.layout import find_layout
from tocsin.intake.tables import is_missing, numbers, table_batches


@dataclass
class Table:
    """Some rows of one file. Columns from a text format are still text."""

    part: Part
    frame: pl.DataFrame
    separator: str = ","
    first_row: int = 1
    categories: set[str] = field(default_factory=set)
    """Columns that the file itself declares to be no numbers."""

    def numbers(self, name: str) -> tuple[pl.Series, pl.Series]:
        """The column as numbers, and which cells are neither a number nor a gap."""
        column = self.frame[name]
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return column.cast(pl.Float64), pl.repeat(False, len(column), eager=True)
        text = self.text(name)
        values = numbers(text, self.separator)
        wrong = values.is_null() & text.is_not_null()
        return values, wrong & ~is_missing(text) if wrong.any() else wrong

    def text(self, name: str) -> pl.Series:
        try:
            return self.frame[name].cast(pl.String).replace("", None)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"the column {name!r} holds neither numbers nor text") from error


def read_tables(recording: Recording) -> Iterator[Table]:
    """Batches in file order, counted in the coverage."""
    part = recording.parts[0]
    with part.reading():
        readers = {"csv": _delimited, "arff": _arff, "parquet": _parquet}
        for table in _arrays(recording.parts) if part.format == "npy" else readers[part.format](part):
            table.first_row = part.coverage.read + part.coverage.skipped + 1
            for each in recording.parts:
                each.coverage.read += len(table.frame)
            yield table


def _delimited(part: Part) -> Iterator[Table]:
    if (layout := find_layout(part.source)) is None:
        raise InputError("it holds no table")
    # Without the coverage, a ragged row is an error: skipping it would shift the numbers of the rows after it.
    for frame in table_batches(part.source, layout):
        yield Table(part, frame, layout.separator)


def _parquet(part: Part) -> Iterator[Table]:
    try:
        for frame in pl.scan_parquet(part.source.path or part.source.read_bytes(), glob=False).collect_batches():
            yield _typed(part, frame)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"it is a damaged Parquet file ({str(error).splitlines()[0]})") from error


def _typed(part: Part, frame: pl.DataFrame) -> Table:
    """A list of tokens becomes a sequence column, and a duration its seconds."""
    frame = frame.with_columns(pl.selectors.duration().dt.total_seconds(fractional=True))
    lists = [name for name, dtype in frame.schema.items() if isinstance(dtype, pl.List | pl.Array)]
    frame = frame.with_columns(pl.col(name).cast(pl.List(pl.String)).list.join(" ") for name in lists)
    return Table(part, frame, categories={name for name, dtype in frame.schema.items() if not dtype.is_numeric()})


def _arrays(parts: list[Part]) -> Iterator[Table]:
    """A vector is a column under its own name; a larger array is flattened into the columns NAME_1, NAME_2, ..."""
    frames = []
    for part in parts:
        name = re.split(r"[/\\!]", part.source.name)[-1].removesuffix(".npy")
        try:
            array = np.load(io.BytesIO(part.source.read_bytes()), allow_pickle=False)
            if array.ndim == 1:
                frames.append(pl.DataFrame({name: array.astype(str) if array.dtype.kind == "S" else array}))
            elif array.ndim:
                flat = array.reshape(len(array), -1)
                frames.append(pl.DataFrame(flat, [f"{name}_{at + 1}" for at in range(flat.shape[1])], orient="row"))
        except (ValueError, TypeError, EOFError) as error:
            raise InputError(f"the array {name} is damaged or holds Python objects ({error})") from error
    if len({len(frame) for frame in frames}) != 1:
        raise InputError("its arrays must all have one entry for each row")
    yield _typed(parts[0], pl.concat(frames, how="horizontal"))


def _arff(part: Part) -> Iterator[Table]:
    for frame, categories in arff_batches(part.source):
        yield Table(part, frame, categories=categories)
