import json
import random
import shutil
import subprocess

import polars as pl
import pytest

import tocsin
from tocsin.detectors.learning.trainer import TrainOptions, trainer_for
from tocsin.errors import TocsinError
from tocsin.intake.source import Source
from tocsin.options import ScanOptions
from tocsin.training.workflows import evaluate, train

COMMON = ["NtClose", "NtOpenKey", "LdrLoadDll", "NtQueryValueKey", "GetSystemInfo", "NtReadFile"]
INJECTION = ["NtOpenProcess", "NtWriteVirtualMemory", "CreateRemoteThread"]


def calls(seed, hostile):
    rng = random.Random(seed)
    return rng.choices(COMMON, k=12) + INJECTION * hostile + rng.choices(COMMON, k=12)


def report(names):
    processes = [{"calls": []}, {"calls": [{"api": name, "arguments": {}} for name in names]}]
    target = {"file": {"name": "sample.exe", "sha256": "ab" * 32}}
    return json.dumps({"target": target, "behavior": {"processes": processes}}).encode()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    root = tmp_path_factory.mktemp("reports")
    for hostile, label in enumerate(("benign", "injector")):
        (root / label).mkdir()
        for seed in range(15):
            (root / label / f"{seed}.json").write_bytes(report(calls(seed + 100 * hostile, hostile)))
    train("trace", [str(root)], root / "trace.model", TrainOptions(folds=3))
    return root / "trace.model"


def test_a_report_is_flagged_for_the_calls_that_set_it_apart(model):
    (finding,) = tocsin.scan(Source("report.json", report(calls(999, True))), model=model).findings
    assert (finding.kind, finding.subject, finding.details["label"]) == ("trace", "sample.exe", "injector")
    assert finding.entities.hashes == ["ab" * 32]
    assert any(name in finding.reasons[0].text for name in INJECTION)
    assert tocsin.scan(Source("report.json", report(calls(998, False))), model=model).exit_status == 0


def test_another_tracers_calls_do_not_look_clean(model):
    result = tocsin.scan(Source("report.json", report(["HeapAlloc", "HeapFree", "NtClose"])), model=model)
    assert result.exit_status != 0
    assert "another tracer" in result.coverage[0].notes[0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cuckoo_malicious_report.json.gz", "hid from the sandbox"),
        ("avast_summary_report.json.gz", "summary of counts"),
        ("cuckoo_benign_report.json.gz", "tocsin train trace"),
    ],
)
def test_real_reports_without_calls_or_a_model_are_unassessed(shared, name, cause):
    (coverage,) = tocsin.scan(shared / "trace" / name).coverage
    assert (coverage.kind, coverage.status) == ("trace", "unassessed")
    assert cause in coverage.notes[0]


def test_capes_anomalies_are_not_calls(model):
    (coverage,) = tocsin.scan(Source("report.json", report(["", ""])), model=model).coverage
    assert (coverage.status, "no API call" in coverage.notes[0]) == ("unassessed", True)


def test_reasons_are_the_same_alone_and_in_a_table(model):
    rows = [f"s{seed},{' '.join(calls(seed + 700, seed % 2))}\n" for seed in range(4)]

    def reasons(chosen):
        found = tocsin.scan(Source("t.csv", "".join(["name,calls\n", *chosen]).encode()), model=model).findings
        return {finding.subject: finding.reasons for finding in found}

    assert reasons(rows) == reasons(rows[1:2]) | reasons(rows[3:]) != {}


def test_a_word_among_a_tables_numbers_does_not_hide_its_header(model):
    rows = [f"s{seed},{label},{' '.join(calls(seed, False))}" for seed, label in enumerate(("broken", 0, 1, 0, 1))]
    (coverage,) = tocsin.scan(Source("t.csv", "\n".join(["name,label,calls", *rows]).encode()), model=model).coverage
    assert (coverage.kind, coverage.read) == ("trace", 5)


def test_a_cut_off_report_names_the_cause(model):
    (coverage,) = tocsin.scan(Source("report.json", report(COMMON)[:-20]), model=model).coverage
    assert "cut off" in coverage.notes[0]


