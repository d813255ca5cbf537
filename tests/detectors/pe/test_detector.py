import csv
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import lightgbm
import numpy as np
import pefile
import polars as pl
import pytest
from sklearn.feature_extraction import FeatureHasher

import tocsin
from tests.launching import home_variables
from tocsin.detectors.pe.judging import evidence
from tocsin.ember import published
from tocsin.ember.features.ember import EMBER2024
from tocsin.ember.features.extract import extract
from tocsin.intake.source import Source

from .damage import damaged, structures
from .marks import on_real_programs


def test_scores_equal_the_reference(shared, benign_programs, ember_model):
    with (shared / "pe/ember2024/benign_scores.csv").open() as file:
        expected = {row["sha256"]: float(row["s"]) for row in csv.DictReader(file)}
    detector = tocsin.Scanner(model=ember_model).assessor.detector("pe")
    model, compared = detector.verdicts, 0
    for path in benign_programs.glob("*_*"):
        record = extract(path.read_bytes()).record
        if record.sha256 in expected:
            assert model.judge(record, None, False).score == pytest.approx(expected[record.sha256], abs=1e-6)
            compared += 1
    assert compared >= 200


def test_a_model_in_the_published_format_flags_what_it_learnt_with_lightgbms_scores(built_programs, small_model):
    paths = sorted(built_programs.glob("*_*"))
    findings = {Path(one.source): one for one in tocsin.scan(*paths, model=small_model, all=True).findings}
    rows = EMBER2024.vectorise([extract(path.read_bytes()).record for path in paths])
    for path, score in zip(paths, lightgbm.Booster(model_file=small_model).predict(rows), strict=True):
        finding, data = findings[path], path.read_bytes()
        assert (finding.score, finding.flagged) == (score, path.suffix == ".exe")
        assert (finding.reasons[0].weight > 0) == finding.flagged
        assert finding.details["sha256"] == hashlib.sha256(data).hexdigest()
        assert finding.details["imphash"] == pefile.PE(data=data).get_imphash()


@on_real_programs
def test_a_finding_has_the_models_score_its_reasons_and_the_evidence(corpus, ember_model):
    signed_program = next(
        row["path"] for row in corpus if (row["signed"], row["arch"], row["dotnet"]) == ("1", "x64", "0")
    )
    (finding,) = tocsin.scan(signed_program, model=ember_model, all=True).findings
    data = signed_program.read_bytes()
    row = EMBER2024.vectorise([extract(data).record])
    assert finding.score == lightgbm.Booster(model_file=ember_model).predict(row)[0]
    assert finding.verdict == "unflagged"
    assert finding.details["sha256"] == hashlib.sha256(data).hexdigest() == finding.entities.hashes[0]
    assert finding.details["imphash"] == pefile.PE(data=data).get_imphash()
    assert finding.details["signer"] in finding.details["evidence"][0]
    assert "revocation was not checked" in finding.details["evidence"][0]
    assert len(finding.reasons) == 5
    assert all(reason.weight < 0 for reason in finding.reasons)


@on_real_programs
def test_a_wider_budget_flags_with_pictures_and_allow_silences(corpus, ember_model, tmp_path):
    executables = [row["path"] for row in corpus if row["dll"] == "0"][:12]
    flagged = tocsin.scan(*executables, model=ember_model, false_alarms=0.9).findings
    assert flagged
    assert all(finding.false_alarms.per == "executable" and finding.reasons[0].weight > 0 for finding in flagged)
    assert len(flagged[0].pictures) == 2
    allowed = tmp_path / "known.txt"
    allowed.write_text("".join(f"{finding.details['sha256'].upper()}  a.exe\n" for finding in flagged))
    assert tocsin.scan(*executables, model=ember_model, false_alarms=0.9, allow=allowed).exit_status == 0


def test_a_hashed_column_is_traced_to_its_import(program):
    record = extract(program.read_bytes()).record
    library, name = record.every_import()[0]
    term = f"{library.lower()}:{name}"
    (bucket,) = FeatureHasher(1024, input_type="string").transform([[term]]).indices
    assert term in EMBER2024.describe(record, EMBER2024.columns.index(f"functions.{bucket}"), 1)


def test_every_column_can_be_put_into_words(program):
    record = extract(program.read_bytes()).record
    (row,) = EMBER2024.vectorise([record])
    assert all(EMBER2024.describe(record, column, row[column]) for column in np.flatnonzero(row))


