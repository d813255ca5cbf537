"""Suricata's EVE log: its flow, dns, tls, quic, http and alert records. The rest is counted as not judged."""

from collections import Counter

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading import tables
from tocsin.detectors.network.reading.json_arrays import as_lines
from tocsin.detectors.network.reading.sightings import PROGRAM_TYPES, Seen, lookups_and_answers
from tocsin.intake.json_lines import json_batches
from tocsin.intake.times import parse_times
from tocsin.options import ScanOptions

_ETHERNET_HEADER = 14
_RDATA = r'"?rdata"?: ?"?'
_SIGHTINGS = ["dns", "tls", "quic", "http", "alert", "fileinfo"]
# Those that are judged, and those that only tell of the sensor, of neighbours or of handing out addresses.
_ACCOUNTED_FOR = ["flow", "dns", "tls", "quic", "http", "alert", "mdns", "stats", "engine", "dhcp"]
_FIELDS = {
    "event": "event_type",
    "time": "timestamp",
    "uid": "flow_id",
    "src": "src_ip",
    "dst": "dest_ip",
    "src_port": "src_port icmp_type",
    "dst_port": "dest_port icmp_code",
    "proto": "proto",
    "service": "app_proto",
    "start": "flow.start",
    "end": "flow.end",
    "src_packets": "flow.pkts_toserver",
    "dst_packets": "flow.pkts_toclient",
    "src_bytes": "flow.bytes_toserver",
    "dst_bytes": "flow.bytes_toclient",
    "src_flags": "tcp.tcp_flags_ts",
    "dst_flags": "tcp.tcp_flags_tc",
    "query": "dns.rrname",
    "queries": "dns.queries",
    "outcome": "dns.rcode",
    "answers": "dns.grouped.A dns.rdata",
    "more_answers": "dns.grouped.AAAA",
    "detailed_answers": "dns.answers",
    "name": "tls.sni quic.sni http.hostname",
    "subject": "tls.subject",
    "issuer": "tls.issuerdn",
    "method": "http.http_method",
    "uri": "http.url",
    "agent": "http.http_user_agent",
    "content": "http.http_content_type",
    "certificate": "tls.fingerprint",
    "md5": "fileinfo.md5",
    "sha1": "fileinfo.sha1",
    "sha256": "fileinfo.sha256",
    "rule": "alert.signature_id",
    "title": "alert.signature",
    "category": "alert.category",
    "severity": "alert.severity",
}


def read(part: Part, options: ScanOptions) -> tables.Tables:
    paths = {field: [tuple(name.split(".")) for name in names.split()] for field, names in _FIELDS.items()}
    events = Counter[str]()
    for raw in json_batches(as_lines(part.source), paths, part.coverage):
        events.update(dict(raw["event"].fill_null("untyped").value_counts().iter_rows()))
        is_flow, is_sighting = raw["event"].eq_missing("flow"), raw["event"].is_in(_SIGHTINGS).fill_null(False)
        if is_flow.any():
            yield _flows(raw.filter(is_flow), part, options)
        if is_sighting.any():
            yield from _sightings(tables.timed(raw.filter(is_sighting).with_columns(start="time"), part, options))
        part.coverage.read += int((~is_flow & ~is_sighting).sum())
    if events["flow"]:
        del events["netflow"]  # The same flows again, each direction apart.
    for event in sorted(events.keys() - _ACCOUNTED_FOR):
        part.coverage.leave_unjudged(events[event], f"{event} records")


def _flows(raw: pl.DataFrame, part: Part, options: ScanOptions) -> tables.Flows:
    frame = tables.typed(raw, part, options)
    ends = parse_times(frame["end"], options.timezone, options.dates).dt.epoch("us")
    src_flags, dst_flags = (pl.col(f"{side}_flags").str.to_integer(base=16, strict=False) for side in ("src", "dst"))
    return tables.flows(
        frame.with_columns(
            *(pl.col(f"{side}_bytes") - _ETHERNET_HEADER * pl.col(f"{side}_packets") for side in ("src", "dst")),
            duration=(ends - frame["start"].dt.epoch("us")) / 1e6,
            # Suricata leaves the flags at zero for a stream that it did not follow.
            state=pl.when(src_flags > 0).then(tables.tcp_state(src_flags, dst_flags)),
            service=pl.col("service").replace("failed", None),
        )
    )


def _sightings(records: pl.DataFrame) -> tables.Tables:
    event = pl.col("event")
    yield from _lookups(records.filter(event == "dns"))
    # Only the first of a QUIC connection's records has the name.
    sessions = records.filter(event.is_in(["tls", "http"]) | (event == "quic") & pl.col("name").is_not_null())
    yield Seen(
        "sessions",
        sessions.with_columns(
            pl.col("certificate").str.replace_all(":", ""),
            method=pl.when(event == "http").then(pl.col("method").fill_null("")),
            is_program=pl.col("content").str.contains(PROGRAM_TYPES),
        ),
    )
    yield tables.files(records.filter(event == "fileinfo"))
    yield Seen("alerts", records.filter(event == "alert"))


def _lookups(records: pl.DataFrame) -> tables.Tables:
    # From Suricata 8 on, the name is in a list of queries, and an answer runs from the server to the client.
    answered_back = pl.col("src_port").eq_missing("53") & pl.col("dst_port").ne_missing("53")
    detailed = (
        pl.col("detailed_answers").str.extract_all(rf"{_RDATA}[\w.:-]+").list.join(" ").str.replace_all(_RDATA, "")
    )
    yield from lookups_and_answers(
        records.with_columns(
            name=pl.coalesce("query", pl.col("queries").str.extract(r'"?rrname"?: ?"?([^",}]+)')),
            answers=pl.concat_str("answers", "more_answers", detailed, separator=" ", ignore_nulls=True),
            failed=pl.col("outcome").eq_missing("NXDOMAIN"),
            src=pl.when(answered_back).then("dst").otherwise("src"),
            dst=pl.when(answered_back).then("src").otherwise("dst"),
        )
    )
