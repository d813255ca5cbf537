"""Files that a release wrote must open in every later one. Add a folder for each new format, and change none."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

import tocsin
from tools.examples.events import SYSTEM, Log

pytestmark = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name
)


def test_a_baseline_of_traffic(folder, examples):
    worst = tocsin.scan(examples / "conn.log", model=folder / "network.model").findings[0]
    assert worst.details["peers"] == ["203.0.113.9"]
    assert any("never seen" in reason.text for reason in worst.reasons)


def test_a_baseline_of_counters(folder, examples):
    report = tocsin.scan(examples / "desk-07-cpu.csv", model=folder / "metrics.model")
    assert "judged against the baseline given" in report.coverage[0].notes
    assert report.findings[0].start == "2026-03-01T08:20:00Z"


def test_a_classifier_of_tables(folder):
    rows = tocsin.Source("rows", b"size,proto\n1,tcp\n9,udp\n")
    (finding,) = tocsin.scan(rows, kind="table", model=folder / "table.model").findings
    assert (finding.subject, finding.details["label"]) == ("2", "attack")


def write_sample(folder, name, step):
    """A hex dump with its disassembly, which between them fill every view."""
    rows = (bytes(at * step % 251 for at in range(start, start + 16)) for start in range(0, 4096, 16))
    dump = [f"{0x401000 + 16 * number:08X} {row.hex(' ').upper()}" for number, row in enumerate(rows)]
    (folder / f"{name}.bytes").write_text("\n".join(dump))
    listing = f"""\
HEADER:00400000\t\t\t\t; Format : Portable executable
.text:00401000\t\t\t\tstart\t\tproc near
.text:00401000 55\t\t\t\tpush\tebp
.text:00401001 8B 45 08\t\t\t\t{"mov" if step % 2 else "lea"}\teax, [ebp+{step}]
.text:00401004 FF 15 00 20 40 00\t\t\tcall\tds:Api{step}
.text:0040100A C3\t\t\t\tretn
.idata:00402000 ?? ?? ?? ??\t\t\textrn Api{step}:dword
"""
    (folder / f"{name}.asm").write_text(listing)


def test_an_index_knows_its_sample_in_every_view(folder, cli, tmp_path):
    write_sample(tmp_path, "query", 3)
    same, other = cli("similar", tmp_path, "--in", folder / "samples.index", "--format", "jsonl").records("match")
    assert (same["file"], same["identical"], other["likeness"] < 0.6) == ("samples/three.asm", True, True)
    assert same["views"] == dict.fromkeys(("bytes", "opcodes", "imports", "listing", "callgraph", "image"), 1)


def test_a_classifier_of_traces(folder):
    traces = tocsin.Source("traces", b"name,calls\na,open read close open read\nb,open write send close write send\n")
    (finding,) = tocsin.scan(traces, kind="trace", model=folder / "trace.model").findings
    assert (finding.subject, finding.details["label"]) == ("b", "malicious")
    assert finding.score == pytest.approx(0.99468977)


def test_a_baseline_of_event_logs_still_knows_its_routine(folder, examples):
    log = Log(datetime(2026, 4, 1, tzinfo=UTC))
    log.start(rf"{SYSTEM}\wbem\WmiPrvSE.exe", rf"{SYSTEM}\cmd.exe", "/c inventory.bat 20260401")
    key = r"HKLM\Software\Microsoft\Windows NT\CurrentVersion\Winlogon\Shell"
    log.add(13, rf"{SYSTEM}\reg.exe", EventType="SetValue", TargetObject=key, Details="kiosk.exe")
    routine, baseline = tocsin.Source("log", "\n".join(log.lines).encode()), folder / "events-baseline.model"
    assert (len(tocsin.scan(routine).findings), tocsin.scan(routine, model=baseline).findings) == (2, [])
    assert len(tocsin.scan(examples / "desk-07-sysmon.jsonl", model=baseline).findings) == 1


def test_a_model_of_labelled_event_logs(folder, examples):
    (finding,) = tocsin.scan(examples / "desk-07-sysmon.jsonl", model=folder / "events.model").findings
    assert finding.model != tocsin.scan(examples / "desk-07-sysmon.jsonl").findings[0].model


def test_a_baseline_of_a_table_scores_as_it_did(folder):
    rows = tocsin.Source("rows", b"size,time\n50,0.5\n900,3\n")
    findings = tocsin.scan(rows, kind="table", all=True, model=folder / "table-baseline.model").findings
    assert [finding.score for finding in findings] == pytest.approx([0.81495906, 0.23508635])


def test_an_update_of_the_link_model_scores_as_it_did_and_claims_no_rate(folder):
    [finding] = tocsin.scan(
        "https://river-app.example/doc/77", all=True, model=folder / "url-correction.model"
    ).findings
    assert (finding.score, finding.false_alarms) == (pytest.approx(0.99978346), None)
