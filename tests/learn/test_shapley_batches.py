import lightgbm
import numpy as np
import pytest

from tocsin.learn import create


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
    np.testing.assert_allclose(model.contributions(new, targets), theirs[np.arange(count), targets], atol=1e-12)


def test_trees_without_a_split_give_nothing():
    model = create("lightgbm").fit(np.ones((40, 2)), np.arange(40) % 2)
    assert not model.contributions(np.ones((200, 2)), np.ones(200, int)).any()
