"""Every format of traffic gives the same flow table, and agrees with other tools."""

import csv
import gzip
import json
import struct
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tocsin
from benchmarks.synthetic_traffic import PACKETS_PER_FLOW, write_pcap
from tocsin.detectors import KINDS
from tocsin.detectors.network.reading.capture import decoding, framing
from tocsin.detectors.network.reading.spellings import ZEEK_DEFAULT_HEADER
from tocsin.detectors.routing import route
from tocsin.options import ScanOptions

ENDS = ["src", "src_port", "dst", "dst_port"]
COUNTS = ["src_packets", "src_bytes", "dst_packets", "dst_bytes"]
TUNNEL_PORTS = (2152, 4789, 6081)


def flow_table(content):
    (recording,), _ = route([tocsin.Source("traffic", content)])
    detector = KINDS["network"].detector(ScanOptions())
    return pl.concat(map(detector.features, detector.read(recording))), recording.parts[0].coverage


@pytest.fixture(scope="module")
def rows(examples):
    lines = (examples / "conn.log").read_text().splitlines()[3:]
    return [dict(zip(ZEEK_DEFAULT_HEADER.split(), line.split("\t"), strict=True)) for line in lines]


def clock(row, pattern="%Y-%m-%d %H:%M:%S.%f", later=0):
    return datetime.fromtimestamp(float(row["ts"]) + later, UTC).strftime(pattern)


def ends(row):
    return [row[f"id.{name}"] for name in ("orig_h", "orig_p", "resp_h", "resp_p")]


def counts(row, header=0):
    sent, received = int(row["orig_pkts"]), int(row["resp_pkts"])
    return sent, int(row["orig_ip_bytes"]) + header * sent, received, int(row["resp_ip_bytes"]) + header * received


def json_lines(records):
    return "\n".join(map(json.dumps, records))


def delimited(header, lines, separator=","):
    return "\n".join(separator.join(map(str, cells)) for cells in [header.split(","), *lines])


def as_ecs(row):
    (src, src_port, dst, dst_port), (sent, sent_bytes, received, received_bytes) = ends(row), counts(row)
    return {
        "@timestamp": clock(row, "%Y-%m-%dT%H:%M:%S.%fZ"),
        "source": {"ip": src, "port": int(src_port), "packets": sent, "bytes": sent_bytes},
        "destination": {"ip": dst, "port": int(dst_port), "packets": received, "bytes": received_bytes},
        "network": {"transport": "tcp"},
        "event": {"duration": float(row["duration"]) * 1e9},
        "zeek": {"session_id": row["uid"], "connection": {"state": row["conn_state"]}},
    }


def as_eve(row):
    flow = dict(
        zip(("pkts_toserver", "bytes_toserver", "pkts_toclient", "bytes_toclient"), counts(row, 14), strict=True)
    )
    times = {"start": clock(row, "%Y-%m-%dT%H:%M:%S.%f+0000"), "end": clock(row, "%Y-%m-%dT%H:%M:%S.%f+0000", 1)}
    named = dict(zip(("src_ip", "src_port", "dest_ip", "dest_port"), ends(row), strict=True))
    return {
        "timestamp": times["end"],
        "flow_id": 1,
        "event_type": "flow",
        "proto": "TCP",
        **named,
        "flow": flow | times,
    }


def as_argus(row):
    sent, sent_bytes, received, received_bytes = counts(row, 14)
    state = "FSPA_FSPA" if received else "S_"
    return (
        clock(row, "%Y/%m/%d %H:%M:%S.%f"),
        row["duration"],
        "tcp",
        *ends(row),
        state,
        sent + received,
        sent_bytes + received_bytes,
        sent_bytes,
        sent,
    )


def as_cic(row):
    sent, sent_bytes, received, received_bytes = counts(row, -40)
    return (
        *ends(row),
        6,
        clock(row),
        float(row["duration"]) * 1e6,
        sent,
        received,
        sent_bytes,
        received_bytes,
        20 * sent,
        20 * received,
    )


def one_way(rows):
    for row in rows:
        (src, src_port, dst, dst_port), (sent, sent_bytes, received, received_bytes) = ends(row), counts(row)
        if received:
            yield row, dst, src, dst_port, src_port, received, received_bytes
        yield row, src, dst, src_port, dst_port, sent, sent_bytes


