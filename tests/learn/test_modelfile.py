import subprocess

import numpy as np
import pytest
import skops.io
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier

from tocsin.errors import TocsinError
from tocsin.learn import serialisation
from tocsin.models import modelfile
from tocsin.models.calibration import Calibration
from tocsin.models.modelfile import Manifest, Model


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "a.model"
    arrays = {"weights": np.arange(6.0).reshape(2, 3).T, "none": np.empty(0), "one": np.array(2.5)}
    Model(Manifest(kind="table", method="m"), arrays, {"text": b"tree"}, Calibration.fit([0.1, 0.7])).save(path)
    return path


def test_everything_comes_back(saved):
    model = modelfile.load(saved, kind="table", feature_version=1)
    assert model.arrays["weights"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (model.blobs, model.calibration.rate(0.7), model.arrays["one"]) == ({"text": b"tree"}, 0.5, 2.5)
    assert modelfile.peek(saved) == model.manifest


@given(st.data())
def test_any_damage_is_refused_by_name(saved, data):
    content = bytearray(saved.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    content[at] ^= 0x55
    damaged = saved.with_name("damaged.model")
    damaged.write_bytes(content if data.draw(st.booleans()) else content[:at])
    with pytest.raises(TocsinError, match=r"damaged\.model"):
        modelfile.load(damaged)


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path):
    (tmp_path / "new").write_bytes(saved.read_bytes().replace(b'format\\":1', b'format\\":9'))
    with pytest.raises(TocsinError, match=r"format 9 is newer.*upgrade"):
        modelfile.load(tmp_path / "new")


def test_another_kind_or_feature_version_is_refused(saved):
    with pytest.raises(TocsinError, match="for table, not for url"):
        modelfile.load(saved, kind="url")
    with pytest.raises(TocsinError, match="version 1 of the table features"):
        modelfile.load(saved, feature_version=2)


def test_a_model_cannot_name_a_function():
    with pytest.raises(TocsinError, match=r"subprocess\.call"):
        serialisation.loads(skops.io.dumps({"estimator": subprocess.call}))


def test_a_tree_cannot_point_outside_itself():
    forest = RandomForestClassifier(1, bootstrap=False).fit([[0], [1]], [0, 1])
    forest.estimators_[0].tree_.children_left[0] = 1 << 30
    with pytest.raises(TocsinError, match="outside itself"):
        serialisation.loads(serialisation.dumps({"estimator": forest}))
