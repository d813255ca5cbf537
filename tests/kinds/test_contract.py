"""What every kind must do. A new kind adds one flagged sample to `samples`."""

import csv
import io
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import tocsin
from tocsin import render
from tocsin.detectors import KINDS, register
from tocsin.scanner import dispatch

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/stored/format-1"
TOY = "tests.kinds.toy"
LURE = "https://paypal.com.account-verify.secure-login.example/signin/update.php"
# Python runs `sitecustomize` as it starts, so this adds the toy kind to commands, workers and the service.
WITH_TOY = f"import tocsin.detectors; tocsin.detectors.register({TOY!r})"

every_kind = pytest.mark.parametrize("kind", [*KINDS, "toy"])


@pytest.fixture(scope="module", autouse=True)
def _toy(tmp_path_factory):
    (site := tmp_path_factory.mktemp("site")).joinpath("sitecustomize.py").write_text(WITH_TOY)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.pathsep.join([str(site), str(ROOT), os.environ.get("PYTHONPATH", "")]))
        register(TOY)
        yield
        del KINDS["toy"]


@pytest.fixture(scope="module")
def samples(examples, program, alarmist_model):
    """For each kind, a file's name and content, and the options under which it is flagged."""

    def example(name):
        return name, (examples / name).read_bytes(), {}

    traces = b"name,calls\nb,open write send close write send\n"
    return {
        "url": ("links.txt", f"{LURE}\n".encode(), {}),
        "pe": ("tool.exe", program.read_bytes(), {"model": alarmist_model}),
        "trace": ("traces.csv", traces, {"kind": "trace", "model": STORED / "trace.model"}),
        "table": ("rows.csv", b"size,proto\n9,udp\n", {"kind": "table", "model": STORED / "table.model"}),
        "file": ("tidy.bat", b"@echo off\nvssadmin delete shadows /all\n", {}),
        "mail": example("invoice.eml"),
        "network": example("conn.log"),
        "events": example("desk-07-sysmon.jsonl"),
        "metrics": example("desk-07-cpu.csv"),
        "toy": ("parcel", b"PARCEL\nALARM\nEND\n", {}),
    }


@pytest.fixture
def sample(samples, kind, tmp_path):
    name, content, options = samples[kind]
    (path := tmp_path / name).write_bytes(content)
    return path, options | {"offline": True}


def flagged(report, kind):
    return [finding for finding in report.findings if finding.kind == kind and finding.flagged]


@every_kind
def test_findings_are_whole_and_repeat_wherever_the_file_lies(kind, sample):
    path, options = sample
    report = tocsin.scan(path, **options)
    assert report.exit_status == 1
    assert all(one.title and one.reasons and one.model and 0 <= one.score <= 1 for one in flagged(report, kind))
    moved = tocsin.scan(tocsin.Source(f"elsewhere/{path.name}", path.read_bytes()), **options)
    assert [(one.id, one.score) for one in moved.findings] == [(one.id, one.score) for one in report.findings]


@every_kind
@pytest.mark.parametrize("format", render.FORMATS)
def test_every_format_shows_them(kind, sample, format):
    path, options = sample
    records = list(tocsin.Scanner(**options).scan(path))
    render.write(records, format, out := io.StringIO())
    first = flagged(tocsin.Report.of(records), kind)[0]
    if format in ("jsonl", "ocsf", "ecs"):
        assert all(map(json.loads, out.getvalue().splitlines()))
    elif format not in ("text", "html"):
        assert next(csv.reader(io.StringIO(out.getvalue())))
    # A timeline has only what has a time, and a finding need not name anything outside.
    assert first.id in out.getvalue() or format == "indicators" or (format == "timeline" and not first.start)


