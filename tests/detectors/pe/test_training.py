"""Training verdicts. No malware is at hand, so executables stand in for the malicious class."""

import gzip
import io
import json
import shutil
import subprocess
import sys
import tarfile

import lightgbm
import pytest

import tocsin
from tocsin.detectors.learning.trainer import TrainOptions, trainer_for
from tocsin.detectors.pe.reading.specimen import Specimen
from tocsin.ember.features.ember import EMBER2024
from tocsin.errors import TocsinError
from tocsin.options import ScanOptions
from tocsin.training.workflows import evaluate, train

from .marks import on_real_programs

ONE_JOB = ScanOptions(jobs=1)


def relabelled(path):
    rows = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    return [row | {"label": int("DLL" not in row["header"]["coff"]["characteristics"])} for row in rows]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


@pytest.fixture(scope="module")
def folders(corpus, tmp_path_factory):
    root = tmp_path_factory.mktemp("samples")
    for name, is_dll in (("benign", "1"), ("malicious", "0")):
        (root / name).mkdir()
        for row in [row for row in corpus if row["dll"] == is_dll][:25]:
            shutil.copy(row["path"], root / name)
    return root


@on_real_programs
def test_a_model_from_2018_rows_in_their_archive_scans_real_programs(shared, folders, tmp_path):
    rows = relabelled(shared / "pe/ember2018_layout_benign.jsonl.gz")
    content = lines(
        [*rows, rows[0], rows[1] | {"label": -1, "sha256": "0" * 64}, rows[2] | {"sha256": "1", "histogram": [1]}]
    )
    with tarfile.open(tmp_path / "ember.tar.bz2", "w:bz2") as archive:
        member = tarfile.TarInfo("ember2018/train_features_0.jsonl")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    options = TrainOptions(false_alarms=0.05, scan=ONE_JOB)
    model, _ = train("pe", [str(tmp_path / "ember.tar.bz2")], tmp_path / "pe.model", options)
    notes = " ".join(model.manifest.card.notes)
    assert model.manifest.features == "compact"
    assert model.manifest.card.data.startswith(f"{len(rows)} rows")
    assert all(note in notes for note in ("1 unlabelled rows", "1 repeated hashes", "not in EMBER's layout"))
    assert evaluate(tmp_path / "pe.model", [str(folders)], TrainOptions(scan=ONE_JOB)).figures["AUC"].value > 0.9
    findings = tocsin.scan(folders / "malicious", model=tmp_path / "pe.model").findings
    assert findings[0].details["label"] == "malicious"
    assert findings[0].reasons


def test_old_rows_cannot_give_the_2024_columns(shared):
    path = shared / "pe/ember2018_layout_benign.jsonl.gz"
    with pytest.raises(TocsinError, match="--features compact"):
        trainer_for("pe").load([str(path)], TrainOptions(features="ember2024"))


def test_2024_rows_are_split_by_date_and_can_be_labelled_by_family(shared, tmp_path):
    row = json.loads(gzip.decompress((shared / "pe/ember2024/example_row.json.gz").read_bytes()))
    changes = [{"sha256": str(n), "first_submission_date": 10**9 + n, "label": n % 2, "family": "a"} for n in range(8)]
    (tmp_path / "rows.jsonl").write_bytes(lines(row | change for change in changes))
    dataset = trainer_for("pe").load([str(tmp_path / "rows.jsonl")], TrainOptions(label="family"))
    assert dataset.rows.shape == (8, 2568)
    assert dataset.labels.tolist() == ["benign", "a"] * 4
    assert dataset.times.tolist() == [10**9 + n for n in range(8)]


def test_a_model_trained_on_folders_flags_a_program_that_it_never_saw(cli, built_programs, tmp_path):
    held_back = {}
    for label, package in (("benign", "desktop"), ("malicious", "notebook")):
        *members, held_back[label] = sorted(built_programs.glob(f"*_{package}*"))
        (folder := tmp_path / "samples" / label).mkdir(parents=True)
        for path in members:
            shutil.copy(path, folder)
    options = ["--method", "c45", "--features", "compact", "--folds", 1, "--false-alarms", 0.2]
    assert cli("train", "pe", tmp_path / "samples", *options, "-o", tmp_path / "own.model").status == 0
    (finding,) = tocsin.scan(*held_back.values(), model=tmp_path / "own.model").findings
    assert (finding.source, finding.details["label"]) == (str(held_back["malicious"]), "malicious")
    assert finding.reasons


@on_real_programs
def test_a_network_trained_on_folders_scans_without_pytorch(folders, tmp_path):
    pytest.importorskip("torch", reason="needs the neural extra")
    options = TrainOptions(method="mlp", features="compact", folds=1, parameters={"epochs": 3}, scan=ONE_JOB)
    train("pe", [str(folders)], tmp_path / "net.model", options)
    script = (
        "import sys, tocsin; sys.path.insert(0, sys.argv[3]);"
        "found = tocsin.scan(sys.argv[1], model=sys.argv[2]).findings;"
        "print(len(found), bool(found[0].reasons))"
    )
    (tmp_path / "torch.py").write_text("raise ImportError")
    done = subprocess.run(
        [sys.executable, "-c", script, folders / "malicious", tmp_path / "net.model", tmp_path], capture_output=True
    )
    flagged, has_reasons = done.stdout.split()
    assert (int(flagged) >= 15, has_reasons) == (True, b"True")


@on_real_programs
def test_evaluate_measures_the_published_model_with_its_importances(folders, ember_model):
    evaluation = evaluate(ember_model, [str(folders)], TrainOptions(scan=ONE_JOB))
    signature = sum(share for name, share in evaluation.importances.items() if name.startswith("authenticode."))
    assert signature == pytest.approx(0.17, abs=0.01)


@on_real_programs
def test_the_manuals_commands(run_documented, shared, folders, tmp_path):
    pytest.importorskip("torch", reason="needs the neural extra")
    for name in ("samples", "other-samples", "case"):
        (tmp_path / name).symlink_to(folders)
    (old := tmp_path / "2018.jsonl").write_bytes(lines(relabelled(shared / "pe/ember2018_layout_benign.jsonl.gz")))
    with tarfile.open(tmp_path / "ember_dataset_2018_2.tar.bz2", "w:bz2") as archive:
        archive.add(old, "ember2018/train_features_0.jsonl")
    (tmp_path / "ember2024").mkdir()
    (tmp_path / "ember2024/rows.jsonl").write_bytes(
        lines(relabelled(shared / "pe/ember2024/benign_thrember_raw.jsonl.gz"))
    )
    run_documented(
        "docs/pe.md", tmp_path, {"mlp": "mlp --set epochs=1", " -o ": " --folds 1 -o "}, env={"TOCSIN_JOBS": "1"}
    )
    assert (tmp_path / "net.model").exists()


def test_another_lightgbm_text_model_scores_as_lightgbm_does(folders, model_for_corpus, tmp_path):
    booster = lightgbm.Booster(model_file=model_for_corpus)
    booster.save_model(tmp_path / "short.model", num_iteration=20)
    path = next((folders / "malicious").iterdir())
    (finding,) = tocsin.scan(path, model=tmp_path / "short.model", all=True).findings
    row = EMBER2024.vectorise([Specimen("", path.read_bytes(), True).program.record])
    assert finding.score == booster.predict(row, num_iteration=20)[0]
