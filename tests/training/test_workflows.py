import json
import re

import numpy as np
import polars as pl
import pytest

import tocsin
from tocsin.detectors.learning.trainer import trainer_for
from tocsin.errors import TocsinError
from tocsin.learn.data.dataset import Dataset
from tocsin.training import TrainOptions, compare, evaluate, train


@pytest.fixture
def save(tmp_path):
    def write(frame, name="data.csv"):
        frame.write_csv(tmp_path / name)
        return [str(tmp_path / name)]

    return write


def test_the_commands_from_training_to_a_scan(cli, sessions, save, tmp_path):
    [old], [new] = save(sessions()), save(sessions(seed=1), "new.csv")
    model, plot = tmp_path / "site.model", tmp_path / "curves.svg"
    trained = cli("train", "table", old, "--label", "label", "--group", "host", "-o", model, "--plot", plot)
    assert (trained.status, "each host and all duplicates" in trained.stdout) == (0, True)
    assert "Feature importance" in plot.read_text()
    assert "600 rows (480 normal, 120 upload)" in cli("models", "show", model).stdout

    figures = json.loads(cli("evaluate", model, new, "--format", "json").stdout)["figures"]
    assert figures["AUC"]["low"] > 0.95

    scanned = cli("scan", new, "--kind", "table", "--model", model, "--format", "jsonl")
    uploads = [finding for finding in scanned.records("finding") if int(finding["subject"]) % 5 == 1]
    assert (scanned.status, len(uploads) / 120) == (1, pytest.approx(figures["recall"]["value"]))
    assert uploads[0]["details"] == {"label": "upload"}
    assert uploads[0]["reasons"][0]["text"].startswith("bytes out is ")

    assert cli("features", new, "--kind", "table", "--model", model, "-o", tmp_path / "f.parquet").status == 0
    assert pl.read_parquet(tmp_path / "f.parquet").columns[:2] == ["row", "bytes out"]


def test_compare_ranks_methods_and_rules_are_printed(cli, sessions, save, tmp_path):
    [data] = save(sessions())
    raced = cli("compare", "table", data, "--label", "label", "--method", "chi-square", "--method", "logistic").stdout
    assert raced.index("logistic") < raced.index("chi-square")
    train("table", [data], tmp_path / "m", TrainOptions(label="label", method="rules"))
    assert "if bytes out > " in cli("models", "show", tmp_path / "m").stdout


def test_a_baseline_keeps_the_false_alarm_rate_that_was_asked_for(sessions, save, tmp_path):
    old, new = (sessions(5000, seed).filter(label="normal").drop("label") for seed in (0, 1))
    train("table", save(old), tmp_path / "m", TrainOptions(false_alarms=0.03))
    report = tocsin.scan(*save(new), kind="table", model=tmp_path / "m")
    assert 0.015 < len(report.findings) / len(new) < 0.045


def test_duplicates_cannot_flatter(save):
    random = np.random.default_rng(0)
    noise = pl.DataFrame({"a": random.random(200), "b": random.random(200), "label": random.integers(2, size=200)})
    [result] = compare("table", save(pl.concat([noise] * 6)), ["knn"], TrainOptions(label="label"))
    assert result.figures["AUC"].value < 0.62


@pytest.mark.parametrize("balance", ["smote", "weights", "sampling"])
def test_balancing_helps_a_rare_class_and_never_reaches_the_test_rows(save, balance):
    random = np.random.default_rng(0)
    rare = np.arange(600) % 15 == 0
    data = save(pl.DataFrame({"a": random.normal(5 + 1.2 * rare), "label": np.where(rare, "rare", "usual")}))
    plain, evened = (
        compare("table", data, ["logistic"], TrainOptions(label="label", balance=b))[0] for b in (None, balance)
    )
    assert [each.rows for each in evened.per_class] == [40, 560]
    assert evened.per_class[0].recall.value > plain.per_class[0].recall.value + 0.3


def test_time_holds_back_the_latest_rows(sessions, save):
    dated = sessions(300).with_columns(
        day=pl.date_range(pl.date(2025, 1, 1), pl.date(2025, 10, 27)).dt.strftime("%d.%m.%Y")
    )
    [result] = compare("table", save(dated), ["logistic"], TrainOptions(label="label", time="day"))
    assert (result.rows, "latest" in result.split) == (60, True)


