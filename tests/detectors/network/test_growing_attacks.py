"""More of an attack never makes its findings go away, and different incidents have different ids."""

import random

import pytest

import tocsin
from tools.examples.network import START, browsing, calls, flow, log

DESK, OUTSIDER = "10.0.0.7", "203.0.113.9"
OFFICE = browsing([f"10.0.0.{host}" for host in range(5, 17)], 1500, hours=8)
HOUR = 3600


def scan(rows, office=OFFICE):
    return tocsin.scan(tocsin.Source("conn.log", log([*office, *rows]).encode())).findings


def scattered(number):
    return f"198.18.{number % 250}.{1 + number // 250}"


def sweep(host, start=START, subnet=1, count=80, port=445):
    return [flow(start + n / 9, host, f"10.0.{subnet}.{n + 1}", port, state="S0") for n in range(count)]


# What one host does in its first round, and in each further one.
ATTACKS = {
    "beacon": lambda host, round: calls(host, OUTSIDER, 8443, START + round * 3 * HOUR, 135, 75, 0.2),
    "beacon on the web's port": lambda host, round: calls(host, OUTSIDER, 443, START + round * 5 * HOUR, 300, 60, 0.5),
    "beacons to ever more servers": lambda host, round: [
        row
        for peer in range(round * 15, round * 15 + 15)
        for row in calls(host, scattered(peer), 7000 + peer, START, 40, 300, 0.2, received=30_000)
    ],
    "open line": lambda host, round: (
        [flow(START + n**2 + round, host, OUTSIDER, 7000) for n in range(150)]
        if round
        else [flow(START, host, OUTSIDER, 7000, duration=12 * HOUR)]
    ),
    "upload": lambda host, round: [
        flow(START + 7 * n**2, host, scattered(round), 443, sent=10**8, received=10**6) for n in range(7)
    ],
    "sweep that finds open ports": lambda host, round: (
        [flow(START + round, host, f"10.0.{1 + round}.{n}", 445, sent=60, received=44) for n in range(200)]
        if round
        else sweep(host)
    ),
    "sweep that spreads out": lambda host, round: [
        flow(START + n, host, scattered(round * 20 + n % 20) if round else f"192.0.2.{n}", 80, state="S0")
        for n in range(100)
    ],
    "port scan from outside": lambda host, round: [
        flow(START + round * 2 * HOUR + n / 9, OUTSIDER, host, 1 + round * 300 + n, state="REJ")
        for n in range(5 if round else 300)
    ],
}


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
@pytest.mark.parametrize("name", ATTACKS)
def test_more_records_or_more_hosts_never_make_the_findings_go_away(name, seed):
    chance = random.Random(f"{name} {seed}")
    assert DESK in [finding.subject for finding in scan(ATTACKS[name](DESK, 0))]
    others = [f"10.1.0.{number + 1}" for number in range(chance.randrange(seed * 12, seed * 12 + 3))]
    rows = [
        row for host in (DESK, *others) for round in range(chance.randrange(4, 7)) for row in ATTACKS[name](host, round)
    ]
    named = {host for finding in scan(rows) for host in finding.details.get("hosts", [finding.subject])}
    assert named >= {DESK, *others}


@pytest.mark.slow
def test_an_answered_flood_that_goes_on_is_not_its_own_usual_rate():
    office = browsing([DESK], 100, hours=0.2)
    rows = [flow(START + 720 + n / 90, f"192.0.2.{n % 200}", DESK, 80) for n in range(90 * 800)]
    assert any(finding.title.startswith("Flood") for finding in scan(rows, office))


def test_an_outbreak_is_one_finding_that_lists_the_hosts():
    hosts = [f"10.1.0.{number}" for number in range(1, 21)]
    (finding,) = scan([row for host in hosts for row in ATTACKS["beacon"](host, 0)])
    assert finding.title == "Regular calls to 203.0.113.9:8443, on 20 hosts"
    assert set(finding.details["hosts"]) == set(hosts) == set(finding.entities.addresses) - {OUTSIDER}
    assert finding.details["flows"] == 20 * 135


def test_trickbots_week_is_not_file_sharing(shared):
    findings = tocsin.scan(shared / "network/infections/trickbot-week-2018-11-09").findings
    assert {finding.subject for finding in findings} == {"172.16.9.5", "172.16.9.233"}


def test_different_incidents_have_different_ids_and_a_growing_one_keeps_its_own():
    def beacons(peers, start=START, count=135):
        return [row for peer in peers for row in calls(DESK, scattered(peer), 8443, start, count, 75, 0.2)]

    def id_of(rows):
        (finding,) = scan(rows, office=[])
        return finding.id

    september = START + 190 * 24 * HOUR
    incidents = [
        *(beacons([0]), beacons([0], september), ATTACKS["upload"](DESK, 0), beacons(range(6)), beacons(range(6, 12))),
        *(sweep(DESK), sweep(DESK, september), sweep(DESK, subnet=2), sweep(DESK, port=22)),
    ]
    assert len(set(map(id_of, incidents))) == len(incidents)
    assert id_of(beacons([0], count=200)) == id_of(beacons([0]))
    assert id_of(sweep(DESK, count=200)) == id_of(sweep(DESK))


@pytest.mark.parametrize(("name", "flagged"), [("mail{}.lists.example.co.uk", False), ("q{}x.police.uk", True)])
def test_failed_look_ups_are_counted_by_registered_domain(tmp_path, name, flagged):
    (tmp_path / "conn.log").write_text(log(OFFICE))
    (tmp_path / "dns.log").write_text(
        "#fields\tts\tuid\tid.orig_h\tid.resp_h\tquery\trcode_name\n"
        + "".join(f"{START + 99}\tC1\t{DESK}\t10.0.0.1\t{name.format(n)}\tNXDOMAIN\n" for n in range(60))
    )
    assert tocsin.scan(tmp_path).exit_status == flagged
