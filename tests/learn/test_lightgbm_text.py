import random
import re

import lightgbm
import numpy as np
import pytest
from scipy import sparse

from tocsin.errors import TocsinError
from tocsin.learn.trees.lightgbm_text import checked_booster


@pytest.fixture(scope="module")
def trained():
    rows = np.random.default_rng(0).integers(0, 9, (600, 3)).astype(float)
    data = lightgbm.Dataset(rows, (rows[:, 0] % 3 + (rows[:, 1] > 4)) % 3, categorical_feature=[0])
    parameters = {"objective": "multiclass", "num_class": 3, "num_leaves": 5, "verbosity": -1, "num_threads": 1}
    return rows, lightgbm.train(parameters, data, 2)


def test_the_checked_model_predicts_and_explains_as_the_original(trained):
    rows, booster = trained
    checked = checked_booster(booster.model_to_string().replace("\n", "\r\n"))
    theirs = booster.predict(rows, pred_contrib=True).reshape(len(rows), 3, -1)[:, :, :-1]
    np.testing.assert_array_equal(checked.contributions(rows), theirs)
    for form in (rows, rows.astype(np.float32), np.asfortranarray(rows), sparse.csr_matrix(rows)):
        np.testing.assert_array_equal(checked.probabilities(form), booster.predict(form))


def test_a_changed_number_is_refused_or_harmless(trained):
    rows, booster = trained
    text, rng, refused = booster.model_to_string().partition("end of trees")[0], random.Random(0), 0
    numbers = list(re.finditer(r"-?[\d.]+", text))
    for _ in range(300):
        at = rng.choice(numbers)
        changed = text[: at.start()] + rng.choice(["", "0", "1", "-1", "7", "-9", "2.5", "99999"]) + text[at.end() :]
        try:
            checked = checked_booster(changed + "end of trees")
        except TocsinError:
            refused += 1
        else:
            assert len(checked.probabilities(np.resize(rows, (5, checked.width)))) == 5
    assert 50 < refused < 300


@pytest.mark.parametrize("filler", ["\0", "x", " "])
def test_a_model_with_an_overwritten_block_is_refused(trained, filler):
    text = lightgbm.train(
        {"objective": "binary", "verbosity": -1}, lightgbm.Dataset(trained[0], np.arange(600) % 2), 20
    )
    text = text.model_to_string()
    for at in range(0, text.index("end of trees") - 4096, 509):
        with pytest.raises(TocsinError, match="damaged"):
            checked_booster(text[:at] + filler * 4096 + text[at + 4096 :])