def test_warns_of_a_giveaway_column_and_of_too_little_data(sessions, save, tmp_path):
    leaky = sessions().sort("label").with_row_index("id").with_columns(category=pl.col("label").str.to_uppercase())
    model, _ = train("table", save(leaky), tmp_path / "m", TrainOptions(label="label", false_alarms=0.001))
    notes = " ".join(model.manifest.card.notes)
    assert all(part in notes for part in ("'id' alone", "'category' alone", "too little data"))
    assert "'seconds'" not in notes


def test_evaluating_on_training_rows_is_noticed(sessions, save, tmp_path):
    train("table", save(sessions()), tmp_path / "m", TrainOptions(label="label", method="logistic"))
    assert "flatter" in evaluate(tmp_path / "m", save(sessions())).notes[0]
    mixed = evaluate(tmp_path / "m", save(pl.concat([sessions()[:50], sessions(seed=1)])))
    assert (mixed.rows, mixed.notes) == (600, ["50 rows that were also in training were left out"])


def test_select_keeps_the_informative_feature(sessions, save, tmp_path):
    _, result = train("table", save(sessions()), tmp_path / "m", TrainOptions(label="label", select=1))
    assert list(result.importances) == ["bytes out"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "verdict"}, "no column 'verdict'"),
        ({"label": "seconds"}, "looks like a measurement"),
        ({"label": "constant"}, "only one class"),
        ({"label": "gappy"}, "is empty in 1 rows, first in row 3"),
        ({"label": "label", "normal": "fine"}, "no row has the label 'fine'"),
        ({"method": "forest"}, "needs labels"),
        ({"method": "oracle"}, "unknown method"),
        ({"label": "label", "group": "constant"}, "too few distinct"),
        ({"label": "label", "parameters": {"depth": 3}}, "no parameter 'depth'"),
        ({"label": "label", "method": "forest", "parameters": {"trees": "many"}}, "forest could not be trained"),
        ({"label": "label", "method": "lightgbm", "parameters": {"leaves": 1}}, "lightgbm could not be trained"),
        ({"false_alarms": float("nan")}, "above 0"),
        ({"false_alarms": 5}, "a share"),
    ],
)
def test_a_mistake_is_named_and_the_earlier_model_survives(sessions, save, tmp_path, options, cause):
    data = sessions().with_columns(constant=pl.lit("x"), gappy=pl.when(pl.int_range(600) != 2).then("label"))
    (tmp_path / "m").write_text("earlier")
    with pytest.raises(TocsinError, match=cause):
        train("table", save(data), tmp_path / "m", TrainOptions(**options))
    assert (tmp_path / "m").read_text() == "earlier"


def test_evaluate_names_a_missing_column_and_foreign_labels(sessions, save, tmp_path):
    train("table", save(sessions()), tmp_path / "m", TrainOptions(label="label", method="logistic"))
    with pytest.raises(TocsinError, match=r"data\.csv: missing columns that the model needs: seconds"):
        evaluate(tmp_path / "m", save(sessions().drop("seconds")))
    with pytest.raises(TocsinError, match=r"which of the labels \(a, b\) is harmless"):
        evaluate(
            tmp_path / "m", save(sessions().with_columns(pl.col("label").replace(["normal", "upload"], ["a", "b"])))
        )


