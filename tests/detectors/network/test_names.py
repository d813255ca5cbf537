"""Names, certificates, requests and alerts: read alike from each format, and what they add to a verdict."""

import base64
import json
import random
import socket
import ssl
import struct
from datetime import UTC, datetime

import pytest
from asn1crypto import x509

import tocsin
from tocsin.render.wording import error_rate
from tools.calibrate_network import scene_of
from tools.examples.network import START, browsing, calls, flow, log

DESK, RESOLVER, OUTSIDER = "10.0.0.7", "10.0.0.1", "203.0.113.9"
OFFICE = browsing([f"10.0.0.{host}" for host in range(5, 9)], 200, hours=8)
SAMPLE_OWNER = "O=Internet Widgits Pty Ltd,ST=Some-State,C=AU"


def zeek(fields, rows):
    lines = [["#fields", "ts", "uid", "id.orig_h", "id.resp_h", "id.resp_p", *fields.split()]]
    lines += [[time, "C1", *rest] for time, *rest in rows]
    return "".join("\t".join(map(str, line)) + "\n" for line in lines)


def dns(names, src=DESK, dst=RESOLVER, outcome="NOERROR", answer="-", every=1):
    rows = [(START + every * n, src, dst, 53, name, outcome, answer) for n, name in enumerate(names)]
    return zeek("query rcode_name answers", rows)


OFFICE_NAMES = zeek(
    "query rcode_name answers",
    [
        (time, DESK, RESOLVER, 53, "www.wikipedia.org", "NOERROR", f"198.51.100.{n}")
        for n in range(251)
        for time in (START, START + 28_000)
    ],
)


@pytest.fixture
def scan(tmp_path):
    def run(rows=None, options=None, **logs):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        for name, text in (logs | ({} if rows is None else {"conn": log([*OFFICE, *rows])})).items():
            (folder / f"{name}.log").write_text(text)
        return tocsin.scan(folder, **options or {})

    return run


def reasons(report):
    (finding,) = report.findings
    return " | ".join(reason.text for reason in finding.reasons)


def packet(time, src, dst, ports, payload, sequence=None):
    head = (
        struct.pack(">HHHH", *ports, 8 + len(payload), 0)
        if sequence is None
        else struct.pack(">HHIIBBHHH", *ports, sequence, 0, 0x50, 0x18, 0, 0, 0)
    )
    ip = struct.pack(">BBHIBBH", 0x45, 0, 20 + len(head + payload), 0, 64, 17 if sequence is None else 6, 0)
    whole = ip + socket.inet_aton(src) + socket.inet_aton(dst) + head + payload
    return struct.pack("<IIII", int(time), 0, len(whole), len(whole)) + whole


def segments(src, dst, ports, data, size):
    return [packet(START, src, dst, ports, data[at : at + size], 7 + at) for at in range(0, len(data), size)]


def seen_in(packets):
    capture = struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101) + b"".join(packets)
    traffic = scene_of(tocsin.Source("x.pcap", capture)).traffic
    return traffic.seen, traffic.addresses.text


def client_hello(name):
    """From OpenSSL, which is given no socket."""
    context, out = ssl.create_default_context(), ssl.MemoryBIO()
    context.check_hostname = False
    with pytest.raises(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), out, server_hostname=name).do_handshake()
    return out.read()


def server_flight():
    name = x509.Name.build(
        {"country_name": "AU", "state_or_province_name": "Some-State", "organization_name": "Internet Widgits Pty Ltd"}
    )
    then = x509.Time(name="utc_time", value=datetime(2026, 1, 1, tzinfo=UTC))
    key = {"algorithm": {"algorithm": "rsa"}, "public_key": {"modulus": 2**2047 + 1, "public_exponent": 3}}
    signed = {"algorithm": "sha256_rsa"}
    body = {"version": "v3", "serial_number": 1, "signature": signed, "issuer": name, "subject": name}
    body |= {"validity": {"not_before": then, "not_after": then}, "subject_public_key_info": key}
    der = x509.Certificate(
        {"tbs_certificate": body, "signature_algorithm": signed, "signature_value": bytes(256)}
    ).dump()
    chain = (len(der) + 3).to_bytes(3) + len(der).to_bytes(3) + der
    messages = [b"\x02" + (38).to_bytes(3) + bytes(38), b"\x0b" + len(chain).to_bytes(3) + chain]
    return b"".join(b"\x16\x03\x03" + len(message).to_bytes(2) + message for message in messages)


