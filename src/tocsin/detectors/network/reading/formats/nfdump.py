"""NetFlow and IPFIX as `nfdump -o csv` or `-o json` prints them."""

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading import tables
from tocsin.detectors.network.reading.formats.one_way import paired
from tocsin.detectors.network.reading.json_arrays import as_lines
from tocsin.detectors.network.reading.spellings import NFDUMP
from tocsin.intake.json_lines import FieldPath, first_records, json_batches
from tocsin.intake.times import parse_times
from tocsin.options import ScanOptions


def read(part: Part, options: ScanOptions) -> tables.Tables:
    if first_records(source := as_lines(part.source)):
        paths: dict[str, list[FieldPath]] = {field: [(name,) for name in names] for field, names in NFDUMP.items()}
        batches = json_batches(source, paths, part.coverage)
    else:
        batches = tables.delimited(part, NFDUMP)
    yield from paired([_records(raw, part, options) for raw in batches])


def _records(raw: pl.DataFrame, part: Part, options: ScanOptions) -> pl.DataFrame:
    # The footer is "Summary", its own header, and a row of totals.
    in_footer = pl.any_horizontal(pl.col("start").shift(rows).str.to_lowercase() == "summary" for rows in range(3))
    raw = raw.filter(~in_footer.fill_null(False))
    frame = tables.typed(raw.with_columns(icmp=pl.col("dst_port")), part, options)
    if frame["duration"].has_nulls():
        ends = parse_times(frame["end"], options.timezone, options.dates).dt.epoch("us")
        frame = frame.with_columns(pl.col("duration").fill_null((ends - frame["start"].dt.epoch("us")) / 1e6))
    return _with_flags_by_side(_with_icmp_types(frame))


def _with_flags_by_side(frame: pl.DataFrame) -> pl.DataFrame:
    """A record of both directions, as from `nfdump -b`, has one set of flags for the two."""
    flags = tables.flags_from_letters(pl.col("flags")).cast(pl.Int64)
    is_two_way = pl.col("dst_packets") > 0
    only_syn_and_reset = (flags & ~tables.ACK == tables.SYN | tables.RST) | (flags == tables.SYN)
    # A refusal answers each SYN with one packet. An open port draws a further packet from the caller.
    refused = is_two_way & only_syn_and_reset & (pl.col("dst_packets") >= pl.col("src_packets"))
    return frame.with_columns(
        src_flags=pl.when(refused).then(tables.SYN).otherwise(flags),
        dst_flags=pl.when(refused).then(tables.RST | tables.ACK).when(is_two_way).then(flags),
    )


def _with_icmp_types(frame: pl.DataFrame) -> pl.DataFrame:
    """nfdump puts both in the destination port: as `TYPE.CODE`, or before 1.7.5 as 256 times the type plus the code."""
    dotted = pl.col("icmp").str.extract_groups(r"^(\d{1,3})\.(\d{1,2})$").struct
    packed = pl.coalesce(dotted[0].cast(pl.Float64) * 256 + dotted[1].cast(pl.Float64), "dst_port")
    is_icmp = pl.col("proto").is_in([tables.ICMP, tables.ICMP6]) & (pl.col("src_port").fill_null(0) == 0)
    return frame.with_columns(
        src_port=pl.when(is_icmp).then(packed // 256).otherwise("src_port"),
        dst_port=pl.when(is_icmp).then(packed % 256).otherwise("dst_port"),
    )
