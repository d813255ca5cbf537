"""What is found in traffic, and what is left alone."""

import gzip
import random

import polars as pl
import pytest

import tocsin
from tools.calibrate_network import CLEAN, EARLIER
from tools.examples.network import START, browsing, calls, flow, log

DESK, OUTSIDER, SERVER = "10.0.0.7", "203.0.113.9", "10.0.0.5"
HOSTS = [f"10.0.0.{host}" for host in range(5, 17)]
OFFICE = browsing(HOSTS, 3000, hours=8)
NOON = START + 5 * 3600


def scan(rows, **options):
    return tocsin.scan(tocsin.Source("conn.log", log([*OFFICE, *rows]).encode()), **options)


def guesses(source, count=40):
    return calls(source, SERVER, 22, NOON, count, 4, 0.5, sent=2000, received=2600, service="ssh")


INCIDENTS = {
    "Scan of 80 addresses": (DESK, [flow(NOON + n / 9, DESK, f"10.0.1.{n}", 445, state="S0") for n in range(80)]),
    "Slow scan of 10.0.0.5 on 60 ports": (
        DESK,
        [flow(START + 400 * n, DESK, SERVER, 1 + n, state="REJ") for n in range(60)],
    ),
    "Scan from 203.0.113.9": (SERVER, [flow(NOON + n / 99, OUTSIDER, SERVER, 1 + n, state="REJ") for n in range(900)]),
    "Flood from 250 sources": (
        SERVER,
        [flow(NOON + n / 200, f"192.0.2.{n % 250}", SERVER, 80, state="S0") for n in range(6000)],
    ),
    "Flood at 203.0.113.9": (
        DESK,
        [flow(NOON, DESK, OUTSIDER, 80, proto="udp", sent=4 * 10**8, received=0, duration=60)],
    ),
    "SSH password guessing at 10.0.0.5": (DESK, guesses(DESK)),
    "Failed SSH password guessing": (SERVER, [row for n in range(30) for row in guesses(f"192.0.2.{n}")]),
    "SSH password guessing from 203.0.113.9": (
        SERVER,
        [*guesses(OUTSIDER), flow(NOON + 200, OUTSIDER, SERVER, 22, received=10**6)],
    ),
    "Regular calls to 203.0.113.9:443": (DESK, calls(DESK, OUTSIDER, 443, START, 300, 60, 0.5)),
    "Persistent retries to 203.0.113.9:7000": (DESK, calls(DESK, OUTSIDER, 7000, START, 60, 200, 0.9, state="S0")),
    "Long-lived channel to 203.0.113.9:7000": (DESK, [flow(START, DESK, OUTSIDER, 7000, duration=8 * 3600)]),
    "Unusual upload to 203.0.113.9": (
        DESK,
        [flow(NOON + 7 * n**2, DESK, OUTSIDER, 443, sent=10**8, received=10**6) for n in range(7)],
    ),
}
HARMLESS = {
    "time service": calls(DESK, OUTSIDER, 123, START, 450, 64, 0, proto="udp", sent=76, received=76, service="ntp"),
    "update check": calls(DESK, OUTSIDER, 443, START, 32, 900, 0),
    "retransmissions": calls(DESK, OUTSIDER, 7000, NOON, 12, 9, 0, state="S0", src_port=50000),
    "download": [flow(NOON, DESK, OUTSIDER, 443, sent=3 * 10**7, received=4 * 10**9, duration=600)],
    "background probes": [
        flow(START + 9 * n, f"192.0.{n // 250}.{n % 250}", SERVER, n % 97 + 1, state="S0") for n in range(1500)
    ],
}


@pytest.mark.parametrize("title", INCIDENTS)
def test_each_behaviour_is_one_incident(title):
    subject, rows = INCIDENTS[title]
    (finding,) = scan(rows).findings
    assert (finding.subject, finding.title[: len(title)]) == (subject, title)
    assert 0 < finding.details["flows"] <= len(rows) + 1
    assert len(finding.details["peers"]) <= 20
    assert set(finding.details["uids"]) <= {row.split("\t")[1] for row in rows}
    assert f"ip.addr == {subject}" in finding.details["wireshark"]
    assert sum(reason.weight for reason in finding.reasons) == pytest.approx(1)


@pytest.mark.parametrize("name", HARMLESS)
def test_ordinary_habits_are_not_incidents(name):
    report = scan(HARMLESS[name])
    assert (report.findings, report.exit_status) == ([], 0)
    assert any("1,500 sources" in note for note in report.coverage[0].notes) == (name == "background probes")


def test_a_network_wide_shift_names_the_host_that_caused_it():
    chance = random.Random(0)
    surge = [
        flow(NOON + n / 4, DESK, f"198.18.{chance.randrange(99)}.{chance.randrange(250)}", chance.randrange(1, 9000))
        for n in range(4000)
    ]
    (finding,) = scan(surge).findings
    assert (finding.subject, finding.title, finding.details["anomaly"]) == (
        DESK,
        "Network-wide shift in traffic",
        "contextual",
    )