def dns_answer(name, addresses=(), code=0):
    question = b"".join(bytes([len(label)]) + label for label in [*name.encode().split(b"."), b""]) + b"\0\1\0\1"
    answers = b"".join(
        b"\xc0\x0c" + struct.pack(">HHIH", 1 if len(one) == 4 else 28, 1, 60, len(one)) + one for one in addresses
    )
    return struct.pack(">6H", 1, 0x8180 | code, 1, len(addresses), 0, 0) + question + answers


@pytest.mark.parametrize("size", [1460, 100, 13])
@pytest.mark.parametrize("name", ["shop.example", None])
def test_a_capture_gives_the_server_name_and_certificate_however_they_are_cut(name, size):
    hello = segments(DESK, OUTSIDER, (50000, 443), client_hello(name), size)
    seen, text = seen_in([*hello, *segments(OUTSIDER, DESK, (443, 50000), server_flight(), size)])
    ((src, dst, *rest),) = seen.sessions.select("src", "dst", "dst_port", "name", "subject", "issuer").rows()
    assert (text(src), text(dst), *rest) == (DESK, OUTSIDER, 443, name, SAMPLE_OWNER, SAMPLE_OWNER)


@pytest.mark.parametrize("size", [1460, 20])
@pytest.mark.parametrize("body", [b"MZ\x90\0", b"<html>"])
def test_a_capture_gives_a_request_and_whether_a_program_came_back(body, size):
    request = b"POST /a?b HTTP/1.1\r\nuser-agent: x\ty\r\nHOST:Shop.Example:8080\r\n\r\nHost: in.the.body"
    response = b"HTTP/1.1 200 OK\r\nServer: z\r\n\r\n" + body
    seen, _ = seen_in(
        segments(DESK, OUTSIDER, (50000, 8080), request, size) + segments(OUTSIDER, DESK, (8080, 50000), response, size)
    )
    expected = ("POST", "/a?b", "shop.example", "x?y", body[:2] == b"MZ")
    assert seen.sessions.select("method", "uri", "name", "agent", "is_program").rows() == [expected]


def test_a_capture_gives_look_ups_over_udp_and_tcp():
    answer = dns_answer("Shop.example", [socket.inet_aton(OUTSIDER), socket.inet_pton(socket.AF_INET6, "2001:db8::1")])
    failure = dns_answer("gone.example", code=3)
    over_tcp = segments(RESOLVER, DESK, (53, 50001), len(failure).to_bytes(2) + failure, 9)
    seen, text = seen_in([packet(START, RESOLVER, DESK, (53, 50000), answer), *over_tcp])
    assert seen.lookups.select("name", "failed").rows() == [("shop.example", False), ("gone.example", True)]
    assert [(text(src), text(dst)) for src, dst in seen.answers.select("src", "dst").rows()] == [
        (DESK, OUTSIDER),
        (DESK, "2001:db8::1"),
    ]


def test_mangled_messages_give_at_most_a_record_a_packet():
    chance, packets = random.Random(0), []
    messages = [
        client_hello("a.example"),
        server_flight(),
        b"GET / HTTP/1.1\r\nHost: a\r\n\r\n",
        dns_answer("a.example", [bytes(4)]),
    ]
    for number in range(4000):
        message = bytearray(chance.choice(messages))
        for _ in range(chance.randrange(6)):
            message[chance.randrange(min(len(message), 150))] = chance.choice([0, 9, 10, 255, chance.randrange(256)])
        cut = bytes(message[: chance.choice([None, chance.randrange(len(message))])])
        packets.append(
            packet(START, DESK, OUTSIDER, (1024 + number, chance.choice([53, 443])), cut, chance.choice([None, 1]))
        )
    seen, _ = seen_in(packets)
    assert 0 < seen.sessions.height + seen.lookups.height < len(packets)


