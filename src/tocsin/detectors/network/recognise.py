"""Telling traffic formats by their content."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from tocsin.detectors.network.reading import spellings
from tocsin.detectors.network.reading.json_arrays import as_lines
from tocsin.errors import InputError
from tocsin.intake.json_lines import first_records
from tocsin.intake.layout import Layout, find_layout, key
from tocsin.intake.source import Source

_CAPTURE = re.compile(rb"\xa1\xb2(\xc3\xd4|\x3c\x4d)|(\xd4\xc3|\x4d\x3c)\xb2\xa1|\x0a\x0d\x0d\x0a.{4}[\x1a\x4d]", re.S)
_ZEEK_START = re.compile(r"^#(fields|separator)\s", re.MULTILINE | re.IGNORECASE)
_ZEEK_ROW = re.compile(
    r"^\d+\.\d{6}\tC\w{8,}\t[\da-f.:]+\t\d+\t[\da-f.:]+\t\d+\t(tcp|udp|icmp)\t([^\t\n]*\t){13}", re.M
)
_VPC_START = re.compile(
    r"^((\d{4}-\S+ )?\d+ (\d{12}|unknown) eni-\w+ \S+ \S+ |(?=.*\bsrcaddr\b)(?=.*\bdstaddr\b)[a-z -]+$)", re.M
)
PARQUET = b"PAR1"
_DATED_FOLDERS = re.compile(r"([/\\](\d{4}-\d\d-\d\d|\d{2,8}|current))+[/\\]$")

# The format, its spellings, and the fields that tell it from the formats after it.
_TABLES = (
    ("cic", spellings.CIC, ("microseconds",)),
    ("argus", spellings.ARGUS, ()),
    ("nfdump", spellings.NFDUMP, ()),
    ("vpc", spellings.VPC, ()),
    ("zeek", spellings.ZEEK_CONN, ("dst_port", "proto")),
)
# One text is asked about for each of the tables.
_words = lru_cache(maxsize=1)(key)


def recognise(source: Source, forced: bool) -> str | None:
    if _CAPTURE.match(source.head):
        return "pcap"
    if source.head.startswith(PARQUET):
        return "vpc" if _has_vpc_columns(source) else None
    text = source.head_text
    if _ZEEK_START.search(text[:4096]) or _ZEEK_ROW.search(text[:4096]):
        return "zeek"
    if _VPC_START.search(text[:1024]):
        return "vpc"
    if records := first_records(as_lines(source)):
        names = [".".join(path) for record in records[:20] for path in record]
        if {"event_type", "timestamp"} <= set(names) and {"flow_id", "stats.uptime"} & set(names):
            return "suricata"
        if {"src4_addr", "src6_addr"} & set(names) and has_fields(names, spellings.NFDUMP):
            return "nfdump"
        if "certificatesubject" in map(key, names):
            return "zeek"
        zeek_names = {"uid", "fuid", "idorigh", "zeeksessionid", "connstate"} & set(map(key, names))
        if zeek_names and (has_fields(names, spellings.ZEEK_CONN) or ("ts" in names and "fuid" in names)):
            return "zeek"
    return next((name for name, fields, telling in _TABLES if table_layout(source, fields, telling)), None)


def _has_vpc_columns(source: Source) -> bool:
    import polars as pl

    try:
        return has_fields(
            pl.scan_parquet(source.path or source.read_bytes(), glob=False).collect_schema(), spellings.VPC
        )
    except pl.exceptions.PolarsError, InputError:
        return False


def group(source: Source, format: str) -> str:
    """A folder's logs are read together, and so are the folders that Zeek and AWS make for each day."""
    return _DATED_FOLDERS.sub("/", "/" + source.folder)


def has_fields(names: Iterable[str], fields: spellings.Spellings, telling: Iterable[str] = ()) -> bool:
    present = set(map(key, names))
    return all(not present.isdisjoint(map(key, fields[field])) for field in ("start", "src", "dst", *telling))


@cache
def _any_spelling(spellings: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(key, spellings)))


def table_layout(source: Source, fields: spellings.Spellings, telling: Iterable[str] = ()) -> Layout | None:
    # A word search first, because finding a header costs far more, and most text files come this way.
    words = _words(source.head_text[:8192])
    if not all(_any_spelling(fields[field]).search(words) for field in ("src", "dst", "start")):
        return None
    return find_layout(source, lambda cells: len(cells) > 3 and has_fields(cells, fields, telling))
