"""What is particular to single methods."""

import numpy as np
import pytest
from scipy.stats import entropy as reference_entropy
from sklearn.metrics import mutual_info_score, roc_auc_score

from tocsin.learn import AssociationRules, C45Tree, Hybrid, LightGBM, create, information


def test_c45_prefers_the_higher_gain_ratio_to_the_higher_gain():
    labels = np.array([1] * 50 + [0] * 50)
    even = np.array([1] * 38 + [0] * 12 + [1] * 12 + [0] * 38)
    lopsided = np.array([1] * 17 + [0] * 83)
    weak = np.array([1] * 26 + [0] * 24 + [1] * 24 + [0] * 26)
    assert information.information_gain(labels, even) > information.information_gain(labels, lopsided)
    tree = C45Tree().fit(np.stack([even, lopsided, weak], axis=1), labels)
    assert tree.describe(["even", "lopsided", "weak"])[1].startswith("  lopsided <= 0")


def test_c45_prunes_what_only_fits_noise():
    random = np.random.default_rng(0)
    rows = random.integers(0, 2, (1000, 5))
    labels = rows[:, 0] ^ (random.random(1000) < 0.05)
    assert len(C45Tree().fit(rows, labels).describe("abcde")) == 3


def test_rules_find_and_print_a_conjunction():
    rows = np.random.default_rng(0).integers(0, 2, (600, 4))
    labels = np.where(rows[:, 1] & rows[:, 3], "bad", "good")
    rules = AssociationRules().fit(rows, labels)
    assert (rules.predict(rows) == labels).all()
    assert any(line.startswith("if b > 0 and d > 0 then bad") for line in rules.describe("abcd"))


@pytest.mark.parametrize(("tolerant", "plain"), [("robust-svm", "ocsvm"), ("cluster-labels", "kmeans")])
def test_attacks_in_training_are_not_learned_as_normal(tolerant, plain):
    random = np.random.default_rng(0)
    normal, attacks = random.normal(0, 1, (1200, 5)), random.normal(8, 0.005, (120, 5))
    training, test = np.vstack([normal[:1000], attacks[:60]]), np.vstack([normal[1000:], attacks[60:]])
    auc = {
        name: roc_auc_score(test[:, 0] > 7, create(name).fit(training).anomaly_score(test))
        for name in (tolerant, plain)
    }
    assert auc[tolerant] > 0.99
    assert auc[tolerant] > auc[plain]


def test_fixed_width_follows_drift_only_when_told_to():
    random = np.random.default_rng(0)
    before, after = random.normal(10, 1, (500, 3)), random.normal(40, 2, (500, 3))
    detector = create("fixed-width").fit(before)
    assert (detector.predict(after) == -1).all()
    assert (detector.predict(after) == -1).all()
    assert (detector.partial_fit(after).predict(after) == 1).mean() > 0.9


def test_fixed_width_ignores_a_feature_without_weight():
    detector = create("fixed-width", feature_weights=np.array([1, 0])).fit(
        np.random.default_rng(0).normal(size=(200, 2))
    )
    assert detector.predict([[0, 1e6], [1e6, 0]]).tolist() == [1, -1]


@pytest.mark.parametrize("method", ["pca", "nonlinear-correlation", "ensemble"])
def test_a_broken_correlation_is_anomalous_although_each_value_is_usual(method):
    random = np.random.default_rng(0)
    rows = random.normal(size=(2000, 1)) + random.normal(0, 0.05, (2000, 2))
    assert create(method).fit(rows).predict([[0.8, 0.8], [0.8, -0.8]]).tolist() == [1, -1]


def test_hybrid_doubts_a_new_kind_of_attack_that_lightgbm_takes_for_harmless():
    rows = np.random.default_rng(0).normal(10, 1, (1000, 3))
    rows[:300, 0] += 20
    labels, novel = np.where(np.arange(1000) < 300, "attack", "normal"), [[10, 10, 500]]
    assert LightGBM().fit(rows, labels).predict(novel) == ["normal"]
    assert Hybrid(harmless="normal").fit(rows, labels).predict(novel) == ["attack"]


def test_information_measures_agree_with_scipy_and_scikit_learn():
    random = np.random.default_rng(0)
    first = random.integers(0, 5, 500)
    second = (first + random.integers(0, 3, 500)) % 6
    gain = mutual_info_score(first, second) / np.log(2)
    assert information.entropy(first) == pytest.approx(reference_entropy(np.bincount(first), base=2))
    assert information.information_gain(first, second) == pytest.approx(gain)
    assert information.conditional_entropy(first, second) == pytest.approx(information.entropy(first) - gain)