def test_imports_suggest_injection_only_together(program):
    record = extract(program.read_bytes()).record
    record.imports = {"kernel32.dll": ["VirtualAllocEx", "WriteProcessMemory"]}
    assert evidence.capabilities(record) == []
    record.imports["kernel32.dll"].append("CreateRemoteThreadEx")
    assert [each["attack"] for each in evidence.capabilities(record)] == ["T1055"]


def test_without_a_model_the_evidence_is_shown_and_the_file_is_unassessed(cli, program):
    run = cli("scan", program, "--offline")
    assert run.status == 2
    assert "tocsin models pull" in run.stdout
    (coverage,) = tocsin.scan(program, offline=True).coverage
    assert coverage.status == "unassessed"
    assert any("signature" in note for note in coverage.notes)


@pytest.mark.parametrize(
    ("kept", "status", "cause"), [(100, "unassessed", "not a readable"), (5000, "partial", "cut off")]
)
def test_a_truncated_program_names_the_cause(program, alarmist_model, kept, status, cause):
    report = tocsin.scan(Source("cut.exe", program.read_bytes()[:kept]), model=alarmist_model)
    assert report.coverage[0].status == status
    assert cause in report.coverage[0].notes[0]


def test_damaged_programs_end_in_a_result_or_a_cause(program, alarmist_model):
    data = program.read_bytes()
    spans = structures(data)
    copies = [Source(str(seed), damaged(data, spans, seed)) for seed in range(150)]
    report = tocsin.scan(*copies, model=alarmist_model, jobs=1)
    assert len(report.coverage) == len(copies)
    assert not [note for coverage in report.coverage for note in coverage.notes if "unexpected" in note]


def test_a_hung_parser_is_stopped(program, alarmist_model, monkeypatch):
    def spin(self):
        while True:
            pass

    monkeypatch.setattr(pefile.PE, "parse_rich_header", spin)
    (coverage,) = tocsin.scan(program, model=alarmist_model, time_limit=0.3).coverage
    assert coverage.status == "unassessed"
    assert "longer than the limit" in coverage.notes[0]


def test_a_file_that_is_no_model_is_named(program, tmp_path):
    (tmp_path / "odd.model").write_text("tree\nversion=v4\n")
    (coverage,) = tocsin.scan(program, model=tmp_path / "odd.model").coverage
    assert coverage.status == "unassessed"
    assert "odd.model: damaged LightGBM model" in coverage.notes[0]


def test_features_writes_each_feature_set(cli, program, tmp_path):
    for options, width in (((), 2568), (("--features", "compact"), 1024)):
        assert cli("features", program, *options, "-o", tmp_path / "out.parquet").status == 0
        assert pl.read_parquet(tmp_path / "out.parquet").shape == (1, 2 + width)


@pytest.fixture
def hub(tmp_path):
    """A loopback stand-in for the model hub, and the environment that points tocsin at it."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(self.path)
            self.send_response(
                200 if self.path.endswith(f"{published.REPOSITORY}/resolve/main/{published.FILE_NAME}") else 404
            )
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", f'"{published.SHA256}"')
            self.send_header("Content-Length", str(len(server.content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(server.content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.requests = b"", []
        server.env = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_OFFLINE": "0"}
        # A wait too long for a socket, as some mirrors ask for, must not stop the download.
        server.env["HF_HUB_ETAG_TIMEOUT"] = "1500000000"
        server.env |= home_variables(tmp_path) | {"NO_PROXY": "127.0.0.1"}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_first_scan_downloads_the_model_and_says_so(cli, hub, program, ember_model):
    hub.content = ember_model.read_bytes()
    first = cli("scan", program, "--all", "--format", "jsonl", env=hub.env)
    assert (first.status, "Downloading" in first.stderr) == (0, True)
    assert json.loads(first.stdout.splitlines()[0])["model"].startswith("EMBER2024_all")
    hub.requests.clear()
    assert cli("models", "pull", env=hub.env).status == 0
    assert hub.requests == []


def test_a_download_with_another_checksum_is_discarded(cli, hub, small_model, tmp_path):
    hub.content = small_model.read_bytes()
    run = cli("models", "pull", env=hub.env)
    assert (run.status, "SHA-256" in run.stderr) == (2, True)
    assert not list(tmp_path.rglob("*.model"))


def test_irregular_tables_past_the_limit_are_refused(program, monkeypatch):
    monkeypatch.setattr("tocsin.ember.reading.parser._MOST_STRUCTURES", 30)
    (coverage,) = tocsin.scan(program, offline=True).coverage
    assert "more than the limit of 30 entries" in coverage.notes[0]