WRITERS = {
    "json": json_lines,
    "underscores": lambda rows: json_lines(
        {name.replace(".", "_"): value for name, value in row.items()} for row in rows
    ),
    "filebeat": lambda rows: json_lines(map(as_ecs, rows)),
    "spreadsheet": lambda rows: (
        "Export\n\n" + delimited(",".join(rows[0]).upper(), [row.values() for row in rows * 2][::-1], ";")
    ),
    "suricata": lambda rows: json_lines(map(as_eve, rows)),
    "argus": lambda rows: delimited(
        "StartTime,Dur,Proto,SrcAddr,Sport,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes,SrcPkts", map(as_argus, rows)
    ),
    "cic": lambda rows: delimited(
        "Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow Duration,Tot Fwd Pkts,Tot Bwd Pkts,TotLen Fwd Pkts,"
        "TotLen Bwd Pkts,Fwd Header Len,Bwd Header Len",
        map(as_cic, rows),
    ),
    "nfdump": lambda rows: delimited(
        "ts,td,pr,sa,da,sp,dp,ipkt,ibyt", ((clock(row), 1, "TCP", *rest) for row, *rest in one_way(rows))
    ),
    "nfdump csv-fast": lambda rows: delimited(
        "firstSeen,lastSeen,proto,srcAddr,dstAddr,srcPort,dstPort,packets,bytes",
        ((ms := int(float(row["ts"]) * 1000), ms + 1000, 6, *rest) for row, *rest in one_way(rows)),
    ),
    "nfdump 1.7.5 with both directions": lambda rows: delimited(
        "firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,inPackets,inBytes,outPackets,outBytes",
        ((clock(row), 1, 6, *ends(row), *counts(row)) for row in rows),
    ),
    "vpc": lambda rows: "\n".join(
        "2 123456789010 eni-1 {} {} {} {} 6 {} {} {ts} {ts} ACCEPT OK".format(*rest, ts=row["ts"][:10])
        for row, *rest in one_way(rows)
    ),
}


@pytest.mark.parametrize("format", WRITERS)
def test_each_format_gives_the_same_flows_and_findings(examples, rows, format):
    content = WRITERS[format](rows).encode("utf-16" if format == "spreadsheet" else "utf-8")
    table, coverage = flow_table(content)
    expected, _ = flow_table((examples / "conn.log").read_bytes())
    assert coverage.status == "assessed"
    assert sorted(table[ENDS + COUNTS].rows()) == sorted(expected[ENDS + COUNTS].rows())
    titles = [
        {finding.title for finding in tocsin.scan(one).findings}
        for one in (tocsin.Source("x", content), examples / "conn.log")
    ]
    assert titles[0] == titles[1]


@pytest.mark.parametrize(("echo", "reply", "unreachable"), [("2048", "0", "778"), ("8.0", "0.0", "3.10")])
def test_nfdump_pings_have_their_types_and_replies(echo, reply, unreachable):
    records = [("10.0.0.9", "10.0.0.2", echo), ("10.0.0.2", "10.0.0.9", reply), ("10.0.0.3", "10.0.0.9", unreachable)]
    lines = [(1772000000000, 1772000002000, 1, src, dst, 0, port, 1, 60) for src, dst, port in records]
    table, _ = flow_table(
        delimited("firstSeen,lastSeen,proto,srcAddr,dstAddr,srcPort,dstPort,packets,bytes", lines).encode()
    )
    assert sorted(table[[*ENDS, "dst_packets", "duration"]].rows()) == [
        ("10.0.0.3", 3, "10.0.0.9", 10, 0, 2),
        ("10.0.0.9", 8, "10.0.0.2", 0, 1, 2),
    ]


def test_nfdump_durations_come_from_end_times_without_a_zone():
    line = ("2026-03-01 10:00:00.000", "2026-03-01 10:00:02.500", 6, "10.0.0.9", "10.0.0.2", 50000, 443, 3, 180)
    header = "firstSeen,lastSeen,proto,srcAddr,dstAddr,srcPort,dstPort,packets,bytes"
    assert flow_table(delimited(header, [line]).encode())[0]["duration"].to_list() == [2.5]


