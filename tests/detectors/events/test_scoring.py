import base64
import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import tocsin
from tocsin.detectors.events.judging.tokens import start_tokens
from tocsin.detectors.learning.trainer import TrainOptions
from tocsin.intake.source import Source
from tocsin.rules.normalise import plain
from tocsin.training.workflows import compare, evaluate, train
from tools.examples.events import DROPPED, HOST, OFFICE, SYSTEM, Log, intrusion, ordinary

EXPLORER, SHELL, WORD = r"C:\Windows\explorer.exe", rf"{SYSTEM}\cmd.exe", rf"{OFFICE}\WINWORD.EXE"


@pytest.fixture
def log():
    return Log(datetime(2026, 3, 1, tzinfo=UTC))


def scan(log, **options):
    return tocsin.scan(Source("log", "\n".join(log.lines).encode()), **options)


def add(log, channel, code, **fields):
    system = {"Channel": channel, "Computer": HOST, "EventID": code, "Execution": {"ProcessID": 9000}}
    log.lines.append(
        json.dumps(
            {"Event": {"System": system | {"TimeCreated": {"SystemTime": log.now.isoformat()}}, "EventData": fields}}
        )
    )


def test_an_intrusion_is_one_finding_with_its_tree_and_records(log):
    ordinary(log, 40)
    assert scan(log).exit_status == 0
    intrusion(log)
    (finding,) = scan(log).findings
    assert finding.subject.startswith(f"{HOST}: powershell.exe")
    assert DROPPED in finding.details["images"]
    assert [node.label.split()[0] for node in finding.pictures[0].nodes] == [
        *("explorer.exe", "winword.exe", "powershell.exe", "sync.exe", "whoami.exe")
    ]
    assert "record 42" in finding.reasons[0].text
    assert all(41 <= event["record_id"] <= 47 for event in finding.details["events"])
    assert (finding.entities.addresses, finding.entities.domains) == (["203.0.113.9"], ["files.example.net"])
    assert 0 < finding.false_alarms.rate < 0.02
    assert (finding.reasons[0].where.record, finding.reasons[0].rule.author) == (42, "tocsin")
    assert any("whoami.exe" in command for command in finding.details["command_lines"])
    assert [step.time for step in finding.steps] == sorted(step.time for step in finding.steps)
    assert "record 42" in finding.steps[0].what


def test_the_id_holds_as_the_tree_grows_and_the_window_moves(log):
    ordinary(log, 5)
    intrusion(log)
    lines, identities = log.lines, set()
    for log.lines in (lines[:7], lines, lines[6:], lines[::-1]):
        (finding,) = scan(log).findings
        identities.add(finding.id)
    assert len(identities) == 1


def test_repeats_are_one_finding(log):
    for _ in range(4):
        intrusion(log)
    (finding,) = scan(log).findings
    assert (finding.details["repeats"], len(finding.details["repeated_in"])) == (4, 3)


def test_a_start_logged_twice_counts_once(log):
    log.start(WORD, SHELL, "/c dir")
    add(log, "Security", 4688, NewProcessId=hex(2000), NewProcessName=SHELL, ProcessId=hex(600))
    (finding,) = scan(log).findings
    assert (finding.details["process_count"], finding.details["repeats"]) == (2, 1)


def test_a_reused_process_id_does_not_join_trees(log):
    add(log, "Security", 4688, NewProcessId="0x10", NewProcessName=WORD, ProcessId="0x4")
    log.now += timedelta(minutes=1)
    before = list(log.lines)
    add(log, "Security", 4688, NewProcessId="0x10", NewProcessName=EXPLORER, ProcessId="0x4")
    log.now += timedelta(minutes=1)
    add(log, "Security", 4688, NewProcessId="0x20", NewProcessName=SHELL, ProcessId="0x10")
    assert scan(log).findings == []
    log.lines = [*before, log.lines[-1]]
    assert len(scan(log).findings) == 1


def test_an_events_time_is_not_the_file_time_inside_it(log):
    log.start(WORD, DROPPED)
    log.add(2, DROPPED, TargetFilename=r"C:\a.dll", CreationUtcTime="1999-01-01 00:00:00.000")
    (finding,) = scan(log).findings
    assert (finding.start[:10], "T1070.006" in finding.attack) == ("2026-03-01", True)


@pytest.mark.parametrize("switch", ["-EncodedCommand", "/e", "\N{EN DASH}enc", "\N{HORIZONTAL BAR}ec"])
def test_an_encoded_script_is_judged_by_what_it_says(log, switch):
    def run(script):
        log.lines.clear()
        encoded = base64.b64encode(script.encode("utf-16-le")).decode()
        log.start(EXPLORER, rf"{SYSTEM}\WindowsPowerShell\v1.0\powershell.exe", f"{switch} {encoded}")
        return scan(log).findings

    assert run("Get-ChildItem -Recurse | Measure-Object") == []
    assert "T1070.001" in run("Get-Date; Clear-EventLog Security")[0].attack


def test_what_administrators_do_adds_to_a_tree_and_raises_nothing_alone(log):
    ordinary(log, 3)
    add(log, "System", 7045, ServiceName="sync", ImagePath=DROPPED)
    for _ in range(10):
        add(log, "Security", 4625, LogonType=3, IpAddress="192.0.2.1", TargetUserName="ann")
    assert scan(log).findings == []
    log.start(rf"{SYSTEM}\services.exe", DROPPED)
    (finding,) = scan(log).findings
    assert {"T1036", "T1543.003", "T1110.001"} <= set(finding.attack)


