"""Zeek's conn, dns and ssl logs, as its own TSV, as JSON, or as a table that another program saved."""

import re
from collections import Counter
from collections.abc import Iterator

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading import tables
from tocsin.detectors.network.reading.spellings import ZEEK_CONN, ZEEK_DEFAULT_HEADER, ZEEK_NAMES
from tocsin.detectors.network.recognise import has_fields, table_layout
from tocsin.intake.json_lines import FieldPath, first_records, json_batches
from tocsin.intake.layout import Layout, key
from tocsin.intake.tables import parse_block
from tocsin.options import ScanOptions

_FIELDS = ZEEK_CONN | ZEEK_NAMES
_HEADER = re.compile(r"^#fields\s+(.*)\n?", re.MULTILINE | re.IGNORECASE)
_CUT_SHORT = "some rows are cut short"
_LOG_NAME = re.compile(r"^#path\s+(\w+)", re.MULTILINE)
# Logs about the sensor itself, and lists of what it saw, whose flows are in the conn log.
_NO_BEARING = {
    *("broker", "capture_loss", "cluster", "config", "loaded_scripts", "packet_filter", "reporter", "stats"),
    *("telemetry", "dhcp", "known_certs", "known_hosts", "known_services", "ntp", "ocsp", "software"),
}


def read(part: Part, options: ScanOptions) -> tables.Tables:
    other_logs, this_log = Counter[str](), _log_name(part)
    for raw in _records(part):
        # A shipper may put several logs in one file, and a conn record is the one that has an outcome or counts.
        is_conn = raw["state"].is_not_null() | raw["src_packets"].is_not_null() | raw["src_bytes"].is_not_null()
        if is_conn.any():
            yield _connections(raw.filter(is_conn).drop(set(ZEEK_NAMES) - set(ZEEK_CONN)), part, options)
        is_named = raw.select(pl.any_horizontal(pl.col("query", "server_name", "handshake").is_not_null())).to_series()
        named = raw.filter(~is_conn & is_named)
        if named.height:
            part.coverage.read += named.height
            yield from tables.names_and_lookups(named, options)
        logs = raw["log"].filter(~is_conn & ~is_named).str.strip_prefix("zeek.").fill_null(this_log)
        other_logs.update(dict(logs.value_counts().iter_rows()))
    for log in sorted(other_logs.keys() - _NO_BEARING):
        part.coverage.read += other_logs[log]
        what = "Zeek records of other logs" if log == "conn" else f"records of Zeek's {log} log"
        part.coverage.leave_unjudged(other_logs[log], what)
    if not part.coverage.read and not part.coverage.skipped:
        part.pass_over("it has no records of a conn, dns or ssl log")


def _log_name(part: Part) -> str:
    """From its header, or else from the start of its file's name."""
    named = _LOG_NAME.search(part.source.head_text[:4096])
    return named[1] if named else part.source.name.removeprefix(part.source.folder).partition(".")[0]


def _connections(raw: pl.DataFrame, part: Part, options: ScanOptions) -> tables.Flows:
    raw = raw.with_columns(
        pl.coalesce(tables.number("duration"), tables.number("nanoseconds") / 1e9),
        pl.col("src_local", "dst_local").is_in(["T", "true", "True", "TRUE", "1"]),
        pl.col("state").str.to_uppercase(),
    )
    return tables.flows(tables.typed(raw, part, options))


def _records(part: Part) -> Iterator[pl.DataFrame]:
    if records := first_records(part.source):
        yield from json_batches(
            part.source, _json_paths({path for record in records for path in record}), part.coverage
        )
    elif not _HEADER.search(part.source.head_text) and (layout := table_layout(part.source, ZEEK_CONN)):
        for batch in tables.delimited(part, _FIELDS, layout):
            yield _whole_rows(_unset(batch), layout.find(*ZEEK_CONN["state"]) and "state", part)
    else:
        yield from _tsv_records(part)


def _json_paths(seen: set[FieldPath]) -> dict[str, list[FieldPath]]:
    """JSON leaves unset fields out, so one that the first records lack is looked for under each of its spellings."""
    by_key = {key(".".join(path)): path for path in sorted(seen)}
    nested = {path[0] for path in seen if len(path) > 1}
    return {
        field: [by_key[key(name)] for name in names if key(name) in by_key][:1]
        or [tuple(name.split(".")) if name.split(".")[0] in nested else (name,) for name in names[:2]]
        for field, names in _FIELDS.items()
    }


def _tsv_records(part: Part) -> Iterator[pl.DataFrame]:
    """Joined logs repeat the header, and it may differ each time."""
    header = None
    for block in part.source.text_blocks():
        for index, piece in enumerate(_HEADER.split(block) if "#" in block else [block]):
            if index % 2:
                header = piece
            elif header:
                yield from _tsv_rows(piece, header, part)
            elif not _HEADER.search(part.source.head_text):
                part.coverage.note("it has no #fields line, so Zeek's default columns were assumed")
                yield from _tsv_rows(piece, ZEEK_DEFAULT_HEADER, part)


def _tsv_rows(rows: str, header: str, part: Part) -> Iterator[pl.DataFrame]:
    # Some data sets join their label columns to the last field with spaces.
    names = [name.split("   ")[0].strip() for name in header.split("\t")] if "\t" in header else header.split()
    if not rows.strip():
        return
    if not has_fields(names, ZEEK_CONN):
        # Another log, or a damaged header: its rows are only counted.
        count = len(re.findall(r"^[^#\n]", rows, re.MULTILINE))
        yield pl.DataFrame(schema=dict.fromkeys(_FIELDS, pl.String)).clear(count)
        return
    names = [name if name not in names[:index] else f"column_{index}" for index, name in enumerate(names)]
    layout = Layout("\t", names, has_header=True, skip_lines=0, sample=[])
    found = {field: layout.find(*spellings) for field, spellings in _FIELDS.items()}
    used = [name for name in names if name in found.values()]
    batch = parse_block(rows, "\t", names, list(dict.fromkeys([names[0], *used])), quoted=False)
    batch = batch.filter(pl.nth(0).str.contains(r"^\s*[^#\s]"))
    yield tables.renamed(_unset(_whole_rows(batch, used[-1], part)), found)


def _whole_rows(batch: pl.DataFrame, last: str | None, part: Part) -> pl.DataFrame:
    whole = batch.filter(batch[last] != "") if last else batch
    part.coverage.skip(batch.height - whole.height, _CUT_SHORT)
    return whole


def _unset(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.select(pl.when(pl.all() != "-").then(pl.all()))