def test_rotated_logs_are_one_capture_and_get_names_from_the_dns_log(tmp_path):
    rows = sorted([*OFFICE, *calls(DESK, OUTSIDER, 7000, START, 90, 300, 0.3)])
    for piece in range(12):
        folder = tmp_path / f"2026-03-0{1 + piece // 6}"
        folder.mkdir(exist_ok=True)
        (folder / f"conn.{piece}.log").write_text(log(rows[piece * 260 : (piece + 1) * 260]))
    lookups = [("c2.example", "NOERROR", OUTSIDER), *((f"q{n}x.example", "NXDOMAIN", "-") for n in range(60))]
    (folder / "dns.log").write_text(
        "#fields\tts\tuid\tid.orig_h\tid.resp_h\tquery\trcode_name\tanswers\n"
        + "".join("\t".join([str(NOON), "C1", "10.0.0.8", "10.0.0.1", *lookup]) + "\n" for lookup in lookups)
    )
    report = tocsin.scan(tmp_path)
    assert {(finding.subject, finding.title) for finding in report.findings} == {
        (DESK, "Regular calls to 203.0.113.9:7000 (c2.example)"),
        ("10.0.0.8", "Burst of failed name look-ups"),
    }
    assert {finding.source for finding in report.findings} == {str(tmp_path)}


def test_local_decides_whose_incident_it_is():
    rows = INCIDENTS["Regular calls to 203.0.113.9:443"][1]
    assert [finding.subject for finding in scan(rows, local="203.0.113.0/24").findings] == [OUTSIDER]


def test_a_method_of_the_core_adds_its_evidence():
    odd = [
        flow(NOON + n**2, DESK, OUTSIDER, 9000, proto="udp", sent=10**6, received=9, duration=900) for n in range(20)
    ]
    (finding, *_) = scan(odd, method="knn-distance", false_alarms=2).findings
    assert finding.details["peers"] == [OUTSIDER]
    assert any("unlike the rest" in reason.text for reason in finding.reasons)


def test_a_baseline_adds_novelty_and_does_not_learn_an_attack(cli, tmp_path):
    attack = INCIDENTS["Persistent retries to 203.0.113.9:7000"][1]
    (tmp_path / "last-week.log").write_text(log([*browsing(HOSTS, 3000, hours=8, seed=1), *attack]))
    trained = cli("train", "network", tmp_path / "last-week.log", "-o", tmp_path / "site.model")
    assert trained.status == 0, trained.stderr
    assert "not learned as normal" in cli("models", "show", tmp_path / "site.model").stdout
    faint = calls(DESK, "203.0.113.77", 7001, START, 16, 900, 0)
    assert not scan(faint).findings
    findings = scan([*faint, *attack], model=tmp_path / "site.model").findings
    assert {finding.details["peers"][0] for finding in findings} == {OUTSIDER, "203.0.113.77"}
    assert all("never seen" in " ".join(reason.text for reason in finding.reasons) for finding in findings)


def test_features_are_the_contracts_flow_table(cli, examples, tmp_path):
    assert cli("features", examples / "conn.log", "-o", tmp_path / "flows.parquet").status == 0
    table = pl.read_parquet(tmp_path / "flows.parquet")
    promised = (
        "start duration proto src src_port dst dst_port src_packets dst_packets src_bytes dst_bytes state community_id"
    )
    assert set(promised.split()) <= set(table.columns)
    assert (table.height, table["flagged"].sum()) == (595, 195)


@pytest.mark.parametrize("name", EARLIER)
def test_real_infections_are_named(shared, name):
    _, host, server = EARLIER[name]
    findings = tocsin.scan(shared / "network" / name).findings
    assert len(findings) <= 5
    assert any(finding.subject == host and server in (None, *finding.details["peers"]) for finding in findings)


@pytest.mark.parametrize("name", CLEAN)
def test_real_clean_hosts_are_quiet(shared, name):
    assert tocsin.scan(*(shared / "network").glob(CLEAN[name])).exit_status == 0


def test_training_says_that_a_log_is_cut_off(cli, tmp_path):
    packed = gzip.compress(log(OFFICE).encode())
    (tmp_path / "cut.gz").write_bytes(packed[: len(packed) // 2])
    assert "gzip stream is cut off" in cli("train", "network", tmp_path / "cut.gz", "-o", tmp_path / "model").stderr


def test_naming_the_default_budget_does_not_lower_a_baselines_threshold(cli, tmp_path):
    (tmp_path / "last-week.log").write_text(log(browsing(HOSTS, 3000, hours=8, seed=1)))
    assert cli("train", "network", tmp_path / "last-week.log", "-o", tmp_path / "model").status == 0
    assert scan(HARMLESS["update check"], model=tmp_path / "model", false_alarms=0.25).findings == []


@pytest.mark.parametrize("method", ["habits", "hmm"])
def test_a_method_for_counters_leaves_the_traffic_in_the_same_scan_to_its_default(examples, method):
    report = tocsin.scan(examples / "conn.log", examples / "desk-07-cpu.csv", method=method, jobs=1)
    assert [coverage.status for coverage in report.coverage] == ["assessed", "assessed"]