def test_the_same_habit_is_judged_by_the_servers_name(scan):
    rows = calls(DESK, OUTSIDER, 443, START, 40, 300, 0)
    assert not scan(rows).findings
    assert not scan(rows, dns=OFFICE_NAMES + dns(["www.wikipedia.org"], answer=OUTSIDER)).findings
    assert "no name was seen" in reasons(scan(rows, dns=OFFICE_NAMES))
    report = scan(rows, dns=OFFICE_NAMES + dns(["xkqzvwjhd7fq.top"], answer=OUTSIDER))
    assert "xkqzvwjhd7fq.top looks made up" in reasons(report)
    assert report.findings[0].entities.domains == ["xkqzvwjhd7fq.top"]
    assert [step.host for step in report.findings[0].steps] == [DESK] * 5


def test_a_famous_name_that_was_never_looked_up_is_no_excuse(scan):
    rows, hello = (
        calls(DESK, OUTSIDER, 443, START, 80, 60, 0.2),
        zeek("server_name", [(START, DESK, OUTSIDER, 443, "www.wikipedia.org")]),
    )
    assert "established" not in reasons(scan(rows, dns=OFFICE_NAMES, ssl=hello))


def test_a_certificate_is_found_in_the_x509_log(scan):
    hello = zeek(
        "server_name cert_chain_fps", [(START, DESK, OUTSIDER, 443, "garden-chairs.top", "ab12cd34ef,0123456789")]
    )
    certificates = "#fields\tts\tfingerprint\tcertificate.subject\tcertificate.issuer\n"
    certificates += f"1\tab12cd34ef\t{SAMPLE_OWNER}\t{SAMPLE_OWNER}\n"
    rows = calls(DESK, OUTSIDER, 443, START, 12, 300, 0)
    assert not scan(rows, ssl=hello).findings
    report = scan(rows, ssl=hello, x509=certificates)
    assert SAMPLE_OWNER in reasons(report)
    assert {record.status for record in report.coverage} == {"assessed"}


def test_posts_to_a_bare_address(scan):
    requests = zeek("method host uri", [(START + n, DESK, OUTSIDER, 80, "POST", OUTSIDER, "/gate") for n in range(7)])
    assert "7 of 7 requests are small POSTs" in reasons(
        scan(calls(DESK, OUTSIDER, 80, START, 7, 99, 0.9, service="http"), http=requests)
    )
    assert scan(http=requests).coverage[0].status == "partial"


def test_calls_that_rotate_over_servers_are_one_channel(scan):
    rows = [flow(START + 200 * n, DESK, f"192.0.2.{n % 30}", 449) for n in range(90)]
    (finding,) = scan(rows).findings
    assert (finding.title, finding.details["peer_count"]) == ("Regular calls to 192.0.2.0:449 and 29 more servers", 30)


def encoded(domain, count=200):
    chance = random.Random(0)
    return [f"{base64.b32encode(chance.randbytes(25)).decode()}.t.{domain}" for _ in range(count)]


@pytest.mark.parametrize("site", ["shop.example", "shop.co.uk", "notes.duckdns.org", "wikipedia.org"])
def test_a_tunnel_in_a_resolvers_log_names_the_client(scan, site):
    report = scan(dns=dns(encoded(site)) + dns(encoded(site), RESOLVER, "192.0.2.53"))
    assert [(one.subject, one.title) for one in report.findings] == [(DESK, f"DNS tunnel through {site}")]
    assert report.coverage[0].status == "assessed"


def test_two_tunnels_are_two_findings(scan):
    assert len({one.id for one in scan(dns=dns(encoded("a.example") + encoded("b.example"))).findings}) == 2


@pytest.mark.parametrize(
    "names",
    [
        [f"{n % 250}.{n // 250}.0.192.bl.lists.example" for n in range(2000)],
        [f"{n % 250}.{n // 250}.0.10.in-addr.arpa" for n in range(2000)],
        [f"desk-{n}.company.example" for n in range(900)],
        encoded("sophosxl.net"),
    ],
)
def test_many_names_under_one_domain_need_not_be_a_tunnel(scan, names):
    assert scan(dns=dns(names)).exit_status == 0


def test_generated_domains_are_found_at_a_pace_at_which_dead_ones_are_not(scan):
    chance = random.Random(0)
    made_up = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=14)) + ".com" for _ in range(16)]
    dead = [
        f"{one}{other}.com"
        for one in ("garden", "city", "travel", "music")
        for other in ("shop", "news", "online", "center")
    ]
    assert "look made up by a program" in reasons(scan(dns=dns(made_up, outcome="NXDOMAIN", every=1000)))
    assert not scan(dns=dns(dead, outcome="NXDOMAIN", every=1000)).findings