@pytest.mark.slow
def test_the_documented_commands(run_documented, sessions, examples, tmp_path, capsys):
    for seed, name in enumerate(("flows", "next-month", "new")):
        sessions(300, seed).write_csv(tmp_path / f"{name}.csv")
    run_documented("docs/training.md", tmp_path)
    page = (examples.parent / "docs/training.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    assert ((tmp_path / "curves.png").exists(), "[-1] 2" in capsys.readouterr().out) == (True, True)


def test_models_lists_what_ships_and_the_methods(cli):
    assert "url     shipped" in cli("models").stdout
    assert "bayes-fusion" in cli("models", "methods").stdout


def test_an_anomaly_method_trains_on_one_harmless_class_and_is_tested_on_both(sessions, save, tmp_path):
    options = TrainOptions(
        label="label", drop=("host",), method="ensemble", test=tuple(save(sessions(seed=1), "test.csv"))
    )
    _, result = train("table", save(sessions().filter(label="normal")), tmp_path / "m", options)
    assert result.figures["AUC"].value > 0.9


@pytest.mark.parametrize("spelling", [("NORMAL", "Upload"), ("benign", "upload")])
def test_another_spelling_of_the_labels_gives_the_same_figures(sessions, save, tmp_path, spelling):
    new = sessions(seed=1)
    respelled = save(new.with_columns(pl.col("label").replace(["normal", "upload"], spelling)), "new.csv")
    options = TrainOptions(label="label", method="logistic", test=tuple(respelled))
    _, tested = train("table", save(sessions()), tmp_path / "m", options)
    expected = evaluate(tmp_path / "m", save(new))
    for result in (tested, evaluate(tmp_path / "m", respelled)):
        assert (result.figures, result.confusion) == (expected.figures, expected.confusion)
        assert not any("never saw" in note for note in result.notes)


def test_the_named_harmless_label_also_holds_for_a_feed_to_test_on(save, tmp_path):
    def feed(start):
        links = [f"http://10.1.{n}.1/@{n}" if n % 2 else f"https://site{n}.example/" for n in range(start, start + 40)]
        return save(pl.DataFrame({"url": links, "label": [-1, 1] * 20}), f"{start}.csv")

    options = TrainOptions(normal="-1", features="uci", method="c45", test=tuple(feed(100)))
    assert train("url", feed(0), tmp_path / "m", options)[1].figures["AUC"].value == 1
    assert evaluate(tmp_path / "m", feed(200)).figures["AUC"].value == 1


def test_features_never_replace_their_input(cli, sessions, save, tmp_path):
    [data] = save(sessions())
    train("table", [data], tmp_path / "m", TrainOptions(label="label", method="logistic"))
    run = cli("features", data, "--kind", "table", "--model", tmp_path / "m", "-o", data)
    assert (run.status, "also an input" in run.stderr, pl.read_csv(data).height) == (2, True, 600)


@pytest.mark.parametrize(
    ("command", "example", "option"),
    [
        ("train table", "desk-07-cpu.csv", "--view bytes"),
        ("train table", "desk-07-cpu.csv", "--features compact"),
        ("train url", "reported-links.txt", "--view address"),
        ("train url", "reported-links.txt", "--drop url"),
        ("train network", "conn.log", "--group host"),
        ("train network", "conn.log", "--features windows"),
        ("train metrics", "desk-07-cpu.csv", "--set states=3"),
        ("train events", "desk-07-sysmon.jsonl", "--test later.jsonl"),
        ("features", "desk-07-cpu.csv", "--view bytes"),
        ("features", "conn.log", "--export pictures"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(cli, examples, tmp_path, command, example, option):
    result = cli(*command.split(), examples / example, *option.split(), "-o", tmp_path / "out")
    assert (result.status, (tmp_path / "out").exists()) == (2, False)
    assert f"{option.split()[0]} does not apply" in result.stderr


@pytest.mark.parametrize(("names", "folds", "is_folded"), [((), None, False), (("c45",), None, True), ((), 5, True)])
def test_a_race_of_all_methods_on_a_long_table_holds_back_one_part(
    sessions, save, monkeypatch, names, folds, is_folded
):
    monkeypatch.setattr("tocsin.training.trial._ROWS_FOR_FOLDS_IN_A_RACE", 599)
    monkeypatch.setattr("tocsin.detectors.table.training.TableTrainer.contenders", lambda *_: ["c45"])
    (result,) = compare("table", save(sessions(600)), names, TrainOptions(label="label", folds=folds))
    assert ("5 folds" in result.split) == is_folded


def test_methods_that_compare_rows_in_pairs_are_left_out_of_a_long_race():
    def contenders(rows):
        dataset = Dataset(np.zeros((rows, 1)), np.full(rows, "normal"), "normal")
        return set(trainer_for("table").contenders(dataset, TrainOptions()))

    assert contenders(50_000) - contenders(50_001) == {"knn", "kernel-ridge"}
