"""`tocsin scan` as a user runs it."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile

import pytest

FINDING_FIELDS = {"type", "schema", "id", "kind", "source", "subject", "verdict", "score", "title", "reasons", "start"}
FINDING_FIELDS |= {"end", "attack", "false_alarms", "model", "entities", "details"}


@pytest.fixture
def clean_log(examples, tmp_path):
    path = tmp_path / "case" / "clean"
    path.parent.mkdir()
    lines = (examples / "conn.log").read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if "10.0.0.7" not in line))
    return path


def test_the_examples_are_one_story(cli, examples):
    run = cli("scan", examples, "--format", "jsonl")
    assert run.status == 1
    findings = {finding["id"]: finding for finding in run.records("finding")}
    assert all(set(finding) >= FINDING_FIELDS and finding["reasons"] for finding in findings.values())
    story = run.records("case")[0]
    assert {findings[id]["kind"] for id in story["findings"]} == {"mail", "url", "events", "metrics", "network"}
    assert {"desk-07", "203.0.113.9"} <= set(story["joined_by"])
    assert {record["status"] for record in run.records("coverage")} <= {"assessed", "ignored"}


def test_the_examples_are_what_their_generator_makes(examples, tmp_path):
    subprocess.run([sys.executable, "-m", "tools.examples", tmp_path], cwd=examples.parent, check=True)
    made = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert made == {path.name: path.read_bytes() for path in examples.iterdir() if path.name != "README.md"}


def test_text_has_no_live_link_and_ends_with_the_coverage(cli, examples):
    text = cli("scan", examples).stdout
    assert "https://" not in text
    assert "hxxps://files[.]example[.]net" in text
    assert text.index("Case:") < text.index("Assessed")


def test_a_clean_log_beside_clutter_exits_0(cli, clean_log):
    (clean_log.parent / "notes.txt").write_text("Collected on Monday.\n")
    run = cli("scan", clean_log.parent)
    assert (run.status, run.stderr) == (0, "")
    assert "Ignored: 1 file" in run.stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"Collected on Monday.\n", "prose without links"),
        (b"\xd4\xc3\xb2\xa1\x02", "cut off"),
    ],
)
def test_what_cannot_be_read_exits_2_with_its_cause(cli, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "case.zip2").write_bytes(content)
    run = cli("scan", "case.zip2", "--format", "jsonl", cwd=tmp_path)
    assert run.status == 2
    assert "case.zip2" in run.stderr
    assert cause in run.stderr
    assert [record["status"] for record in run.records("coverage")] == ["unassessed"]


@pytest.mark.parametrize("carrier", ["macro", "script", "pdf"])
def test_a_file_that_can_carry_an_attack_is_not_clutter(cli, clean_log, carrier):
    if carrier == "macro":
        with zipfile.ZipFile(clean_log.parent / "invoice", "w") as document:
            document.writestr("[Content_Types].xml", "<Types/>")
            document.writestr("word/vbaProject.bin", "")
    else:
        name, content = ("run.ps1", "Get-Date\n") if carrier == "script" else ("paper", "%PDF-1.7\n")
        (clean_log.parent / name).write_text(content)
    run = cli("scan", clean_log.parent)
    assert run.status == 2
    assert {"macro": "macros", "script": "a script", "pdf": "cut off"}[carrier] in run.stdout


def test_a_folder_with_nothing_to_assess_exits_2(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("Collected on Monday.\n")
    assert cli("scan", tmp_path).status == 2


def test_standard_input(cli, examples):
    run = cli("scan", "-", "--format", "jsonl", stdin=gzip.compress((examples / "conn.log").read_bytes()))
    assert {finding["source"] for finding in run.records("finding")} == {"<stdin>"}


@pytest.mark.parametrize(
    "wrong",
    [("--kind", "fax"), ("--timezone", "Mars"), ("--model", "absent"), ("--model", __file__), ("--alias", "desk")],
)
def test_a_wrong_call_leaves_the_earlier_output(cli, examples, tmp_path, wrong):
    (tmp_path / "out").write_text("earlier")
    run = cli("scan", examples, "-o", tmp_path / "out", *wrong)
    assert run.status == 2
    assert wrong[1] in run.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_evidence_is_never_the_output(cli, clean_log):
    before = clean_log.read_bytes()
    run = cli("scan", clean_log, "-o", clean_log.name, cwd=clean_log.parent)
    assert (run.status, "is also an input" in run.stderr, clean_log.read_bytes()) == (2, True, before)


def test_a_bare_domain_is_a_missing_file_with_a_hint(cli):
    assert "if example.com is a link" in cli("scan", "example.com").stderr
    assert (cli("scan", "case.zip").stderr, cli("scan", "example.com", "--kind", "url").stderr) == ("", "")


def test_options_come_from_the_command_then_variables_then_the_file(cli, clean_log, tmp_path):
    (tmp_path / "config.toml").write_text('local = "10.0.0.0/24"\n[scan]\nformat = "csv"\n')
    arguments = ("--config", tmp_path / "config.toml", "scan", clean_log)
    assert cli(*arguments).stdout.startswith('"type"')
    from_variable = cli(*arguments, env={"TOCSIN_FORMAT": "jsonl"})
    assert "local networks: 10.0.0.0/24" in from_variable.records("coverage")[0]["notes"]
    assert cli(*arguments, "--format", "text", env={"TOCSIN_FORMAT": "jsonl"}).stdout.startswith("Assessed")
    (tmp_path / "config.toml").write_text('fromat = "csv"\n')
    assert "fromat" in cli(*arguments).stderr


@pytest.mark.unix
@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and Unix signals")
class TestInterruptions:
    COMMAND = (sys.executable, "-m", "tocsin", "scan")

    def test_a_full_disk(self, cli, examples):
        run = cli("scan", examples / "conn.log", "-o", "/dev/full")
        assert run.status == 2
        assert "no space" in run.stderr

    def test_a_closed_pipe(self, examples):
        reading, writing = os.pipe()
        os.close(reading)
        done = subprocess.run([*self.COMMAND, examples / "conn.log"], stdout=writing, stderr=subprocess.PIPE)
        os.close(writing)
        assert (done.returncode, done.stderr) == (1, b"")

    def test_ctrl_c(self, tmp_path):
        (tmp_path / "out").write_text("earlier")
        process = subprocess.Popen(
            [*self.COMMAND, "-", "-o", tmp_path / "out"], stdin=subprocess.PIPE, stderr=subprocess.PIPE
        )
        # More than a pipe holds, so the scan is under way when this returns.
        process.stdin.write(bytes(1 << 21))
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)
        assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_help_loads_nothing_heavy():
    code = "import sys, tocsin.cli.main as cli; cli.build(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "polars", "numba", "sklearn", "fastapi"} & set(loaded)


def test_completion_is_offered(cli):
    run = cli(env={"_TOCSIN_COMPLETE": "complete_bash", "COMP_WORDS": "tocsin sc", "COMP_CWORD": "1"})
    assert run.stdout.split() == ["scan"]


def test_a_folder_of_real_evidence(cli, shared, benign_programs, tmp_path):
    (tmp_path / "model").write_bytes(gzip.decompress((shared / "pe/ember2024/EMBER2024_all.model.gz").read_bytes()))
    case = tmp_path / "case"
    case.mkdir()
    (case / "links").write_text("https://www.example.org/\nhttps://example.net/news\n")
    for path in (
        shared / "network/pcaps/wikipedia.pcap",
        shared / "network/ctu-malware/nmap-scans.conn.json.gz",
        shared / "metrics/nab_cpu/realAWSCloudwatch/ec2_cpu_utilization_ac20cd.csv.gz",
        shared / "events/formats/sysmon.evtx.gz",
        *sorted(benign_programs.glob("*.pyd"))[:3],
    ):
        shutil.copyfile(path, case / path.name)
    run = cli("scan", case, "--model", tmp_path / "model", "--format", "jsonl")
    coverage = run.records("coverage")
    assert {record["kind"] for record in coverage} == {"url", "pe", "network", "metrics", "events"}
    assert all(record["read"] for record in coverage), json.dumps(coverage)
    assert 1 <= sum(finding["subject"] == "172.16.1.11" for finding in run.records("finding")) <= 3