@pytest.mark.parametrize("form", ["grouped", "answers"])
def test_suricata_8_names_a_peer_by_its_dns_answer(rows, form):
    answers = {"grouped": {"A": ["203.0.113.9"]}, "answers": [{"rrname": "cdn.example", "rdata": "203.0.113.9"}]}
    dns = {"version": 3, "queries": [{"rrname": "sync.example", "rrtype": "A"}], form: answers[form]}
    ends = {"src_ip": "10.0.0.1", "src_port": 53, "dest_ip": "10.0.0.7", "dest_port": 50000}
    response = {"timestamp": clock(rows[0], "%Y-%m-%dT%H:%M:%S.%f+0000"), "event_type": "dns", "dns": dns, **ends}
    report = tocsin.scan(tocsin.Source("eve.json", json_lines([response, *map(as_eve, rows)]).encode()))
    assert ["sync.example"] in [finding.entities.domains for finding in report.findings]


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return write_pcap(tmp_path_factory.mktemp("capture") / "office.pcap", 200).read_bytes()


def as_pcapng(capture, order):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack(f"{order}II", kind, len(body) + 12) + body + struct.pack(f"{order}I", len(body) + 12)

    nanoseconds = struct.pack(f"{order}HHB3x", 9, 1, 9)
    blocks = [
        block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1)),
        block(1, struct.pack(f"{order}HHI", 1, 0, 0) + nanoseconds),
    ]
    at = 24
    while at < len(capture):
        seconds, micros, size, _ = struct.unpack_from("<4I", capture, at)
        ticks = divmod((seconds * 10**6 + micros) * 1000, 1 << 32)
        blocks.append(block(6, struct.pack(f"{order}5I", 0, *ticks, size, size) + capture[at + 16 : at + 16 + size]))
        at += 16 + size
    return b"".join(blocks)


@pytest.mark.parametrize("order", "<>")
def test_pcapng_gives_what_pcap_gives(capture, order):
    assert flow_table(as_pcapng(capture, order))[0].equals(flow_table(capture)[0])


def test_flows_survive_buffer_ends_and_a_growing_table(tmp_path):
    table, coverage = flow_table(write_pcap(tmp_path / "large.pcap", 120_000).read_bytes())
    assert coverage.read == table["src_packets"].sum() + table["dst_packets"].sum() == 120_000
    assert table.height == 120_000 // PACKETS_PER_FLOW
    assert set(table["state"]) == {"SF"}


def test_a_cut_off_capture_and_an_unknown_link_type_are_not_clean(capture):
    cut = tocsin.scan(tocsin.Source("cut", capture[:-7]))
    assert (cut.exit_status, cut.coverage[0].status, cut.coverage[0].read) == (2, "partial", 199)
    (record,) = tocsin.scan(tocsin.Source("usb", capture[:20] + struct.pack("<I", 249) + capture[24:])).coverage
    assert record.status == "unassessed"
    assert "link type 249 is not supported" in record.notes


