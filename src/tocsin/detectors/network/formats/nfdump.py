"""NetFlow and IPFIX as `nfdump -o csv` prints them."""

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network import tables
from tocsin.detectors.network.formats.one_way import paired
from tocsin.detectors.network.spellings import NFDUMP
from tocsin.options import ScanOptions


def read(part: Part, options: ScanOptions) -> tables.Tables:
    yield from paired([_records(raw, part, options) for raw in tables.delimited(part, NFDUMP)])


def _records(raw: pl.DataFrame, part: Part, options: ScanOptions) -> pl.DataFrame:
    # The footer is "Summary", its own header, and a row of totals.
    in_footer = pl.any_horizontal(pl.col("start").shift(rows).str.to_lowercase() == "summary" for rows in range(3))
    frame = tables.typed(raw.filter(~in_footer.fill_null(False)), part, options)
    return frame.with_columns(src_flags=tables.flags_from_letters(pl.col("flags")).cast(pl.Int64))
