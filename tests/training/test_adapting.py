"""`train --from`, on made-up links and mail."""

import random
import string

import numpy as np
import pytest

import tocsin
from tocsin.errors import TocsinError
from tocsin.training import TrainOptions, evaluate, train

WORDS = "garden river maple stone bakery school museum harbour bicycle library orchard meadow lantern timber".split()  # noqa: SIM905


def tenants(count, seed):
    """A habit that the shipped model takes for personal sites."""
    chance = random.Random(seed)
    return [f"https://{''.join(chance.sample(WORDS, 3))}.neocities.org/" for _ in range(count)]


def ordinary(count, seed):
    chance = random.Random(seed)
    return [f"https://{''.join(chance.sample(WORDS, 3))}.org/" for _ in range(count)]


def mail(folder, count, seed):
    folder.mkdir()
    chance = random.Random(seed)
    for number in range(count):
        site, text = ("".join(chance.choices(string.ascii_lowercase, k=9)) for _ in range(2))
        (folder / f"{number}.eml").write_text(
            f"From: ann@{site}.org\nTo: bob@example.org\nSubject: {text}\nMessage-ID: <{text}@{site}.org>\n"
            f"Date: Mon, 2 Mar 2026 08:00:00 +0000\nContent-Type: text/html\n\n<p>{text}</p>"
            '<form><input type="password" name="word"></form>'
        )
    return folder


def flagged(links, **options):
    return np.mean([finding.flagged for finding in tocsin.scan(*links, all=True, **options).findings])


def adapt(folder, links, start="shipped", name="fresh.model", **options):
    (folder / "feed.txt").write_text("\n".join(links))
    train("url", [str(folder / "feed.txt")], folder / name, TrainOptions(start=str(start), **options))
    return folder / name


@pytest.mark.slow
def test_a_feed_of_phishing_alone_adapts_the_shipped_model(cli, tmp_path):
    (feed := tmp_path / "feed.txt").write_text("\n".join(tenants(600, seed=0)))
    result = cli("train", "url", feed, "--from", "shipped", "-o", model := tmp_path / "fresh.model")
    assert "held-back threats flagged after" in result.stdout
    new = sorted(set(tenants(300, seed=1)) - set(tenants(600, seed=0)))
    assert flagged(new) < 0.1
    assert flagged(new, model=model) > 0.6
    assert flagged(ordinary(200, seed=2), model=model) < 0.02
    findings = tocsin.scan(*new, model=model).findings
    assert all("in your feeds" in each.reasons[0].text and each.false_alarms.rate <= 0.004 for each in findings)
    assert b"neocities" not in model.read_bytes()

    for folder, links in (("phishing", new), ("legitimate", ordinary(100, seed=3))):
        (tmp_path / "test" / folder).mkdir(parents=True)
        (tmp_path / "test" / folder / "links.txt").write_text("\n".join(links))
    assert evaluate(model, [str(tmp_path / "test")]).figures["recall"].value == pytest.approx(flagged(new, model=model))


@pytest.mark.slow
def test_adapting_again_and_again_neither_drifts_nor_forgets(tmp_path):
    probes = [*tenants(30, seed=1), *ordinary(30, seed=2)]

    def scores(model):
        return {finding.subject: finding.score for finding in tocsin.scan(*probes, all=True, model=model).findings}

    once = scores(model := adapt(tmp_path, tenants(600, seed=0)))
    for _ in range(2):
        adapt(tmp_path, tenants(600, seed=0), start=model)
    assert scores(model) == pytest.approx(once, abs=0.02)
    adapt(tmp_path, [f"https://{first}{second}.top/" for first in WORDS for second in WORDS], start=model)
    assert flagged(tenants(100, seed=1), model=model) > 0.6


@pytest.mark.parametrize(
    ("count", "options", "message"), [(3, {}, "too little to adapt on"), (100, {"folds": 3}, "--folds does not apply")]
)
def test_what_cannot_be_adapted_is_refused(tmp_path, count, options, message):
    with pytest.raises(TocsinError, match=message):
        adapt(tmp_path, tenants(count, seed=0), **options)


def test_other_kinds_do_not_adapt(tmp_path):
    with pytest.raises(TocsinError, match="--from does not apply to table"):
        train("table", ["rows.csv"], tmp_path / "model", TrainOptions(start="shipped"))


def test_a_feed_of_mail_raises_the_weight_of_its_signs(tmp_path):
    feed, new = mail(tmp_path / "feed", 80, seed=0), mail(tmp_path / "new", 10, seed=1)
    train("mail", [str(feed)], tmp_path / "model", TrainOptions(start="shipped"))
    before, after = (
        [each for each in tocsin.scan(new, all=True, model=models).findings if each.kind == "mail"]
        for models in ([], [tmp_path / "model"])
    )
    assert min(each.score for each in after) > max(each.score for each in before)
    assert all(each.flagged and each.false_alarms.rate <= 0.005 for each in after)


@pytest.mark.slow
def test_the_documented_commands(run_documented, tmp_path):
    for seed, name in enumerate(("feed.txt", "next-week.txt")):
        (tmp_path / name).write_text("\n".join(tenants(50, seed)))
    mail(tmp_path / "reported", 20, seed=0)
    run_documented("docs/adapting.md", tmp_path, statuses=(0,))
