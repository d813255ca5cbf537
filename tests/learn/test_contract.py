"""What every method must do, whatever it is inside."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from tocsin.learn import METHODS, create
from tocsin.learn.data.dataset import Dataset
from tocsin.learn.predictor import Predictor
from tocsin.models import modelfile

ANOMALY_METHODS = [name for name, method in METHODS.items() if method.task == "anomaly"]


def flows(count, seed):
    """Attacks send far more than they receive. One column is constant, and one has gaps and infinities."""
    random = np.random.default_rng(seed)
    attack = np.arange(count) % 4 == 0
    size = random.normal(6, 0.5, count)
    odd = random.choice([np.nan, np.inf, 1.0, 2.0, 3.0], count, p=[0.05, 0.05, 0.3, 0.3, 0.3])
    rows = pl.DataFrame(
        {
            "sent": np.exp(size + 5 * attack),
            "received": np.exp(size + random.normal(0, 0.2, count)),
            "seconds": random.exponential(3, count),
            "version": np.full(count, 4),
            "odd": odd,
            "protocol": random.choice(["tcp", "udp"], count),
        }
    )
    return Dataset(rows, np.where(attack, "attack", "normal"), "normal")


TRAIN, TEST = flows(400, seed=1), flows(120, seed=2)


@cache
def fitted(method):
    if extra := METHODS[method].extra:
        pytest.importorskip({"neural": "torch"}.get(extra, extra), reason=f"needs the {extra} extra")
    return Predictor.fit(TRAIN, method, seed=3)


@pytest.mark.parametrize("method", METHODS)
class TestEveryMethod:
    def test_finds_the_attacks(self, method):
        scores = fitted(method).predict(TEST.rows).scores
        assert ((scores >= 0) & (scores <= 1)).all()
        assert roc_auc_score(~TEST.is_harmless, scores) > (0.75 if method == "isolation-forest" else 0.9)

    def test_same_seed_same_result(self, method):
        first = fitted(method).predict(TEST.rows).scores
        np.testing.assert_array_equal(Predictor.fit(TRAIN, method, seed=3).predict(TEST.rows).scores, first)

    def test_a_row_scores_the_same_in_any_batch(self, method):
        predictor = fitted(method)
        for row in (0, 1):
            alone = predictor.predict(TEST.rows[[row]]).scores[0]
            np.testing.assert_allclose(predictor.predict(TEST.rows[[row] * 5000]).scores, alone, rtol=0, atol=1e-9)
            assert predictor.predict(TEST.rows).scores[row] == pytest.approx(alone, abs=1e-9)

    def test_unseen_values_are_scored(self, method):
        strange = TEST.rows[:3].with_columns(
            protocol=pl.Series(["sctp", None, ""]),
            version=pl.Series([6, None, 4]),
            sent=pl.Series([-np.inf, 1e300, None]),
        )
        assert np.isfinite(fitted(method).predict(strange).scores).all()

    def test_saving_changes_nothing(self, method, tmp_path):
        fitted(method).to_model("table").save(tmp_path / "model")
        loaded = Predictor.from_model(modelfile.load(tmp_path / "model"))
        np.testing.assert_array_equal(loaded.predict(TEST.rows).scores, fitted(method).predict(TEST.rows).scores)

    def test_reasons_name_the_column_that_is_off(self, method):
        explained = fitted(method).explain(TEST.rows.filter(~TEST.is_harmless))
        assert np.mean([reasons[0].column == "sent" for reasons in explained]) > 0.7

    def test_learns_from_sequences(self, method):
        fitted(method)
        random = np.random.default_rng(0)
        calls = [" ".join(random.choice(list("abcdef" if row % 3 else "axyz"), 12)) for row in range(90)]
        labels = np.array(["normal" if row % 3 else "attack" for row in range(90)])
        dataset = Dataset(pl.DataFrame({"calls": calls}), labels, "normal", sequences=("calls",))
        predictor = Predictor.fit(dataset.take(np.arange(60)), method)
        assert np.isfinite(predictor.predict(dataset.rows[60:]).scores).all()
        assert predictor.explain(dataset.rows[60:61])[0][0].token

    def test_is_a_scikit_learn_estimator(self, method):
        estimator = clone(fitted(method).estimator)
        assert estimator.get_params()["random_state"] == 3
        assert not [name for name in vars(estimator) if name.endswith("_")]


@pytest.mark.parametrize("method", ANOMALY_METHODS)
class TestEveryAnomalyMethod:
    def test_gives_labels_and_shares(self, method):
        rows = np.random.default_rng(0).normal(size=(300, 4))
        detector = create(method).fit(rows)
        probes = np.array([[0, 0, 0, 0], [0, 0, 5000, 0.0]])
        assert detector.predict(probes)[0] == 1
        assert detector.score_samples(probes)[0] > detector.score_samples(probes)[1]
        assert (detector.predict(rows) == -1).mean() <= 0.02
        np.testing.assert_allclose(detector.shares(probes).sum(axis=1), 1)

    @pytest.mark.parametrize("rows", [np.ones((30, 3)), np.array([[1.0], [2.0], [4.0]])], ids=["constant", "tiny"])
    def test_degenerate_training_data(self, method, rows):
        assert np.isfinite(create(method).fit(rows).anomaly_score(rows + 1)).all()
