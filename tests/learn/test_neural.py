import json
import os
import zipfile

import numpy as np
import pytest
from scipy.special import logit

from tocsin.learn.data import disk_rows
from tocsin.learn.neural.mlp import DeepNetwork

torch = pytest.importorskip("torch", reason="needs the neural extra")


@pytest.fixture(scope="module")
def data():
    """Columns of very different sizes, with gaps. The class is rare, and depends on the first two columns."""
    rng = np.random.default_rng(0)
    rows = (rng.lognormal(size=(1500, 6)) * [1, 1e9, 1, 1, 1, 1]).astype(np.float32)
    labels = (rows[:, 0] > 2) & (rows[:, 1] > 1e9)
    rows[::7, 3], rows[::11, 4] = np.nan, np.inf
    return rows, labels


@pytest.fixture(scope="module")
def network(data):
    return DeepNetwork(layers=(32, 16), epochs=12, batch_size=64, learning_rate=0.005, spectral_norm=True).fit(*data)


def test_it_learns_a_rare_class(network, data):
    rows, labels = data
    assert np.mean(network.predict(rows) == labels) > 0.93
    assert network.predict(rows[labels]).mean() > 0.95
    assert set(np.argsort(-network.feature_importances_)[:2]) == {0, 1}


def test_shap_values_add_up_to_the_change_in_the_logit(network, data):
    rows = data[0][:20]
    totals = 2 * network.contributions(rows, np.ones(20, int)).sum(axis=1)
    assert np.ptp(logit(network.predict_proba(rows)[:, 1]) - totals) < 1e-4


def test_rows_on_disk_train_the_same_network(data, monkeypatch):
    rows, labels = data
    monkeypatch.setattr(disk_rows, "_BYTES_IN_MEMORY", 4000)
    on_disk = disk_rows.DiskRows(rows.shape[1])
    on_disk.append(rows[:700])
    on_disk.append(rows[700:])
    chosen = np.arange(1499, 200, -2)
    assert isinstance(on_disk[chosen], disk_rows.DiskRows)
    fitted = [DeepNetwork(layers=(8,), epochs=1).fit(each[chosen], labels[chosen]) for each in (on_disk, rows)]
    np.testing.assert_array_equal(fitted[0].predict_proba(on_disk), fitted[1].predict_proba(rows))


@pytest.mark.parametrize(("half", "tolerance"), [(False, 1e-5), (True, 0.02)])
def test_exports_take_raw_rows_and_agree(network, data, tmp_path, half, tolerance):
    from tocsin.learn.neural.export import export_network

    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    onnxruntime = pytest.importorskip("onnxruntime", reason="needs onnxruntime")
    rows, expected = data[0][:50], pytest.approx(network.predict_proba(data[0][:50]), abs=tolerance)
    for name in ("net.pt2", "net.onnx"):
        export_network(network, tmp_path / name, list("abcdef"), ["no", "yes"], half=half)
    assert torch.export.load(tmp_path / "net.pt2").module()(torch.from_numpy(rows)).detach().numpy() == expected
    with zipfile.ZipFile(tmp_path / "net.pt2") as archive:
        assert not [name for name in archive.namelist() if b"data.pkl" in archive.read(name)]
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    assert session.run(["probabilities"], {"rows": rows})[0] == expected
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["no", "yes"]