ROWS = [(f"s{seed}.exe", calls(seed + 500, seed == 1)[: 27 - seed]) for seed in range(3)]
LAYOUTS = {
    "one column": "name;Calls\n" + "".join(f"{name};{' '.join(names)}\n" for name, names in ROWS),
    "numbered columns": f"Exported traces\nname,{','.join(map(str, range(30)))}\n"
    + "".join(f"{name},{','.join(names)}\n\n" for name, names in ROWS),
    "no header": "".join(f"{name},{'0' * 32},{','.join(names)},,\n" for name, names in ROWS),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_table_layout_gives_the_same_traces(model, layout):
    result = tocsin.scan(Source("traces.csv", LAYOUTS[layout].encode()), model=model, all=True)
    assert {each.subject: each.details["calls"] for each in result.findings} == {name: len(row) for name, row in ROWS}
    assert [each.subject for each in result.findings if each.flagged] == ["s1.exe"]


@pytest.mark.parametrize(("name", "rows"), [("MalBehavD-V1", 2570), ("adfa_ld", 5951), ("benign_API_dataset", 314)])
def test_the_public_tables_are_recognised_and_read(shared, name, rows):
    from tocsin.detectors.routing import route
    from tocsin.detectors.trace.reading import read_traces

    path = shared / "trace" / f"{name}.csv.gz"
    (recording,), _ = route([Source(name, path)])
    traces = list(read_traces(recording.parts[0], ScanOptions()))
    assert (recording.kind, len(traces) + recording.parts[0].coverage.skipped) == ("trace", rows)


def labelled_table(path, seeds, labels=("benign", "injector")):
    rows = [f"{labels[seed % len(labels)]},{' '.join(calls(seed, seed % 2))}\n" for seed in seeds]
    path.write_text("".join(["label,calls\n", *rows]))
    return [str(path)]


def test_only_true_copies_count_as_seen_in_training(tmp_path):
    old, new = labelled_table(tmp_path / "old.csv", range(20)), labelled_table(tmp_path / "new.csv", range(17, 50))
    train("trace", old, tmp_path / "model", TrainOptions(folds=2))
    result = evaluate(tmp_path / "model", new)
    assert (result.rows, result.notes) == (30, ["3 rows that were also in training were left out"])
    model, result = train("trace", old, tmp_path / "model", TrainOptions(folds=2, test=tuple(new)))
    assert (model.manifest.card.data.startswith("17 rows"), result.rows) == (True, 33)


@pytest.mark.parametrize("name", ["run.{}.json", "run.{}", "reports\\RUN.{}.json"])
def test_a_table_of_labels_names_files_with_or_without_folder_and_extension(tmp_path, name):
    (tmp_path / "reports").mkdir()
    for seed in range(4):
        (tmp_path / "reports" / f"run.{seed}.json").write_bytes(report(calls(seed, False)))
    (tmp_path / "labels.csv").write_text("".join(f"{name.format(seed)},{'abba'[seed]}\n" for seed in range(4)))
    dataset = trainer_for("trace").load([str(tmp_path / "reports")], TrainOptions(label=str(tmp_path / "labels.csv")))
    assert dataset.labels.tolist() == list("abba")


def test_labels_count_in_any_letter_case(tmp_path):
    data = labelled_table(tmp_path / "rows.csv", range(20), ("Benign", "injector", "benign", "INJECTOR"))
    assert train("trace", data, tmp_path / "model", TrainOptions(folds=2))[1].actual == ["Benign", "injector"]


@pytest.mark.parametrize("option", ["group", "time"])
def test_a_split_that_cannot_be_made_is_refused(tmp_path, option):
    data = labelled_table(tmp_path / "rows.csv", range(20))
    with pytest.raises(TocsinError, match=f"--{option} does not apply"):
        train("trace", data, tmp_path / "model", TrainOptions(**{option: "day"}))


@pytest.mark.parametrize("layout", ["one column", "numbered columns"])
def test_the_header_between_joined_tables_is_no_trace(model, layout):
    joined = LAYOUTS[layout] + LAYOUTS[layout].removeprefix("Exported traces\n")
    (coverage,) = tocsin.scan(Source("traces.csv", joined.encode()), model=model).coverage
    assert (coverage.status, coverage.read) == ("assessed", 6)


def test_a_table_is_recognised_when_its_first_trace_is_long(model):
    table = f"name,calls\nlong,{' '.join(calls(1, True) * 1000)}\n"
    (finding,) = tocsin.scan(Source("traces.csv", table.encode()), model=model, all=True).findings
    assert finding.details["calls"] == 27_000


def register_trace(family, seed):
    """The same calls in every family; only the values differ."""
    values = [random.Random(f"{family if at % 4 else seed} {at}").getrandbits(32) for at in range(40)]
    lines = [
        {"api": COMMON[at % 6], "before": {"EAX": hex(value)}, "after": {"rsi": value}}
        for at, value in enumerate(values)
    ]
    return "\n".join(map(json.dumps, lines)).encode()


def test_register_values_tell_apart_families_with_the_same_calls(tmp_path):
    for family in ("first", "second"):
        (tmp_path / family).mkdir()
        for seed in range(6):
            (tmp_path / family / f"{seed}.jsonl").write_bytes(register_trace(family, f"{family}{seed}"))
    model, _ = train("trace", [str(tmp_path)], tmp_path / "values.model", TrainOptions(views=("registers",), folds=2))
    assert model.manifest.method == "nearest"
    traces = [Source(family, register_trace(family, "new")) for family in ("second", "third")]
    findings = tocsin.scan(*traces, model=tmp_path / "values.model", all=True).findings
    assert {finding.source: finding.details["label"] for finding in findings} == {
        "second": "second",
        "third": "unknown",
    }


def built(tmp_path, body):
    pytest.importorskip("speakeasy", reason="needs the emulate extra")
    if not (compiler := shutil.which("i686-w64-mingw32-gcc")):
        pytest.skip("needs MinGW")
    source = f"#include <windows.h>\nvoid start(void) {{ {body} }}"
    command = [compiler, "-xc", "-", "-nostdlib", "-e_start", "-lkernel32", "-o", tmp_path / "a.exe"]
    subprocess.run(command, input=source.encode(), check=True)
    return tmp_path / "a.exe"


def test_emulation_records_registers_and_touches_no_real_file(cli, tmp_path):
    target = tmp_path / "written.txt"
    path = built(
        tmp_path,
        f'CreateFileA("{target}", GENERIC_WRITE, 0, 0, CREATE_ALWAYS, 0, 0); lstrlenA("seven77"); ExitProcess(0);',
    )
    run = cli(
        "features", path, "--kind", "trace", "--emulate", "--export", tmp_path / "out", "-o", tmp_path / "t.parquet"
    )
    assert (run.status, "stopped" in run.stderr) == (0, False), run.stderr
    assert pl.read_parquet(tmp_path / "t.parquet")["calls"][0].split() == ["CreateFileA", "lstrlenA", "ExitProcess"]
    (trace,) = (tmp_path / "out").iterdir()
    assert json.loads(trace.read_text().splitlines()[1])["after"]["eax"] == 7
    assert not target.exists()
    assert "--emulate" in tocsin.scan(path, kind="trace").coverage[0].notes[0]


def test_an_endless_program_is_stopped_and_keeps_its_calls(tmp_path, monkeypatch):
    monkeypatch.setattr("tocsin.detectors.trace.emulation.SECONDS", 1)
    path = built(tmp_path, "GetTickCount(); for (;;);")
    dataset = trainer_for("trace").load([str(path)], TrainOptions(scan=tocsin.Scanner(emulate=True).options))
    assert dataset.rows[0].views["calls"].sequence == "GetTickCount"
    assert "limit" in dataset.notes[0]


def test_the_manuals_commands(run_documented, model, tmp_path):
    shutil.copytree(model.parent, tmp_path / "reports", ignore=shutil.ignore_patterns("*.model"))
    rows = [f"{('benign', 'injector')[seed % 2]},{' '.join(calls(seed, seed % 2))}" for seed in range(30)]
    (tmp_path / "calls.csv").write_text("\n".join(["family,calls", *rows]))
    (tmp_path / "report.json").write_bytes(report(calls(999, True)))
    for family, call in (("sleeper", "Sleep({})"), ("setter", "SetLastError({})")):
        (folder := tmp_path / "programs" / family).mkdir(parents=True)
        for number in range(1, 4):
            lengths = "".join(f'lstrlenA("{"a" * (20 * number + more)}");' for more in range(12))
            body = f"{lengths} {call.format(number)}; ExitProcess(0);"
            built(tmp_path, body).rename(folder / f"{number}.exe")
    shutil.copy(folder / "1.exe", tmp_path / "new.exe")
    run_documented("docs/trace.md", tmp_path, env={"TOCSIN_JOBS": "1"})
    assert len(list((tmp_path / "traces").iterdir())) == 1
