"""Suricata's EVE log: flow records, with names from its dns and tls records. The rest is counted as not judged."""

from collections import Counter

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading import tables
from tocsin.intake.json_lines import json_batches
from tocsin.intake.times import parse_times
from tocsin.options import ScanOptions

_ETHERNET_HEADER = 14
_RDATA = r'"?rdata"?: ?"?'
# Those that give names, and those that only tell of the sensor or of handing out addresses.
_ACCOUNTED_FOR = ["flow", "dns", "mdns", "tls", "quic", "http", "stats", "engine", "dhcp"]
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
    "answers": "dns.grouped.A dns.grouped.AAAA dns.rdata",
    "detailed_answers": "dns.answers",
    "server_name": "tls.sni http.hostname",
}


def read(part: Part, options: ScanOptions) -> tables.Tables:
    paths = {field: [tuple(name.split(".")) for name in names.split()] for field, names in _FIELDS.items()}
    events = Counter[str]()
    for raw in json_batches(part.source, paths, part.coverage):
        events.update(dict(raw["event"].fill_null("untyped").value_counts().iter_rows()))
        is_flow = raw["event"].eq_missing("flow")
        if is_flow.any():
            yield _flows(raw.filter(is_flow), part, options)
        part.coverage.read += (~is_flow).sum()  # type: ignore[assignment]
        yield from _names(raw.filter(~is_flow), options)
    if events["flow"]:
        del events["netflow"]  # The same flows again, each direction apart.
    for event in sorted(events.keys() - _ACCOUNTED_FOR):
        part.coverage.leave_unjudged(events[event], "Suricata alerts" if event == "alert" else f"{event} records")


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


def _names(raw: pl.DataFrame, options: ScanOptions) -> tables.Tables:
    # From Suricata 8 on, the name is in a list of queries, and an answer runs from the server to the client.
    answered_back = pl.col("src_port").eq_missing("53")
    detailed = pl.col("detailed_answers").str.extract_all(rf"{_RDATA}[\w.:-]+")
    raw = raw.with_columns(
        query=pl.coalesce("query", pl.col("queries").str.extract(r'"?rrname"?: ?"?([^",}]+)')),
        answers=pl.coalesce("answers", detailed.list.join(" ").str.replace_all(_RDATA, "")),
        start="time",
        src=pl.when(answered_back).then("dst").otherwise("src"),
        dst=pl.when(answered_back).then("src").otherwise("dst"),
    )
    yield from tables.names_and_lookups(raw, options)