@pytest.mark.slow
@given(data=st.data(), next_generation=st.booleans())
def test_a_damaged_capture_ends_in_a_named_cause(capture, data, next_generation):
    damaged = bytearray(as_pcapng(capture, "<") if next_generation else capture)[:2000]
    for _ in range(8):
        damaged[data.draw(st.integers(12, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    (record,) = tocsin.scan(tocsin.Source("damaged", bytes(damaged))).coverage
    assert record.status != "assessed"
    assert "unexpected" not in " ".join(record.notes)


@given(
    st.binary(max_size=80),
    st.sampled_from([0, 1, 9, 101, 105, 113, 127, 239, 276]),
    st.sampled_from([b"", b"\x45", b"\x60"]),
)
def test_the_decoder_reads_nothing_beyond_a_packet(packet, link, start):
    def decoded(beyond):
        row = np.zeros((1, decoding.COLUMNS), np.int64)
        frames = np.zeros((1, 4), np.int64)
        frames[0, [framing.LENGTH, framing.LINK]] = len(start + packet), link
        decoding.decode(np.frombuffer(bytearray(start + packet + beyond * 4096), np.uint8), frames, row)
        return row.tolist()

    assert decoded(b"\x00") == decoded(b"\xff")


def test_every_public_capture_decodes(shared):
    coverage = tocsin.scan(*(shared / "network/pcaps").glob("*.pcap*")).coverage
    assert [record.status for record in coverage] == ["assessed"] * 28


def test_flows_agree_with_zeek(shared):
    logs = sorted((shared / "network/pcaps/expected").glob("*.zeek-conn.log.gz"))
    assert len(logs) == 13
    for log in logs:
        lines = gzip.decompress(log.read_bytes()).decode().splitlines()
        names = next(line for line in lines if line.startswith("#fields")).split("\t")[1:]
        theirs = [dict(zip(names, line.split("\t"), strict=True)) for line in lines if not line.startswith("#")]
        ours = flow_table((shared / "network/pcaps" / log.name.partition(".zeek")[0]).read_bytes())[0]
        ours = {tuple(map(str, row[:4])): row[4:] for row in ours[[*ENDS, *COUNTS, "state"]].rows()}
        for row in theirs:
            if int(row["id.resp_p"]) in TUNNEL_PORTS:
                continue
            found = ours.pop(tuple(ends(row)))
            # Four datagrams of that capture lack their last fragment. Zeek drops them; we count them.
            kept = 2 if "fragmentation" in log.name else 4
            assert found[:kept] == counts(row)[:kept], log.name
            assert found[4] == row["conn_state"], log.name
        assert all(int(port) in TUNNEL_PORTS for *_, port in ours)


@pytest.mark.parametrize(
    ("name", "link_header"), [("443-curl.pcap", 14), ("dhcp_big_endian.pcapng", 14), ("nats.pcap", 4)]
)
def test_flows_agree_with_nfstream(shared, name, link_header):
    expected = gzip.decompress((shared / f"network/pcaps/expected/{name}.nfstream.csv.gz").read_bytes()).decode()
    theirs = [
        (int(row["bidirectional_packets"]), int(row["bidirectional_bytes"]))
        for row in csv.DictReader(expected.splitlines())
    ]
    ours = flow_table((shared / "network/pcaps" / name).read_bytes())[0][COUNTS].rows()
    assert [(a + c, b + d + link_header * (a + c)) for a, b, c, d in ours] == theirs


def test_community_ids_match_the_specification(shared):
    vectors = json.loads(gzip.decompress((shared / "network/community-id/baseline_deflt.json.gz").read_bytes()))
    names = ("saddr", "sport", "daddr", "dport", "proto")
    lines = [(number, *(vector[name] or 0 for name in names), "SF") for number, vector in enumerate(vectors)]
    table, _ = flow_table(delimited("ts,src,src_port,dst,dst_port,proto,state", lines).encode())
    assert table["community_id"].to_list() == [vector["communityid"] for vector in vectors]


def test_real_exports_are_read_whole_and_cut_ones_are_not(shared):
    for record in tocsin.scan(shared / "network/formats").coverage:
        has_gaps = "truncated" in record.source or "aws" in record.source or "suricata" in record.source
        assert (record.kind, record.status) == ("network", "partial" if has_gaps else "assessed"), record


@pytest.mark.parametrize("number", ["0e99999999999", "9" * 400])
def test_an_absurd_number_in_json_costs_only_its_line(rows, number):
    lines = json_lines(rows).split("\n")
    lines[300] = f'{{"extra": {number}, {lines[300][1:]}'
    (coverage,) = tocsin.scan(tocsin.Source("conn.json", "\n".join(lines).encode())).coverage
    assert (coverage.status, coverage.read, coverage.skipped) == ("partial", len(rows) - 1, 1)


@pytest.mark.slow
@given(data=st.data(), next_generation=st.booleans(), overwrite=st.booleans(), zeros=st.booleans())
def test_a_run_of_zeros_or_junk_in_a_capture_loses_only_itself(capture, data, next_generation, overwrite, zeros):
    whole = as_pcapng(capture, "<") if next_generation else capture
    at, size = data.draw(st.integers(200, len(whole) - 4000)), data.draw(st.integers(2000, 3000))
    run = bytes(size) if zeros else np.random.default_rng(at).bytes(size)
    (record,) = tocsin.scan(tocsin.Source("damaged", whole[:at] + run + whole[at + size * overwrite :])).coverage
    assert record.status == "partial"
    assert 200 - 2 - overwrite * size // 70 <= record.read + record.skipped <= 201


@pytest.mark.parametrize("format", [name for name in WRITERS if name != "spreadsheet"])
def test_a_run_of_junk_in_a_log_loses_only_itself(rows, format):
    text = WRITERS[format](rows)
    junk = "".join(map(chr, np.random.default_rng(0).integers(32, 127, 600)))
    report = tocsin.scan(tocsin.Source("log", (text[:3000] + junk + text[3600:]).encode()))
    assert (len(report.findings), report.coverage[0].status) == (2, "partial")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("offset", [-7200, 7200])
def test_a_pcapng_time_offset_has_a_sign(capture, order, offset):
    plain = as_pcapng(capture, order)
    options = struct.pack(f"{order}HHB3xHHq", 9, 1, 9, 14, 8, offset)
    interface = struct.pack(f"{order}IIHHI", 1, 40, 1, 0, 0) + options + struct.pack(f"{order}I", 40)
    moved = flow_table(plain[:28] + interface + plain[56:])[0]["start"] - flow_table(plain)[0]["start"]
    assert set(moved.dt.total_seconds()) == {offset}


@pytest.mark.parametrize(
    ("ether_type", "count", "beside_ip", "status"),
    [
        (0, 3, False, "unassessed"),
        (0, 80, True, "partial"),
        (0x1234, 3, True, "assessed"),
        (0x806, 80, True, "assessed"),
    ],
)
def test_packets_that_are_not_ip_are_counted(capture, ether_type, count, beside_ip, status):
    frame = capture[24:32] + struct.pack("<II", 60, 60) + struct.pack(">12xH46x", ether_type)
    (record,) = tocsin.scan(tocsin.Source("x", (capture if beside_ip else capture[:24]) + frame * count)).coverage
    assert (record.status, sum(one.count for one in record.unjudged)) == (status, count * (status != "assessed"))


@pytest.mark.parametrize(("event", "what"), [("fileinfo", "fileinfo records"), ("smb", "smb records")])
@pytest.mark.parametrize(("flows", "status"), [(0, "unassessed"), (20, "partial")])
def test_suricata_records_that_nothing_judges_are_counted(rows, event, what, flows, status):
    records = [as_eve(rows[0]) | {"event_type": event}] * 3 + list(map(as_eve, rows[:flows]))
    report = tocsin.scan(tocsin.Source("eve.json", json_lines(records).encode()))
    assert (report.exit_status, report.coverage[0].status) == (2, status)
    assert [(one.what, one.count) for one in report.coverage[0].unjudged] == [(what, 3)]


@pytest.mark.parametrize(
    ("log", "fields", "status"),
    [
        ("notice", "id.orig_h\tid.resp_h", "unassessed"),
        ("files", "fuid\tmd5", "unassessed"),
        ("stats", "a\tb", "ignored"),
    ],
)
def test_zeeks_other_logs_are_ignored_only_if_they_have_no_bearing(rows, tmp_path, log, fields, status):
    (tmp_path / "conn.log").write_text(json_lines(rows[:20]))
    (tmp_path / "other").write_text(f"#path\t{log}\n#fields\tts\t{fields}\n{rows[0]['ts']}\t10.0.0.7\t10.0.0.8\n")
    assert {record.status for record in tocsin.scan(tmp_path).coverage} == {"assessed", status}


def test_argus_without_bytes_by_direction_takes_no_download_for_an_upload():
    lines = [(1772442000 + n**2, "tcp", "10.0.0.5", 40000 + n, "192.0.2.1", 443, 10**6, 10**9, "FIN") for n in range(5)]
    text = delimited("StartTime,Proto,SrcAddr,Sport,DstAddr,Dport,TotPkts,TotBytes,State", lines)
    report = tocsin.scan(tocsin.Source("ra.csv", text.encode()))
    assert (report.findings, report.exit_status, report.coverage[0].unjudged[0].count) == ([], 2, 5)


def test_interim_reports_of_a_connection_count_once(rows):
    reports = [rows[0] | {"duration": str(600 * n), "orig_ip_bytes": str(10**6 * n)} for n in (3, 12, 1, 7)]
    table, _ = flow_table(json_lines([*reports, rows[0] | {"uid": "Cother", "duration": "1"}]).encode())
    assert sorted(table["duration"]) == [1, 7200]


@pytest.mark.parametrize(
    ("flags", "sent", "received", "state"),
    [("...AP.SF", 5, 3, "SF"), ("...A.RS.", 1, 1, "REJ"), ("...A.RS.", 2, 1, "RSTO"), ("......S.", 1, 0, "S0")],
)
def test_nfdumps_two_way_records_share_their_flags(flags, sent, received, state):
    line = (1772442000, 1, "TCP", "10.0.0.5", "10.0.0.6", 40000, 445, flags, sent, 60 * sent, received, 60 * received)
    table, _ = flow_table(delimited("ts,td,pr,sa,da,sp,dp,flg,ipkt,ibyt,opkt,obyt", [line]).encode())
    assert table[["src", "state"]].rows() == [("10.0.0.5", state)]
