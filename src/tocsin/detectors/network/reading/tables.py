"""The tables that every format is turned into, and the conversions that the formats share."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading.sightings import Seen
from tocsin.detectors.network.reading.spellings import Spellings
from tocsin.detectors.network.recognise import table_layout
from tocsin.errors import InputError
from tocsin.intake.layout import Layout
from tocsin.intake.limits import MIB
from tocsin.intake.source import Source
from tocsin.intake.tables import numbers, table_batches, whole_numbers
from tocsin.intake.times import parse_times
from tocsin.options import ScanOptions

# Zeek's connection states, in which every format's outcome is put.
STATE = pl.Enum(["S0", "REJ", "RSTOS0", "SH", "RSTRH", "SHR", "S1", "S2", "S3", "SF", "RSTO", "RSTR", "OTH"])
ICMP, TCP, UDP, ICMP6, SCTP, UNKNOWN_PROTOCOL = 1, 6, 17, 58, 132, 255
PROTOCOLS = {ICMP: "icmp", 2: "igmp", TCP: "tcp", UDP: "udp", 47: "gre", 50: "esp", ICMP6: "icmp6", SCTP: "sctp"}
FIN, SYN, RST, PUSH, ACK = 1, 2, 4, 8, 16

FLOW_SCHEMA: dict[str, Any] = {
    "duration": pl.Float64,
    "proto": pl.UInt8,
    "src": pl.Categorical(),
    "src_port": pl.UInt16,
    "dst": pl.Categorical(),
    "dst_port": pl.UInt16,
    "src_packets": pl.UInt32,
    "dst_packets": pl.UInt32,
    "src_bytes": pl.Int64,
    "dst_bytes": pl.Int64,
    "state": STATE,
    "service": pl.Categorical(),
    "src_local": pl.Boolean,
    "dst_local": pl.Boolean,
    "uid": pl.String,
}

_PROTOCOL_NUMBERS = (
    {f"{number}{point}": number for number in range(256) for point in ("", ".0", ",0")}
    | {name: number for number, name in PROTOCOLS.items()}
    | {"ipv6-icmp": ICMP6, "icmpv6": ICMP6, "rtp": UDP, "rtcp": UDP, "udt": UDP}
)
_PROTOCOL_SPELLINGS = {
    spell(name): number for name, number in _PROTOCOL_NUMBERS.items() for spell in (str.lower, str.upper, str.title)
} | {"IPv6-ICMP": ICMP6, "ICMPv6": ICMP6}
_COUNTS = ("src_packets", "dst_packets", "src_bytes", "dst_bytes")


class Flows(NamedTuple):
    """`start` and the columns of FLOW_SCHEMA. `src` opened the flow, and bytes include IP headers."""

    frame: pl.DataFrame


Tables = Iterator[Flows | Seen]


class _OneRecordALine(Source):
    """No cell of a flow spans lines, so a stray quote, as in a run of junk, must not swallow the rows after it."""

    def __init__(self, source: Source, separator: str) -> None:
        super().__init__(source.name, source.location)
        cell = f'(?: *"(?:[^"]|"")*" *|[^"{separator}]*)'
        self._source, self._well_quoted = source, f"^{cell}(?:[{separator}]{cell})*$"

    def text_blocks(self, size: int = 8 * MIB) -> Iterator[str]:
        line = pl.first()
        mended = pl.when(line.str.contains(self._well_quoted)).then(line).otherwise(line.str.replace_all('"', ""))
        for block in self._source.text_blocks(size):
            yield pl.DataFrame([block.split("\n")]).select(mended.str.join("\n")).item() if '"' in block else block


def delimited(part: Part, fields: Spellings, layout: Layout | None = None) -> Iterator[pl.DataFrame]:
    """A string column for each of `fields`. No other column, and so no label, is ever read."""
    layout = layout or table_layout(part.source, fields)
    if layout is None:
        raise InputError("its header was not found")
    found = {field: layout.find(*names) for field, names in fields.items()}
    source = _OneRecordALine(part.source, layout.separator)
    for batch in table_batches(source, layout, part.coverage, set(filter(None, found.values()))):
        yield renamed(batch, found)


def renamed(batch: pl.DataFrame, found: dict[str, str | None]) -> pl.DataFrame:
    nothing = pl.repeat(None, batch.height, dtype=pl.String, eager=True)
    return pl.DataFrame({field: batch[name] if name else nothing for field, name in found.items()})


def number(name: str) -> pl.Expr:
    return pl.col(name).map_batches(numbers if name in ("duration", "start", "end") else whole_numbers, pl.Float64)


def _protocol_number() -> pl.Expr:
    return pl.col("proto").replace_strict(_PROTOCOL_SPELLINGS, default=UNKNOWN_PROTOCOL, return_dtype=pl.UInt8)


def typed(raw: pl.DataFrame, part: Part, options: ScanOptions) -> pl.DataFrame:
    """Columns that are still strings get their types; rows that cannot be flows are counted as skipped."""
    texts = [name for name in ("duration", "src_port", "dst_port", *_COUNTS) if raw.schema.get(name) == pl.String]
    frame = raw.with_columns(
        parse_times(raw["start"], options.timezone, options.dates),
        _protocol_number(),
        *map(number, texts),
    )
    ports = [pl.col(name).fill_null(0).is_between(0, 65535) for name in ("src_port", "dst_port")]
    has_ports = pl.col("dst_port").is_not_null() | ~pl.col("proto").is_in([TCP, UDP])
    # Protocols that are not known by name have no ports. With ports, the name is what could not be read.
    has_protocol = (pl.col("proto") != UNKNOWN_PROTOCOL) | (pl.col("dst_port").fill_null(0) == 0)
    whole = frame.filter(
        *ports, has_ports, has_protocol, *(pl.col(name).is_not_null() for name in ("start", "src", "dst"))
    )
    part.coverage.read += whole.height
    part.coverage.skip(frame.height - whole.height, "some records lack a readable time, address, protocol or port")
    return whole


def flows(frame: pl.DataFrame) -> Flows:
    """Fill in and cast to the schema. Where `state` is missing or unknown, the packets decide."""
    lazy = frame.lazy().with_columns(pl.lit(None).alias(name) for name in FLOW_SCHEMA if name not in frame.columns)
    lazy = lazy.with_columns(
        pl.col(name).cast(pl.Float64).fill_nan(0).fill_null(0).clip(0, most)
        for name, most in zip(
            ("duration", "src_port", "dst_port", *_COUNTS), (1e9, 65535, 65535, 2e9, 2e9, 1e15, 1e15), strict=True
        )
    )
    replied = (
        pl.when((pl.col("dst_packets") > 0) | (pl.col("dst_bytes") > 0)).then(pl.lit("SF")).otherwise(pl.lit("S0"))
    )
    guessed = pl.when(pl.col("proto").is_in([TCP, UDP])).then(replied).otherwise(pl.lit("OTH"))
    state = pl.col("state").cast(STATE, strict=False).fill_null(guessed.cast(STATE))
    columns = (pl.col(name).cast(dtype) for name, dtype in FLOW_SCHEMA.items())
    return Flows(lazy.with_columns(state=state).select("start", *columns).collect(engine="in-memory"))


def timed(raw: pl.DataFrame, part: Part, options: ScanOptions) -> pl.DataFrame:
    """Records other than flows, with `start` as a time. Those that lack it or an end are counted as skipped."""
    whole = raw.with_columns(parse_times(raw["start"], options.timezone, options.dates))
    whole = whole.drop_nulls(["start", "src", "dst"])
    part.coverage.read += whole.height
    part.coverage.skip(raw.height - whole.height, "some records lack a readable time or address")
    return whole


def files(records: pl.DataFrame) -> Seen:
    """From records with `md5`, `sha1` and `sha256`."""
    hashes = records.unpivot(["md5", "sha1", "sha256"], index=["start", "src", "dst"], value_name="hash")
    return Seen("files", hashes.drop_nulls("hash"))


def flags_from_letters(letters: pl.Expr) -> pl.Expr:
    bits = {"F": FIN, "S": SYN, "R": RST, "P": PUSH, "A": ACK}
    return pl.sum_horizontal(
        (letters.str.contains(letter, literal=True).cast(pl.UInt8) * bit for letter, bit in bits.items()),
        ignore_nulls=False,
    )


def tcp_state(src_flags: pl.Expr, dst_flags: pl.Expr) -> pl.Expr:
    """The state that the flags seen from each side imply; null for other protocols."""
    index = (src_flags & 7).cast(pl.UInt32) * 8 + (dst_flags & 7).cast(pl.UInt32)
    return pl.when(pl.col("proto") == TCP).then(pl.lit(_STATE_BY_FLAGS).gather(index))


def _state(src: int, dst: int) -> str:
    if not dst & SYN:
        if not src & SYN:
            return "OTH"
        return "REJ" if dst & RST else "RSTOS0" if src & RST else "SH" if src & FIN else "S0"
    if not src & SYN:
        return "RSTRH" if dst & RST else "SHR" if dst & FIN else "OTH"
    if src & dst & FIN:
        return "SF"
    return "RSTO" if src & RST else "RSTR" if dst & RST else "S2" if src & FIN else "S3" if dst & FIN else "S1"


_STATE_BY_FLAGS = pl.Series([_state(src, dst) for src in range(8) for dst in range(8)], dtype=STATE)