def alert(second, rule, severity, title="ET MALWARE Example", src=DESK, dst=OUTSIDER):
    time = datetime.fromtimestamp(START + second, UTC).isoformat()
    record = {"timestamp": time, "flow_id": 1, "event_type": "alert", "src_ip": src, "dest_ip": dst}
    return json.dumps(record | {"alert": {"signature_id": rule, "signature": title, "severity": severity}}) + "\n"


def test_alerts_are_merged_by_host_and_signature(scan):
    alerts = [alert(n, 1, 1, dst=f"192.0.2.{n % 3}") for n in range(50)] + [alert(0, 2, 1, src=OUTSIDER, dst=DESK)]
    report = scan(eve="".join([*alerts, alert(0, 3, 3), alert(0, 4, 1, "ET POLICY Example")]))
    found = [
        (one.subject, one.reasons[0].rule.id, one.details["peer_count"], one.false_alarms) for one in report.findings
    ]
    assert found == [(DESK, "1", 3, None), (DESK, "2", 1, None)]
    assert report.coverage[0].status == "assessed"


def test_a_weak_alert_supports_a_weak_channel(scan):
    rows = calls(DESK, OUTSIDER, 7001, START, 20, 900, 0)
    assert not scan(rows).findings
    assert "Suricata raised 1 alert" in reasons(scan(rows, eve=alert(5, 7, 2)))


@pytest.mark.parametrize("entry", [OUTSIDER, "203.0.113.0/24", "shop.example", "http://a.shop.example/cart", "ab" * 16])
def test_what_is_blocked_is_flagged_on_one_contact(scan, tmp_path, entry):
    logs = {
        "http": zeek("method host uri", [(START, DESK, OUTSIDER, 80, "GET", "a.shop.example", "/cart?1")]),
        "files": zeek("fuid md5", [(START, DESK, OUTSIDER, 80, "F1", "ab" * 16)]),
    }
    (tmp_path / "block").write_text(f"{entry}\nhttp://a.shop.example/other\n192.0.2.0/24")
    (finding,) = scan([flow(START, DESK, OUTSIDER, 80)], {"block": tmp_path / "block"}, **logs).findings
    assert (finding.subject, finding.verdict, finding.details["peers"]) == (DESK, "malicious", [OUTSIDER])
    assert finding.reasons[0].text.startswith(f"{entry} is on the --block list")


def test_a_blocked_look_up_does_not_accuse_the_resolver(scan, tmp_path):
    (tmp_path / "block").write_text("shop.example")
    (finding,) = scan(None, {"block": tmp_path / "block"}, dns=dns(["a.shop.example"])).findings
    assert (finding.entities.addresses, finding.entities.domains) == ([DESK], ["shop.example"])


def test_an_allowed_server_is_left_alone(scan, tmp_path):
    (tmp_path / "allow").write_text(OUTSIDER)
    rows = [row for server in (OUTSIDER, "192.0.2.1") for row in calls(DESK, server, 7000, START, 99, 60, 0.2)]
    assert [one.details["peers"] for one in scan(rows, {"allow": tmp_path / "allow"}).findings] == [["192.0.2.1"]]


EVERYDAY = {
    "video call": [flow(START, DESK, OUTSIDER, 8801, proto="udp", sent=9 * 10**8, received=7 * 10**8, duration=7200)],
    "ping monitor": calls(DESK, OUTSIDER, 0, START, 400, 60, 0, proto="icmp", src_port=8, sent=84, received=84),
    "DNS over TLS": calls(DESK, OUTSIDER, 853, START, 900, 30, 0.3),
    "DNS over HTTPS": calls(DESK, "1.1.1.1", 443, START, 900, 30, 0.3),
    "update peers": [flow(START + 60 * n, DESK, f"10.0.1.{n % 40}", 7680, state="S0") for n in range(400)],
}
ATTACKS = {
    "Persistent retries": calls(DESK, OUTSIDER, 5888, START, 700, 0.7, 0.1, state="REJ"),
    "Regular calls": calls(DESK, OUTSIDER, 443, START, 3000, 1, 0.01),
    "Flood at": [
        flow(START, DESK, OUTSIDER, 80, proto="udp", sent=10**8, received=0, duration=300, src_port=n)
        for n in (1, 2, 3)
    ],
}


