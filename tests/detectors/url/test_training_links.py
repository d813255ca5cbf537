import random

import polars as pl
import pytest

import tocsin
from tocsin.detectors.url.features.uci import COLUMNS
from tocsin.errors import TocsinError
from tocsin.training import TrainOptions, compare, evaluate, train


def made_up(count, seed):
    """In this world, phishing sites have parcel in their name."""
    chance = random.Random(seed)
    names = ["".join(chance.choices("bcdfghaeiou", k=7)) for _ in range(2 * count)]
    return [f"https://parcel-{name}.example/" for name in names[:count]], [
        f"https://{name}.example/" for name in names[count:]
    ]


def feeds(folder, count=300, seed=0):
    for label, links in zip(("phishing", "legitimate"), made_up(count, seed), strict=True):
        (folder / label).mkdir(parents=True)
        (folder / label / "feed.txt").write_text("\n".join(links))
    return [str(folder)]


@pytest.mark.slow
def test_own_feeds_give_a_model_that_scans(tmp_path):
    model = tmp_path / "own.model"
    train("url", feeds(tmp_path / "old"), model, TrainOptions(folds=2, parameters={"rows": 4096}))
    bad, good = made_up(50, seed=1)
    flagged = {finding.subject for finding in tocsin.scan(*bad, *good, model=model).findings}
    assert len(flagged & set(bad)) >= 48
    assert len(flagged & set(good)) <= 2
    assert evaluate(model, feeds(tmp_path / "new", 50, seed=1)).figures["recall"].value == len(flagged & set(bad)) / 50


@pytest.mark.slow
def test_many_legitimate_sources_are_left_out_whole(tmp_path):
    bad, good = made_up(200, seed=0)
    pl.DataFrame({"url": bad, "label": "phishing"}).write_csv(tmp_path / "bad.csv")
    for number in range(10):
        pl.DataFrame({"url": good[number::10], "label": 0}).write_csv(tmp_path / f"list{number}.csv")
    [result] = compare("url", [str(tmp_path)], ["c45"])
    assert (result.rows, "whole legitimate sources" in result.split) == (400, True)


def test_compare_races_the_published_methods(tmp_path):
    pytest.importorskip("torch", reason="needs the neural extra")
    results = compare("url", feeds(tmp_path, 150), options=TrainOptions(features="lexical", folds=2))
    assert {result.method for result in results} == {"dqn", "c45", "knn", "svm", "forest"}
    assert min(result.figures["AUC"].value for result in results) > 0.95


def test_a_model_of_the_uci_table_scans_real_links(tmp_path):
    table = pl.DataFrame({name: random.Random(name).choices([-1, 1], k=400) for name in COLUMNS})
    table.with_columns(Result="Prefix_Suffix").write_csv(tmp_path / "uci.csv")
    options = TrainOptions(features="uci", method="c45")
    train("url", [str(tmp_path / "uci.csv")], tmp_path / "m", options)
    [finding] = tocsin.scan("https://a-b.example/", "https://ab.example/", model=tmp_path / "m").findings
    assert (finding.subject, finding.reasons[0].text) == ("https://a-b.example/", "Prefix_Suffix is -1 (phishing)")

    train("url", [str(tmp_path / "uci.csv")], tmp_path / "m", TrainOptions(features="uci", views=("address", "online")))
    report = tocsin.scan("https://ab.example/", model=tmp_path / "m")
    assert (report.exit_status, "pass --online" in report.coverage[0].notes[0]) == (2, True)


def test_links_without_any_label_are_refused(tmp_path):
    (tmp_path / "links.txt").write_text("\n".join(made_up(20, 0)[0]))
    with pytest.raises(TocsinError, match="folder named phishing or legitimate"):
        train("url", [str(tmp_path / "links.txt")], tmp_path / "m")


def test_the_documented_commands(run_documented, tmp_path):
    pytest.importorskip("torch", reason="needs the neural extra")
    feeds(tmp_path / "feeds", 60)
    uci = {name: random.Random(name).choices([-1, 1], k=100) for name in [*COLUMNS, "Result"]}
    pl.DataFrame(uci).write_csv(tmp_path / "uci30.csv")
    pages = [{"html": f"<p>{number}" + "<form>" * (number % 2), "label": number % 2} for number in range(40)]
    pl.DataFrame(pages).write_ndjson(tmp_path / "pages.jsonl")
    run_documented("docs/url.md", tmp_path, env={"TOCSIN_FOLDS": "1"})
    swap = {
        "../shared/data/url/saved_pages.jsonl.gz ../shared/data/url/legit_forms/*.html": "pages.jsonl",
        "../shared/data/url": "feeds",
        "src/tocsin/links/scoring/": "",
        "src/tocsin/detectors/url/pages/": "",
    }
    run_documented("docs/model-cards/url.md", tmp_path, swap, env={"TOCSIN_FOLDS": "1"})
    assert len(list(tmp_path.glob("*.model"))) == 5
