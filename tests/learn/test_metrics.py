import numpy as np
import pytest
from sklearn import metrics as reference

from tocsin.learn.data.dataset import Predictions
from tocsin.learn.metrics import evaluate


def scored(count):
    random = np.random.default_rng(0)
    attack = random.random(count) < 0.3
    scores = np.clip(random.normal(0.3 + 0.3 * attack, 0.15), 0.01, 0.99).round(2)
    predictions = Predictions(scores, np.stack([scores, 1 - scores], axis=1), ("attack", "normal"))
    return np.where(attack, "attack", "normal"), attack, predictions


def test_figures_agree_with_scikit_learn():
    labels, attack, predictions = scored(3000)
    scores, flagged = predictions.scores, predictions.scores >= 0.55
    result = evaluate("m", labels, "normal", predictions, flagged, np.arange(3000))
    false_alarms, detection, _ = reference.roc_curve(attack, scores, drop_intermediate=False)
    expected = {
        "AUC": reference.roc_auc_score(attack, scores),
        "PR-AUC": reference.average_precision_score(attack, scores),
        "detection at 1% false alarms": detection[false_alarms <= 0.01].max(),
        "accuracy": reference.accuracy_score(attack, flagged),
        "precision": reference.precision_score(attack, flagged),
        "recall": reference.recall_score(attack, flagged),
        "F1": reference.f1_score(attack, flagged),
        "log-loss": reference.log_loss(attack, scores),
    }
    assert {name: result.figures[name].value for name in expected} == pytest.approx(expected)
    assert result.confusion == reference.confusion_matrix(~attack, ~flagged).tolist()
    assert all(figure.low <= figure.value <= figure.high for figure in result.figures.values())


def test_copies_of_a_row_do_not_narrow_the_interval():
    labels, _, predictions = scored(200)
    widths = []
    for copies in (1, 20):
        index = np.tile(np.arange(200), copies)
        repeated = Predictions(predictions.scores[index])
        auc = evaluate("m", labels[index], "normal", repeated, repeated.scores > 0.5, index).figures["AUC"]
        widths.append(auc.high - auc.low)
    assert widths[1] == pytest.approx(widths[0])