@pytest.mark.parametrize("name", EVERYDAY)
def test_everyday_habits_without_a_name_are_no_incidents(scan, name):
    assert not scan(EVERYDAY[name], dns=OFFICE_NAMES).findings


@pytest.mark.parametrize("interval", [1, 4, 10])
def test_a_busy_stream_at_random_times_is_not_regular(scan, interval):
    chance = random.Random(0)
    assert not scan([flow(START + chance.uniform(0, 900 * interval), DESK, OUTSIDER, 443) for _ in range(900)]).findings


@pytest.mark.parametrize("title", ATTACKS)
def test_fast_attacks(scan, title):
    (finding,) = scan(ATTACKS[title]).findings
    assert finding.title.startswith(title)


def test_a_stronger_finding_has_a_lower_rate_that_says_it_is_extrapolated(scan):
    weak, strong = (scan(calls(DESK, OUTSIDER, 7000, START, count, 60, 0.2)).findings[0] for count in (20, 400))
    assert strong.false_alarms.rate < weak.false_alarms.rate / 4
    assert error_rate(strong.false_alarms).endswith("harmless host-days (extrapolated)")
    faint = scan(calls(DESK, OUTSIDER, 443, START, 40, 300, 0), {"false_alarms": 20}).findings[0]
    assert not faint.false_alarms.extrapolated


@pytest.mark.slow
def test_a_large_site_gets_ten_weak_findings_a_day_and_every_strong_one(scan):
    hosts = [f"10.1.{n // 250}.{n % 250 + 1}" for n in range(400)]
    weak = [row for n in range(30) for row in calls(hosts[n], f"192.0.2.{n}", 7000, START, 50, 400, 0)]
    strong = [
        row for n in range(30, 42) for row in calls(hosts[n], f"192.0.2.{n}", 7000, START, 300, 60, 0, state="S0")
    ]
    quiet = browsing(hosts, 14_000, hours=8)
    assert len(scan(weak + quiet).findings) == 10
    report = scan(weak + strong + quiet)
    assert {one.subject for one in report.findings} == set(hosts[30:42])
    assert any(note.startswith("30 weaker incidents held back") for note in report.coverage[0].notes)
    assert len(scan(weak + quiet, {"false_alarms": 0.25}).findings) == 30


@pytest.mark.parametrize(
    ("name", "status", "read", "title"),
    [
        ("ping-monitor.log", 0, None, None),
        ("zeek-array.json", 1, None, "Regular calls to 203.0.113.9:8443"),
        ("ppi.pcap", 1, None, "Scan of 80 addresses"),
        ("vpc.log.parquet", 1, 60, "Scan of 60 addresses"),
        ("vpc-cloudwatch-export.log", 1, 60, "Scan of 60 addresses"),
        ("nfdump.json", 0, 6, None),
        ("ra-port-names.csv", 2, 43, None),
    ],
)
def test_the_forms_in_which_people_keep_flows(shared, name, status, read, title):
    report = tocsin.scan(shared.parent / "faults/network" / name)
    assert (report.exit_status, report.coverage[0].skipped) == (status, 0)
    assert read in (None, report.coverage[0].read)
    assert [one.title[: len(title)] for one in report.findings] == [title] * bool(title)


@pytest.mark.parametrize("indent", [None, 2])
def test_damage_in_a_json_array_loses_only_its_record(indent):
    records = [
        {"ts": START + n, "uid": "}, {", "id.orig_h": DESK, "id.resp_h": OUTSIDER, "id.resp_p": 80, "proto": "tcp"}
        | {"conn_state": "SF", "tags": [{}, {}]}
        for n in range(9)
    ]
    text = json.dumps(records, indent=indent)
    for content, counts in ((text, (9, 0)), (text.replace(f"{START + 4}", "\1?"), (8, 1)), (text[:-40], (8, 1))):
        (coverage,) = tocsin.scan(tocsin.Source("conn.json", content.encode())).coverage
        assert (coverage.read, coverage.skipped) == counts
