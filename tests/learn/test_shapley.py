"""SHAP values against LightGBM's own."""

import gzip

import lightgbm
import numpy as np
import pytest

from tocsin.learn import create
from tocsin.learn.trees.shapley import TreeExplainer


def theirs(booster, rows, outputs):
    values = booster.predict(rows, pred_contrib=True).reshape(len(rows), -1, rows.shape[1] + 1)
    return values[np.arange(len(rows)), outputs, :-1]


@pytest.mark.parametrize(
    "settings",
    [
        {"objective": "binary"},
        {"objective": "binary", "zero_as_missing": True},
        {"objective": "binary", "use_missing": False},
        {"objective": "binary", "num_leaves": 700, "min_data_in_leaf": 1},
        {"objective": "binary", "min_data_in_leaf": 5000},
        {"objective": "multiclass", "num_class": 3},
    ],
    ids=str,
)
def test_with_gaps_zeros_and_categories(settings):
    random = np.random.default_rng(0)
    rows = random.normal(size=(3000, 40))
    rows[:, :2] = random.integers(0, 70, (3000, 2))
    signal = np.sin(rows[:, 0]) + (rows[:, 1] % 3 == 0) + rows[:, 2] * rows[:, 3] + random.normal(size=3000)
    labels = np.digitize(signal, [0, 1][: settings.get("num_class", 2) - 1])
    rows[:, 1:4] = np.where(random.random((3000, 3)) < 0.2, random.choice([0, np.nan], (3000, 3)), rows[:, 1:4])
    data = lightgbm.Dataset(rows, labels, categorical_feature=[0, 1])
    booster = lightgbm.train(settings | {"verbose": -1, "num_threads": 1}, data, 8)
    odd = random.choice([0, 1e-40, np.nan, np.inf, -np.inf, -0.5, -1, 3.5, 1e6], (100, 40))
    rows = np.where(random.random((100, 40)) < 0.3, odd, rows[:100])
    outputs = random.integers(0, settings.get("num_class", 1), 100)
    ours = TreeExplainer(booster.model_to_string()).contributions(rows, outputs)
    np.testing.assert_allclose(ours, theirs(booster, rows, outputs), atol=1e-5)


def test_the_published_model_for_programs(shared):
    text = gzip.decompress((shared / "pe/ember2024/EMBER2024_all.model.gz").read_bytes()).decode()
    rows = np.random.default_rng(0).choice([0, 0.003, 0.1, 1, 2, 7, 300, 1e6], (10, 2568))
    expected = theirs(lightgbm.Booster(model_str=text), rows, 0)
    np.testing.assert_allclose(TreeExplainer(text).contributions(rows), expected, atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("count", [5, 600])
def test_shap_values_are_lightgbms_own_in_any_batch(classes, count):
    random = np.random.default_rng(0)
    rows = random.normal(size=(1000, 6)).round(1)
    labels = (rows[:, 0] * rows[:, 1] > 0.3).astype(int) * (1 + (rows[:, 2] > 0) * (classes - 2))
    rows[(labels > 0) & (random.random(1000) < 0.4), 3] = np.nan
    rows[random.random(1000) < 0.1, 1] = np.inf
    model = create("lightgbm", trees=20).fit(rows, labels)
    new = np.where(
        random.random((count, 6)) < 0.2, random.choice([np.nan, np.inf, -np.inf, 0], (count, 6)), rows[:count]
    )
    targets = random.integers(classes, size=count)

    theirs = lightgbm.Booster(model_str=model.text_).predict(new, pred_contrib=True).reshape(count, -1, 7)[:, :, :-1]
    theirs = np.concatenate([-theirs, theirs], axis=1) if classes == 2 else theirs
    np.testing.assert_allclose(model.contributions(new, targets), theirs[np.arange(count), targets], atol=1e-5)


def test_trees_without_a_split_give_nothing():
    model = create("lightgbm").fit(np.ones((40, 2)), np.arange(40) % 2)
    assert not model.contributions(np.ones((200, 2)), np.ones(200, int)).any()
