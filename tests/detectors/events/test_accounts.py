"""Attacks that start no process, and how evidence is summed into incidents."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tocsin
from tests.detectors.events.test_scoring import EXPLORER, SHELL, add, scan
from tocsin.training.workflows import train
from tools.examples.events import DROPPED, HOST, SYSTEM, Log, intrusion, ordinary

SYSMON, DEFENDER = "Microsoft-Windows-Sysmon/Operational", "Microsoft-Windows-Windows Defender/Operational"
ANN = {"SubjectUserName": "ann", "SubjectUserSid": "S-1-5-21-1-2-3-1001", "SubjectLogonId": "0x5000"}
CONTROLLER = {"SubjectUserName": "DC1$", "SubjectUserSid": "S-1-5-18"}
REPLICATION = {"Properties": "{1131f6ad-9c07-11d1-f79f-00c04fc2dcd2}"}
LSASS = {"SourceProcessId": 8, "TargetImage": rf"{SYSTEM}\lsass.exe", "GrantedAccess": "0x1010"}
SHARE = {**ANN, "ShareName": r"\\*\ADMIN$", "RelativeTargetName": "a.exe"}
TICKET = {"TargetUserName": "ann@EXAMPLE.ORG", "Status": "0x0"}
# The technique, an event that shows it, and the change that makes that event ordinary.
ATTACKS = [
    ("T1133", "Security", 4624, {"LogonType": 10, "IpAddress": "203.0.113.9"}, {"IpAddress": "10.0.0.9"}),
    ("T1550.002", "Security", 4624, {"LogonType": 9, "LogonProcessName": "seclogo"}, {"LogonType": 2}),
    ("T1558.004", "Security", 4768, {**TICKET, "PreAuthType": "0"}, {"PreAuthType": "2"}),
    ("T1003.006", "Security", 4662, ANN | REPLICATION, CONTROLLER),
    ("T1098.007", "Security", 4728, {**ANN, "TargetSid": "S-1-5-21-1-2-3-512"}, {"TargetSid": "S-1-5-21-1-2-3-1512"}),
    ("T1134", "Security", 4742, {**ANN, "UserAccountControl": "%%2093"}, {"UserAccountControl": "%%2048"}),
    ("T1564.002", "Security", 4720, {**ANN, "TargetUserName": "help$"}, {"TargetUserName": "help"}),
    ("T1562.002", "Security", 4719, {**ANN, "AuditPolicyChanges": "%%8448"}, {"AuditPolicyChanges": "%%8449"}),
    ("T1570", "Security", 5145, {**SHARE, "AccessMask": "0x120196"}, {"AccessMask": "0x120089"}),
    ("T1569.002", "System", 7045, {"ImagePath": "%COMSPEC% /c a"}, {"ImagePath": r"C:\Program Files\A\a.exe"}),
    ("T1003.001", SYSMON, 10, {**LSASS, "SourceImage": DROPPED}, {"SourceImage": rf"{SYSTEM}\svchost.exe"}),
    ("T1055", SYSMON, 8, {**LSASS, "SourceImage": SHELL}, {"SourceImage": rf"{SYSTEM}\csrss.exe"}),
    ("T1562.001", DEFENDER, 5007, {"New Value": r"HKLM\A\Exclusions\Paths\C:\ = 0x0"}, {"New Value": r"HKLM\A\B = 1"}),
]


@pytest.fixture
def log():
    return Log(datetime(2026, 3, 1, tzinfo=UTC))


def logons(log, code, names, source="192.0.2.1", seconds=2, **fields):
    for name in names:
        log.now += timedelta(seconds=seconds)
        add(log, "Security", code, **{"TargetUserName": name, "IpAddress": source, "LogonType": 3} | fields)


@pytest.mark.parametrize(("technique", "channel", "code", "fields", "harmless"), ATTACKS)
def test_an_attack_is_told_from_its_ordinary_twin(log, technique, channel, code, fields, harmless):
    add(log, channel, code, **fields | harmless)
    assert scan(log).findings == []
    add(log, channel, code, **fields)
    assert technique in scan(log).findings[0].attack


def test_guessing_is_one_finding_and_worse_with_a_success_after(log):
    logons(log, 4625, ["ann"] * 6)
    assert scan(log).findings == []
    logons(log, 4625, ["ann"] * 2000)
    (guessing,) = scan(log).findings
    assert (guessing.subject, guessing.entities.addresses) == (f"{HOST}: ann", ["192.0.2.1"])
    assert "2,006 events" in guessing.reasons[0].text
    logons(log, 4624, ["ann"])
    (entered,) = scan(log).findings
    assert (entered.id, entered.score > guessing.score, "T1078" in entered.attack) == (guessing.id, True, True)


def test_spraying_is_named_by_its_source(log):
    logons(log, 4625, "abcdefgh", seconds=3600)
    assert scan(log).findings == []
    logons(log, 4625, "abcdefgh")
    assert [finding.subject for finding in scan(log).findings] == [f"{HOST}: 192.0.2.1"]


@pytest.mark.parametrize(("source", "count"), [("-", 0), ("192.0.2.1", 1)])
def test_typing_errors_at_many_consoles_are_no_spraying(log, source, count):
    logons(log, 4625, "abcdefgh", source)
    log.lines = [line.replace(HOST, f"pc{number}") for number, line in enumerate(log.lines)]
    assert len(scan(log).findings) == count


def test_a_remote_session_is_one_incident_that_says_who_and_from_where(log):
    logons(log, 4624, ["ann"], "10.0.0.9", LogonType=10, TargetLogonId="0x5000")
    for pid, command in enumerate(("sc create a binPath= a", "nltest /dclist:example")):
        assert scan(log).findings == []
        log.now += timedelta(hours=1)
        image = rf"{SYSTEM}\{command.split()[0]}.exe"
        add(log, "Security", 4688, **ANN, NewProcessId=pid + 8, NewProcessName=image, CommandLine=command)
    (finding,) = scan(log).findings
    assert (finding.entities.users, finding.details["logon_sources"]) == (["ann"], ["10.0.0.9"])
    assert finding.steps[0].what.startswith("ann logged on by Remote Desktop from 10.0.0.9")


@pytest.mark.parametrize(("session", "count"), [("0x4000", 0), ("0x5000", 1)])
def test_a_task_is_suspect_if_a_session_from_another_machine_made_it(log, session, count):
    logons(log, 4624, ["ann"], TargetLogonId=session)
    add(log, "Security", 4698, **ANN, TaskName="a", TaskContent="<Command>a.exe</Command>")
    assert len(scan(log).findings) == count


def test_a_new_source_counts_only_for_an_account_with_habits(log, tmp_path):
    def visit():
        logons(log, 4624, ["ann"], "10.0.0.66", LogonType=10)
        add(log, "Security", 4732, **ANN, TargetSid="S-1-5-32-555")

    visit()
    assert scan(log).findings == []
    log.lines.clear()
    logons(log, 4624, ["ann"] * 30, "10.0.0.9", seconds=7200)
    (tmp_path / "week.jsonl").write_text("\n".join(log.lines))
    train("events", [str(tmp_path / "week.jsonl")], tmp_path / "baseline")
    visit()
    assert "never used" in scan(log).findings[0].reasons[1].text
    del log.lines[:30]
    assert "never used" in scan(log, model=tmp_path / "baseline").findings[0].reasons[1].text


def test_two_accounts_at_one_moment_are_two_incidents(log):
    for name in ("ann", "bob"):
        add(log, "Security", 4662, **REPLICATION, SubjectUserName=name)
    assert len({finding.id for finding in scan(log).findings}) == 2


@given(st.lists(st.tuples(st.sampled_from(ATTACKS), st.sampled_from([1, 500, 5000])), min_size=2, max_size=5))
def test_a_further_attack_never_hides_an_earlier_one(steps):
    log, points, techniques = Log(datetime(2026, 3, 1, tzinfo=UTC)), 0, set()
    for (technique, channel, code, fields, _), seconds in steps:
        log.now += timedelta(seconds=seconds)
        add(log, channel, code, **fields)
        findings = scan(log).findings
        techniques.add(technique)
        assert techniques <= {each for finding in findings for each in finding.attack}
        assert points <= (points := max(finding.details["points"] for finding in findings))


def test_rarity_needs_more_than_a_few_other_starts(log):
    ordinary(log, 3)
    intrusion(log)
    assert not [reason for reason in scan(log).findings[0].reasons if "none of" in reason.text]


def test_what_one_machine_alone_shows_ranks_above_what_all_do(log):
    add(log, DEFENDER, 5001)
    log.lines = [log.lines[0].replace(HOST, f"pc{number}") for number in range(5)]
    add(log, DEFENDER, 1116)
    findings = scan(log).findings
    assert (len(findings), findings[0].entities.hosts) == (6, [HOST])


@pytest.mark.parametrize("name", ["native-messaging.jsonl", "ansible.jsonl", "teams-addin.jsonl", "local-schtasks.xml"])
def test_everyday_software_stays_quiet(shared, name):
    assert tocsin.scan(shared.parent / "faults/events" / name).exit_status == 0


@pytest.mark.parametrize("entry", ["198.51.100.0/24", "example.net", "ab" * 32, "https://files.example.com/a"])
def test_whatever_is_on_the_block_list_is_malicious(log, tmp_path, entry):
    log.start(EXPLORER, SHELL, "/c echo https://files.example.com/a")
    log.add(3, SHELL, DestinationIp="198.51.100.7")
    log.add(22, SHELL, QueryName="www.example.net")
    log.add(7, SHELL, ImageLoaded=r"C:\Program Files\a.dll", Hashes=f"MD5={'0' * 32},SHA256={'AB' * 32}")
    assert scan(log).findings == []
    (tmp_path / "list").write_text(entry)
    (finding,) = scan(log, block=tmp_path / "list").findings
    assert (finding.verdict, finding.reasons[0].text) == ("malicious", f"{entry} is on the --block list")


def test_a_clean_windows_is_quiet_in_its_archive(shared):
    report = tocsin.scan(shared / "events/machines/clean_win10.7z")
    assert (report.findings, sum(coverage.read for coverage in report.coverage)) == ([], 42_409)
