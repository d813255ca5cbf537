"""What 0.3.0 stores and 0.2.0 did not. The files come from the examples and from made-up rows; change none."""

import shutil
from pathlib import Path

import tocsin

FOLDER = Path(__file__).with_name("version-0.3.0")


def test_baselines_know_their_routine(examples):
    for name, evidence in (("network", "conn.log"), ("events", "desk-07-sysmon.jsonl")):
        before = tocsin.scan(examples / evidence)
        after = tocsin.scan(examples / evidence, model=FOLDER / f"{name}.model")
        assert [record.status for record in after.coverage] == ["assessed"]
        assert {one.model for one in before.findings}.isdisjoint(one.model for one in after.findings)


def test_an_adapted_model_of_mail(examples):
    (shipped, *_), (adapted, *_) = (
        [one for one in tocsin.scan(examples / "invoice.eml", model=model).findings if one.kind == "mail"]
        for model in ([], FOLDER / "mail.model")
    )
    assert (adapted.verdict, adapted.model != shipped.model) == ("suspicious", True)


def test_an_anomaly_model_of_tables():
    rows = tocsin.Source("rows", b"width,height\n0,0\n40,-40\n")
    assert [one.subject for one in tocsin.scan(rows, kind="table", model=FOLDER / "table.model").findings] == ["2"]


def test_a_watch_of_traffic_repeats_no_alert(cli, examples, tmp_path):
    shutil.copy(examples / "conn.log", tmp_path)

    def alerts(state):
        watch = ("watch", "conn.log", "--state", state, "--format", "jsonl")
        return cli(*watch, cwd=tmp_path, env={"TOCSIN_STOP_AFTER": "2"}).records("finding")

    shutil.copytree(FOLDER / "watch", tmp_path, dirs_exist_ok=True)
    assert (len(alerts("new")), len(alerts("state"))) == (2, 0)
