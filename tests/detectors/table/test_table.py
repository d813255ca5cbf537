import numpy as np
import polars as pl
import pytest

import tocsin
from tocsin.training import TrainOptions, train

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
