"""Zeek's conn, dns, ssl, http and x509 logs, as its own TSV, as JSON, or as a table that another program saved."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading import tables
from tocsin.detectors.network.reading.json_arrays import as_lines
from tocsin.detectors.network.reading.sightings import PROGRAM_TYPES, Seen, lookups_and_answers
from tocsin.detectors.network.reading.spellings import ZEEK_CONN, ZEEK_DEFAULT_HEADER, ZEEK_NAMES
from tocsin.detectors.network.recognise import has_fields, table_layout
from tocsin.intake.json_lines import FieldPath, first_records, json_batches
from tocsin.intake.layout import Layout, key
from tocsin.intake.tables import parse_block
from tocsin.intake.times import parse_times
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


def _has(*fields: str) -> pl.Expr:
    return pl.any_horizontal(pl.col(fields).is_not_null())


# A shipper may put several logs in one file, so each record is known by its fields.
_LOG = (
    pl.when(_has("state", "src_packets", "src_bytes"))
    .then(pl.lit("conn"))
    .when(_has("query", "transaction"))
    .then(pl.lit("dns"))
    .when(_has("server_name", "established"))
    .then(pl.lit("ssl"))
    .when(_has("uri", "body") & ~_has("call"))
    .then(pl.lit("http"))
    .when(_has("certified"))
    .then(pl.lit("x509"))
    .otherwise(pl.lit("other"))
)


def read(part: Part, options: ScanOptions) -> tables.Tables:
    other_logs, this_log = Counter[str](), _log_name(part)
    for raw in _records(part):
        logs = {("conn",): raw}
        if raw["state"].has_nulls():
            logs = raw.with_columns(known=_LOG).partition_by("known", as_dict=True)
        for (log,), records in logs.items():
            if log == "conn":
                yield _connections(records.drop(*ZEEK_NAMES), part, options)
            elif log == "x509":
                part.coverage.read += records.height
                yield Seen("certificates", records.with_columns(subject="certified", issuer="certifier"))
            elif log == "other":
                names = records["log"].str.strip_prefix("zeek.").fill_null(this_log)
                other_logs.update(dict(names.value_counts().iter_rows()))
                yield _files(records.filter(_has("md5", "sha1", "sha256")), options)
            else:
                yield from _sightings(log, tables.timed(records, part, options))
    for log in sorted(other_logs.keys() - _NO_BEARING):
        part.coverage.read += other_logs[log]
        what = "Zeek records of other logs" if log == "conn" else f"records of Zeek's {log} log"
        part.coverage.leave_unjudged(other_logs[log], what)
    if not part.coverage.read and not part.coverage.skipped:
        part.pass_over("it has no records of a conn, dns, ssl, http or x509 log")


def _sightings(log: str, records: pl.DataFrame) -> tables.Tables:
    if log == "dns":
        yield from lookups_and_answers(
            records.with_columns(name="query", failed=pl.col("outcome").eq_missing("NXDOMAIN"))
        )
    elif log == "ssl":
        first_of_chain = pl.col("chain").str.extract(r"(\w{8,})")
        yield Seen("sessions", records.drop("method").with_columns(name="server_name", certificate=first_of_chain))
    else:
        is_program = pl.col("content").str.contains(PROGRAM_TYPES)
        requests = records.with_columns(pl.col("method").fill_null(""), name="web_host", is_program=is_program)
        yield Seen("sessions", requests.drop("certificate"))


def _files(records: pl.DataFrame, options: ScanOptions) -> Seen:
    """Only `--block` looks at them. Older files logs have sets of hosts in place of a connection's ends."""
    if records.is_empty():
        return Seen("files", records)
    records = records.with_columns(
        parse_times(records["start"], options.timezone, options.dates),
        pl.coalesce("src", pl.col("receivers").str.extract(r"([\w.:]+)")),
        pl.coalesce("dst", pl.col("senders").str.extract(r"([\w.:]+)")),
    )
    return tables.files(records.drop_nulls(["start", "src", "dst"]))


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
    if records := first_records(source := as_lines(part.source)):
        yield from json_batches(source, _json_paths({path for record in records for path in record}), part.coverage)
    elif not _HEADER.search(part.source.head_text) and (layout := table_layout(part.source, ZEEK_CONN)):
        for batch in tables.delimited(part, _FIELDS, layout):
            yield _whole_rows(_unset(batch), layout.find(*ZEEK_CONN["state"]) and "state", part)
    else:
        yield from _tsv_records(part)


def _json_paths(seen: set[FieldPath]) -> dict[str, list[FieldPath]]:
    """JSON leaves unset fields out, so one that the first records lack is looked for under each of its spellings."""
    by_key = {key(".".join(path)): path for path in sorted(seen)}
    nested = {path[0] for path in seen if len(path) > 1}

    def guessed(names: tuple[str, ...]) -> list[FieldPath]:
        paths = [tuple(name.split(".")) if name.split(".")[0] in nested else (name,) for name in names[:2]]
        # Where `host` or `id` is an object, it is a shipper's and not Zeek's.
        return [path for path in paths if len(path) > 1 or path[0] not in nested] or [(f"no {names[0]}",)]

    return {
        field: [by_key[key(name)] for name in names if key(name) in by_key][:1] or guessed(names)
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
    if not has_fields(names, ZEEK_CONN) and not {"certificate.subject", "rx_hosts"} & set(names):
        # Another log, or a damaged header: its rows are only counted.
        count = len(re.findall(r"^[^#\n]", rows, re.MULTILINE))
        yield pl.DataFrame(schema=dict.fromkeys(_FIELDS, pl.String)).clear(count)
        return
    names = [name if name not in names[:index] else f"column_{index}" for index, name in enumerate(names)]
    found = _columns(tuple(names))
    used = [name for name in names if name in found.values()]
    batch = parse_block(rows, "\t", names, list(dict.fromkeys([names[0], *used])), quoted=False)
    if batch.to_series().cast(pl.Float64, strict=False).has_nulls():
        batch = batch.filter(pl.nth(0).str.contains(r"^\s*[^#\s]"))
    yield tables.renamed(_unset(_whole_rows(batch, used[-1], part)), found)


@lru_cache(maxsize=64)
def _columns(names: tuple[str, ...]) -> dict[str, str | None]:
    layout = Layout("\t", list(names), has_header=True, skip_lines=0, sample=[])
    return {field: layout.find(*spellings) for field, spellings in _FIELDS.items()}


def _whole_rows(batch: pl.DataFrame, last: str | None, part: Part) -> pl.DataFrame:
    whole = batch.filter(batch[last] != "") if last else batch
    part.coverage.skip(batch.height - whole.height, _CUT_SHORT)
    return whole


def _unset(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.select(pl.when(pl.all() != "-").then(pl.all()))
