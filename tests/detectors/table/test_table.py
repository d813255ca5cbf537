import numpy as np
import polars as pl
import pytest

import tocsin
from tocsin.errors import TocsinError
from tocsin.options import ScanOptions
from tocsin.training import TrainOptions, train, write_features

RANDOM = np.random.default_rng(0)
ROWS = pl.DataFrame(
    {
        "Size": np.r_[RANDOM.normal(10, 1, 150), RANDOM.normal(20, 1, 49), np.inf].round(2),
        "Kind": RANDOM.choice(["a b", "07"], 200),
        "label": ["normal"] * 150 + ["attack"] * 50,
    }
).with_columns(pl.when(pl.int_range(200) != 3).then("Size"))


def as_arff(path):
    header = (
        "% a comment\n@RELATION r\n@attribute 'Size' numeric\n@attribute Kind {'a b',07}\n@attribute label {x}\n@data\n"
    )
    path.write_text(header + "\n".join(f"{size or '?'}, '{kind}', {label}" for size, kind, label in ROWS.iter_rows()))


def as_npz(path):
    with path.open("wb") as file:
        np.savez(
            file, Size=ROWS["Size"].to_numpy(), **{name: np.array(ROWS[name].to_list()) for name in ("Kind", "label")}
        )


def as_german_excel(path):
    text = ROWS.select("label", KIND="Kind", size="Size").write_csv(separator=";", decimal_comma=True)
    path.write_text("Export;;\n\n" + text, encoding="utf-16", newline="\r\n")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    ROWS.write_csv(folder / "rows.csv")
    train("table", [str(folder / "rows.csv")], folder / "model", TrainOptions(label="label", method="logistic"))
    return folder / "model"


def scores(path, model):
    report = tocsin.scan(path, kind="table", model=model, all=True)
    return {int(finding.subject): finding.score for finding in report.findings}, report


@pytest.mark.parametrize("write", [ROWS.write_parquet, as_arff, as_npz, as_german_excel])
def test_every_format_trains_and_scans_alike(write, model, tmp_path):
    write(tmp_path / "data")
    expected, _ = scores(model.with_name("rows.csv"), model)
    assert sorted(expected) == list(range(1, 201))
    assert scores(tmp_path / "data", model)[0] == expected
    train("table", [str(tmp_path / "data")], tmp_path / "own", TrainOptions(label="label", method="logistic"))
    assert scores(tmp_path / "data", tmp_path / "own")[0] == pytest.approx(expected, abs=1e-6)


def test_a_category_that_looks_like_a_number_scores_the_same_alone(model, tmp_path):
    row = ROWS["Kind"].to_list().index("07")
    ROWS[[row]].write_csv(tmp_path / "one.csv")
    assert scores(tmp_path / "one.csv", model)[0][1] == pytest.approx(
        scores(model.with_name("rows.csv"), model)[0][row + 1]
    )


def test_a_word_among_numbers_costs_only_its_row(model, tmp_path):
    (tmp_path / "new.csv").write_text("Size,Kind\n10,07\nlarge,07\n21,07\n")
    found, report = scores(tmp_path / "new.csv", model)
    assert (sorted(found), report.coverage[0].status, report.coverage[0].read) == ([1, 3], "partial", 2)
    assert "row 2: Size is 'large'" in report.coverage[0].notes[0]


@pytest.mark.parametrize(
    ("content", "cause"), [(b"Kind,x\n07,1\n", "missing columns"), (b"PAR1junk", "damaged Parquet")]
)
def test_an_unusable_table_is_unassessed(model, tmp_path, content, cause):
    (tmp_path / "new").write_bytes(content)
    _, report = scores(tmp_path / "new", model)
    assert (report.exit_status, cause in report.coverage[0].notes[0]) == (2, True)


def test_an_npz_with_python_objects_is_never_unpickled(model, tmp_path):
    np.savez(tmp_path / "objects.npz", Size=np.array([{"a": 1}]))
    assert "Python objects" in scores(tmp_path / "objects.npz", model)[1].coverage[0].notes[0]


def test_without_a_model_nothing_looks_clean(model):
    report = tocsin.scan(model.with_name("rows.csv"), kind="table")
    assert (report.exit_status, "needs --model" in report.coverage[0].notes[0]) == (2, True)


def trained(path, **options):
    train("table", [str(path)], path.with_name("model"), TrainOptions(label="label", method="logistic", **options))
    return path.with_name("model")


def test_a_scan_takes_another_false_alarm_rate(model):
    report = tocsin.scan(model.with_name("rows.csv"), kind="table", model=model, false_alarms=0.2)
    assert sum(int(finding.subject) <= 150 for finding in report.findings) == pytest.approx(30, abs=10)


def test_categories_match_however_a_program_writes_truths_and_whole_numbers(tmp_path):
    rows = ROWS.with_columns(admin=pl.col("Size") > 11, port=pl.when(pl.col("Size") > 10).then(443).otherwise(80))
    rows.write_parquet(tmp_path / "rows")
    model = trained(tmp_path / "rows", categories=("port",))
    rows.with_columns(pl.col("admin").cast(str).str.to_uppercase(), pl.col("port") * 1.0).write_csv(tmp_path / "new")
    assert scores(tmp_path / "new", model)[0] == scores(tmp_path / "rows", model)[0]


def test_a_separator_after_each_line_is_not_asked_of_new_rows(model, tmp_path):
    ROWS.write_csv(tmp_path / "rows", line_terminator=",\n")
    clean = model.with_name("rows.csv")
    assert scores(clean, trained(tmp_path / "rows"))[0] == pytest.approx(scores(clean, model)[0])


def test_a_duration_is_a_number_and_a_column_may_be_called_row(tmp_path):
    ROWS.select("label", row=pl.duration(milliseconds=pl.int_range(200))).write_parquet(tmp_path / "rows")
    reading = ScanOptions(kind="table", models=(str(trained(tmp_path / "rows")),))
    write_features([str(tmp_path / "rows")], tmp_path / "matrix", TrainOptions(scan=reading))
    assert pl.read_parquet(tmp_path / "matrix").row(5, named=True) == {"row number": 6, "row": 0.005}


@pytest.mark.parametrize(
    ("cell", "cause"), [(b"\xff", "'when' holds neither numbers nor text"), (float("nan"), "no time in row 1")]
)
def test_a_column_that_cannot_be_used_is_named(tmp_path, cell, cause):
    ROWS.with_columns(when=pl.lit(cell)).write_parquet(tmp_path / "rows")
    with pytest.raises(TocsinError, match=cause):
        trained(tmp_path / "rows", time="when")


def test_an_arff_attribute_without_a_name_does_not_stop_the_scan(model, tmp_path):
    header = "@relation r\n@attribute '' numeric\n@attribute Size numeric\n@attribute Kind string\n@data\n"
    (tmp_path / "data").write_text(header + "1, 20, 'a b'\n")
    found, report = scores(tmp_path / "data", model)
    assert (list(found), report.coverage[0].status) == ([1], "assessed")


def test_sequences_default_to_a_method_that_does_not_try_each_column(tmp_path):
    rows = [f"{'ab'[n % 2]},{['push mov ', 'xor jmp '][n % 2] * (n // 2 + 2)}ret" for n in range(40)]
    (tmp_path / "rows.csv").write_text("\n".join(["family,opcodes", *rows]))
    options = TrainOptions(label="family", sequences=("opcodes",), folds=2)
    model, result = train("table", [str(tmp_path / "rows.csv")], tmp_path / "model", options)
    assert (model.manifest.method, result.figures["accuracy"].value) == ("kernel-ridge", 1)