def test_a_script_block_counts_for_its_process(log):
    add(log, "Microsoft-Windows-PowerShell/Operational", 4104, ScriptBlockText="vssadmin delete shadows /all")
    assert scan(log).findings[0].subject.endswith("powershell.exe (pid 9000)")


def test_the_notes_say_when_command_lines_are_missing(log):
    add(log, "Security", 4688, NewProcessId="0x10", NewProcessName=WORD, ProcessId="0x4")
    (coverage,) = scan(log).coverage
    assert "0 starts have a command line" in coverage.notes[0]
    assert "ProcessCreationIncludeCmdLine_Enabled" in coverage.notes[1]


def test_tokens_hold_no_host_user_tool_or_redaction_mark():
    def tokens(user, tool, host, mark):
        command = plain(rf"{tool}.exe \\{host}\share {tool} -enc {mark} C:\Users\{user}\Desktop\{tool}.dll")
        return start_tokens(rf"C:\Users\{user}\Desktop\{tool}.exe", SHELL, command)

    assert tokens("ann", "dumper", "dc1", "<ENCODED>") == tokens("bob", "viewer", "files", "")


def test_a_baseline_silences_routine_and_sharpens_what_is_new(log, tmp_path):
    def nightly():
        log.start(rf"{SYSTEM}\wbem\WmiPrvSE.exe", SHELL, f"/c inventory.bat {log.now:%Y%m%d%H%M%S}")

    ordinary(log, 300)
    nightly()
    (tmp_path / "week.jsonl").write_text("\n".join(log.lines))
    train("events", [str(tmp_path / "week.jsonl")], tmp_path / "desk.model")
    log.lines.clear()
    log.now += timedelta(days=1)
    nightly()
    assert (len(scan(log).findings), len(scan(log, model=tmp_path / "desk.model").findings)) == (1, 0)
    log.lines.clear()
    log.start(EXPLORER, r"C:\Users\user\Downloads\update.exe")
    assert scan(log).findings == []
    (finding,) = scan(log, model=tmp_path / "desk.model").findings
    assert any("in none of" in reason.text for reason in finding.reasons)


def test_the_last_of_two_baselines_counts(log, tmp_path):
    ordinary(log, 300)
    for name in ("without", "with"):
        (tmp_path / "week.jsonl").write_text("\n".join(log.lines))
        train("events", [str(tmp_path / "week.jsonl")], tmp_path / name)
        log.start(rf"{SYSTEM}\wbem\WmiPrvSE.exe", SHELL, "/c inventory.bat")
    (finding,) = scan(log, model=[tmp_path / "with", tmp_path / "without"]).findings
    assert finding == scan(log, model=tmp_path / "without").findings[0]
    assert scan(log, model=[tmp_path / "without", tmp_path / "with"]).findings == []


def write_labelled_logs(tmp_path):
    for label in ("benign", "attack"):
        for number in range(4):
            log = Log(datetime(2026, 3, 1, tzinfo=UTC))
            log.start(EXPLORER, rf"{SYSTEM}\{label}{'abcd'[number]}.exe", f"/{label}")
            ordinary(log, 9, number) if label == "benign" else intrusion(log)
            (folder := tmp_path / "logs" / label / str(number)).mkdir(parents=True)
            (folder / "log.jsonl").write_text("\n".join(log.lines))
    return log


def test_labelled_folders_train_a_model_that_evaluate_can_measure(tmp_path):
    log, inputs = write_labelled_logs(tmp_path), [str(tmp_path / "logs")]
    model, _ = train("events", inputs, tmp_path / "own.model")
    assert model.manifest.method == "ngrams"
    assert scan(log, model=tmp_path / "own.model").findings[0].model == model.name
    assert evaluate(tmp_path / "own.model", inputs).figures["AUC"].value > 0.95


def test_compare_races_methods_on_a_labelled_table(shared, tmp_path):
    table = pl.read_csv(shared / "events/tables/otrf.csv.gz", infer_schema=False)
    table.filter(pl.col("event_id") != "12").write_csv(tmp_path / "events.csv")
    results = compare(
        "events", [str(tmp_path / "events.csv")], ["ngrams", "svm"], TrainOptions(label="weak_label", folds=2)
    )
    assert {result.method for result in results if result.figures["AUC"].value > 0.8} == {"ngrams", "svm"}


def test_the_staged_intrusion_tops_a_real_log_that_training_never_saw(shared):
    findings = tocsin.scan(shared / "events/tables/jpcert_handson1.csv.gz").findings
    assert any("Intel\\Logs" in image for image in findings[0].details["images"])


def test_features_are_one_row_a_process(cli, examples, tmp_path):
    assert cli("features", examples / "desk-07-sysmon.jsonl", "-o", tmp_path / "rows.parquet").status == 0
    (row,) = pl.read_parquet(tmp_path / "rows.parquet").filter(pl.col("image").str.ends_with("whoami.exe")).to_dicts()
    assert "argument:-all" in row["ngrams"].split()
    assert "asks who it runs as" in row["behaviours"]


def test_the_manuals_commands(run_documented, shared, tmp_path):
    write_labelled_logs(tmp_path)
    (tmp_path / "last-month").symlink_to(tmp_path / "logs/benign")
    (tmp_path / "today").symlink_to(tmp_path / "logs/attack/0")
    table = pl.read_csv(shared / "events/tables/otrf.csv.gz", infer_schema=False)
    table.filter(pl.col("event_id") == "1").rename({"weak_label": "verdict"}).write_csv(tmp_path / "table.csv")
    run_documented("docs/events.md", tmp_path)
    assert (tmp_path / "own.model").exists()
