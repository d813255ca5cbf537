"""AWS VPC flow logs, in the default format or in a custom one with its header, as text or Parquet."""

import re
from collections.abc import Iterator

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading import tables
from tocsin.detectors.network.reading.formats.one_way import paired
from tocsin.detectors.network.reading.spellings import VPC, VPC_DEFAULT_HEADER
from tocsin.detectors.network.recognise import PARQUET, table_layout
from tocsin.errors import InputError
from tocsin.intake.layout import Layout
from tocsin.intake.source import Source
from tocsin.options import ScanOptions


def read(part: Part, options: ScanOptions) -> tables.Tables:
    if part.source.head.startswith(PARQUET):
        batches = _parquet_batches(part.source)
    else:
        batches = tables.delimited(part, VPC, table_layout(part.source, VPC) or _spaced_layout(part.source.head_text))
    yield from paired([_records(raw, part, options) for raw in batches])


def _parquet_batches(source: Source) -> Iterator[pl.DataFrame]:
    try:
        for batch in pl.scan_parquet(source.path or source.read_bytes(), glob=False).collect_batches():
            layout = Layout("", batch.columns, has_header=True, skip_lines=0, sample=[])
            yield tables.renamed(batch, {field: layout.find(*names) for field, names in VPC.items()}).cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"it is a damaged Parquet file ({str(error).splitlines()[0]})") from error


def _spaced_layout(head: str) -> Layout:
    for number, line in enumerate(head.split("\n", 30)[:30], start=1):
        if "srcaddr" in line.split():
            return Layout(" ", list(dict.fromkeys(line.split())), has_header=True, skip_lines=number, sample=[])
    # An export from CloudWatch puts its own time before each record.
    names = ["exported"] if re.match(r"\s*\d{4}-", head) else []
    return Layout(" ", names + VPC_DEFAULT_HEADER.split(), has_header=False, skip_lines=0, sample=[])


def _records(raw: pl.DataFrame, part: Part, options: ScanOptions) -> pl.DataFrame:
    status = raw["status"].fill_null("OK")
    part.coverage.read += int((status == "NODATA").sum())
    part.coverage.skip(int((status == "SKIPDATA").sum()), "AWS skipped some flows (SKIPDATA)")
    frame = raw.filter(~status.is_in(["NODATA", "SKIPDATA"])).with_columns(
        duration=tables.number("end") - tables.number("start"),
        src_flags=pl.col("flags").str.to_integer(strict=False),
        dst_flags=pl.lit(None, pl.Int64),
        dst_packets=0.0,
        dst_bytes=0.0,
    )
    return tables.typed(frame, part, options)
