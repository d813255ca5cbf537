"""Default models are scored without scikit-learn and skops, and still work with both."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tocsin.learn import create, serialisation
from tocsin.learn.plain_archives import NotPlainError, read_plain
from tocsin.models import modelfile

STORED = Path(__file__).parents[1] / "stored"
MODELS = ["format-1/table.model", "format-1/table-baseline.model", "format-1/trace.model", "version-0.3.0/table.model"]
ROWS = np.random.default_rng(0).normal(size=(200, 3))


def state(value):
    if hasattr(value, "get_params"):
        return [type(value), state(vars(value))]
    if isinstance(value, dict):
        return {key: state(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [type(value), *map(state, value)]
    array = value.toarray() if hasattr(value, "toarray") else value
    return [type(value), getattr(value, "dtype", None), array]


@pytest.mark.parametrize("name", MODELS)
def test_the_plain_reader_builds_what_skops_builds(name, monkeypatch):
    def refuse(_):
        raise NotPlainError

    blobs = modelfile.load(STORED / name).blobs.values()
    ours = [state(serialisation.loads(blob)) for blob in blobs]
    monkeypatch.setattr(serialisation, "read_plain", refuse)
    np.testing.assert_equal(ours, [state(serialisation.loads(blob)) for blob in blobs])


def test_the_plain_reader_builds_no_other_class():
    with pytest.raises(NotPlainError):
        read_plain(serialisation.dumps({"estimator": create("forest").fit(ROWS, ROWS[:, 0] > 0)}))


def test_default_models_load_and_score_without_the_heavy_libraries():
    code = """
import sys, pathlib, numpy, tocsin.detectors.table.detector, tocsin.detectors.trace.detector
from tocsin.learn.predictor import Predictor
from tocsin.models import modelfile
for path in sys.argv[1:]:
    predictor = Predictor.from_model(modelfile.load(pathlib.Path(path)))
    predictor.amounts(numpy.ones((1, predictor.estimator.n_features_in_))) if predictor.encoder else None
print(*sys.modules)
"""
    command = [sys.executable, "-c", code, *(STORED / name for name in MODELS)]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert {"sklearn", "skops", "lightgbm", "pandas", "scipy.special"}.isdisjoint(loaded)


def test_estimators_work_in_scikit_learns_searches_and_pipelines():
    classifier, detector = create("lightgbm", trees=10), create("mixture")
    assert is_classifier(classifier)
    assert is_outlier_detector(detector)
    with pytest.raises(NotFittedError):
        classifier.predict(ROWS)
    search = GridSearchCV(make_pipeline(StandardScaler(), classifier), {"lightgbm__leaves": [2, 4]}, cv=2)
    assert search.fit(ROWS, ROWS[:, 0] > 0).best_score_ > 0.9
    assert (make_pipeline(StandardScaler(), detector).fit_predict(ROWS) == 1).mean() > 0.95