@every_kind
def test_a_case_can_hold_them(kind, sample):
    from tocsin.scanner.cases import CaseJoiner

    path, options = sample
    joiner, first = CaseJoiner({}), flagged(tocsin.scan(path, **options), kind)[0]
    for id in "ab":
        shared = tocsin.findings.Entities(hosts=["desk-07"])
        joiner.add(msgspec.structs.replace(first, id=id, entities=shared, start="2026-03-01T08:00:00Z", end=None))
    assert [case.findings for case in joiner.cases()] == [["a", "b"]]


@every_kind
def test_they_can_be_suppressed(kind, sample, tmp_path):
    path, options = sample
    (rules := tmp_path / "known.toml").write_text(f'[[suppress]]\nkind="{kind}"\nreason="known"\nexpires=2999-01-01')
    report = tocsin.scan(path, suppress=rules, **options)
    assert not flagged(report, kind)
    assert sum(record.suppressed for record in report.coverage)


@every_kind
def test_a_budget_of_its_own_is_taken_and_an_impossible_one_refused(kind, sample):
    path, options = sample
    assert tocsin.scan(path, false_alarms={kind: 0.5}, **options).coverage[-1].read
    if KINDS[kind].unit_is_a_period:
        assert tocsin.scan(path, false_alarms=2, **options).exit_status == 1
    else:
        with pytest.raises(tocsin.TocsinError, match="KIND=RATE"):
            tocsin.scan(path, false_alarms=2, **options)


@pytest.mark.slow
@every_kind
def test_workers_give_the_same(kind, sample, monkeypatch):
    path, options = sample
    alone = tocsin.scan(path, path, jobs=1, **options)
    monkeypatch.setattr(dispatch, "_WORTH_SHARING", -1)
    assert tocsin.scan(path, path, jobs=2, **options) == alone


@pytest.mark.slow
@every_kind
def test_damage_ends_in_coverage(kind, sample):
    path, options = sample
    whole, chance, scanner = path.read_bytes(), random.Random(0), tocsin.Scanner(**options)
    for _ in range(12):
        start = chance.randrange(len(whole))
        filler = chance.choice([bytes(64), chance.randbytes(64), None])
        content = whole[:start] + (filler + whole[start + 64 :] if filler else b"")
        report = tocsin.Report.of(scanner.scan(tocsin.Source(path.name, content)))
        assert report.coverage
        assert not [note for record in report.coverage for note in record.notes if "unexpected error" in note]


@pytest.fixture(scope="module")
def service_for_all(samples, start):
    return start(*(f"--model={options['model']}" for *_, options in samples.values() if "model" in options))


@every_kind
def test_the_service_scans_and_keeps_them(kind, sample, service_for_all):
    path, options = sample
    query = f"?kind={kind}" if "kind" in options else ""
    reply = service_for_all.upload(path.name, path.read_bytes(), f"/v1/scan{query}").raise_for_status().json()
    ids = {finding.id for finding in flagged(tocsin.scan(path, **options), kind)}
    assert ids <= {finding["id"] for finding in reply["findings"]}
    assert service_for_all.stored(kind=kind)["total"]


def test_a_whole_is_judged_from_its_parts():
    report = tocsin.scan(tocsin.Source("parcel", f"PARCEL\n{LURE}\nEND\n".encode()))
    whole, part = sorted(report.findings, key=lambda finding: finding.kind)
    assert (whole.flagged, part.parent, part.source) == (True, whole.id, "parcel!line")
    assert {record.source for record in report.coverage} == {"parcel", "parcel!line"}


@pytest.mark.parametrize("command", ["scan", "watch", "serve"])
def test_every_command_that_scans_has_a_kinds_options(command):
    shown = subprocess.run([sys.executable, "-m", "tocsin", command, "--help"], capture_output=True, text=True).stdout
    assert all(flag in shown for flag in ("--alarm-word WORD", "--false-alarms", "--block", "--local", "--learn"))


def test_an_option_reaches_its_kind(cli):
    assert cli("scan", "-", "--alarm-word", "BELL", stdin=b"PARCEL\nBELL\nEND\n").status == 1
