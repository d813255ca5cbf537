"""Delimited text as polars frames of strings, and strings as numbers."""

import io
from collections.abc import Collection, Iterator

import polars as pl

from tocsin.errors import InputError
from tocsin.findings import Coverage
from tocsin.intake import limits
from tocsin.intake.csv_records import csv_records
from tocsin.intake.layout import Layout
from tocsin.intake.source import Source

_OVERFLOW = "\0overflow"
_MISSING = ["", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"]


def table_batches(
    source: Source, layout: Layout, coverage: Coverage | None = None, columns: Collection[str] | None = None
) -> Iterator[pl.DataFrame]:
    """Frames of trimmed strings, null where a cell is empty, without blank rows and repeats of the header.

    A row with more cells than the header is counted as skipped in `coverage`, or is an error without one.
    """
    wanted = [name for name in layout.names if columns is None or name in columns]
    for block in _record_blocks(source, layout):
        whole, _, last = block.rpartition("\n")
        if coverage and last.strip() and _is_cut_off(last, layout) and whole.count('"') % 2 == 0:
            block = whole
            coverage.skip(1, "its last row is cut off")
        frame = parse_block(block, layout.separator, [*layout.names, _OVERFLOW], [*wanted, _OVERFLOW])
        frame = frame.select(pl.all().str.strip_chars().replace("", None))
        if ragged := frame.height - frame[_OVERFLOW].null_count():
            cause = f"some rows have more cells than the {len(layout.names)} columns; is a quote missing?"
            if coverage is None:
                raise InputError(cause)
            coverage.skip(ragged, cause)
        frame = frame.filter(pl.col(_OVERFLOW).is_null()).drop(_OVERFLOW)
        is_header = pl.all_horizontal(pl.nth(index).eq_missing(name) for index, name in enumerate(wanted[:3]))
        yield frame.filter(pl.any_horizontal(pl.all().is_not_null()) & ~is_header)


def read_table(
    source: Source, layout: Layout, coverage: Coverage | None = None, columns: Collection[str] | None = None
) -> pl.DataFrame:
    """All of `table_batches` in one frame."""
    empty = pl.DataFrame(schema={name: pl.String for name in layout.names if columns is None or name in columns})
    return pl.concat([empty, *table_batches(source, layout, coverage, columns)])


def parse_block(
    block: str, separator: str, names: list[str], wanted: list[str], *, quoted: bool = True
) -> pl.DataFrame:
    """The `wanted` columns of whole records, as strings. Short rows end in nulls and long ones are cut."""
    # polars takes its width from the first line.
    ruler = separator * (len(names) - 1) + "\n"
    try:
        frame = pl.read_csv(
            (ruler + block).encode(),
            has_header=False,
            separator=separator,
            quote_char='"' if quoted and '"' in block else None,
            schema=dict.fromkeys(names, pl.String),
            columns=sorted(names.index(name) for name in wanted),
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        # People write stray quotes, and a space before an opening one. polars refuses those, and with
        # `ignore_errors` it drops rows without a word. The csv module alone is too slow for every block.
        records = csv_records(io.StringIO(ruler + block), separator)
        padding = [""] * len(names)
        rows = [(record + padding)[: len(names)] for record in records]
        frame = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    return frame[1:][wanted]


def _is_cut_off(last_line: str, layout: Layout) -> bool:
    """For a line without a line end: it stops inside quotes, or before the cells that all other rows have."""
    fewest = min(map(len, layout.sample[:-1]), default=0)
    is_in_quotes = last_line.rpartition(layout.separator)[2].startswith('"') and last_line.count('"') % 2 == 1
    return is_in_quotes or last_line.count(layout.separator) + 1 < fewest


def _record_blocks(source: Source, layout: Layout) -> Iterator[str]:
    """Text after the header, cut only where no quoted cell is open."""
    pending = ""
    for index, block in enumerate(source.text_blocks()):
        if index == 0:
            block = "".join(block.split("\n", layout.skip_lines)[layout.skip_lines :])
        pending += block
        # A stray quote never closes, so the wait for its partner is bounded.
        if pending.count('"') % 2 == 0 or len(pending) > 4 * limits.LINE_BYTES:
            yield pending
            pending = ""
    if pending:
        yield pending


def is_missing(column: pl.Series) -> pl.Series:
    """True for empty cells and the usual spellings of "no value"."""
    return column.str.to_lowercase().is_in(_MISSING).fill_null(value=True)


def numbers(column: pl.Series, separator: str = ",") -> pl.Series:
    """Strings as floats, null where there is no number. The whole column settles what its commas and dots mean."""
    plain = column.cast(pl.Float64, strict=False)
    if plain.null_count() == column.null_count():
        return plain
    text = column.str.replace_all(r"[\s'’%]", "").str.replace("−", "-", literal=True)
    text = text.str.replace(r"^\((.*)\)$", "-$1")
    if _has_decimal_commas(text, separator):
        text = text.str.replace_all(r"\.(\d{3})\b", "$1").str.replace(",", ".", literal=True)
    else:
        text = text.str.replace_all(r",(\d{3})\b", "$1")
    return text.cast(pl.Float64, strict=False)


def whole_numbers(column: pl.Series) -> pl.Series:
    """Like `numbers`, for counts and ports: there, three digits after a dot or comma are thousands."""
    plain = column.cast(pl.Int64, strict=False)
    if plain.null_count() == column.null_count():
        return plain.cast(pl.Float64)
    if column.str.contains(r"[.,]000$").all():
        return numbers(column, ";")
    return numbers(column.str.replace_all(r"[.,](\d{3})\b", "$1"))


def _has_decimal_commas(text: pl.Series, separator: str) -> bool:
    numeric = text.filter(text.str.contains(r"^[-+]?[\d.,]+([eE][-+]?\d+)?$"))
    with_comma = numeric.filter(numeric.str.contains(",", literal=True))
    if with_comma.is_empty():
        return False
    could_be_thousands = with_comma.str.contains(r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$")
    points = numeric.str.contains(r"\.(\d{1,2}|\d{4,})$|,.*[.,]").sum()
    if (commas := (~could_be_thousands).sum()) or points:
        return bool(commas > points)
    if separator in ",;":
        # Spreadsheets write semicolons exactly where the comma is the decimal mark.
        return separator == ";"
    raise InputError(
        f"{with_comma[0]!r} in column {text.name!r} could be a fraction or thousands; write a decimal point"
    )
