import csv
import gzip

import lightgbm
import pytest

from tocsin.ember.features.ember import EMBER2024
from tocsin.ember.features.extract import extract


@pytest.fixture(scope="session")
def ember_model(shared, tmp_path_factory):
    path = tmp_path_factory.mktemp("ember") / "EMBER2024_all.model"
    path.write_bytes(gzip.decompress((shared / "pe/ember2024/EMBER2024_all.model.gz").read_bytes()))
    return path


@pytest.fixture(scope="session")
def small_model(built_programs, tmp_path_factory):
    """A model in the published one's format, which has learnt to flag the built executables and not the libraries."""
    paths = sorted(built_programs.glob("*_*"))
    rows = EMBER2024.vectorise([extract(path.read_bytes()).record for path in paths])
    settings = {"objective": "binary", "min_data_in_leaf": 2, "feature_fraction": 0.1, "verbosity": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, [path.suffix == ".exe" for path in paths]), 40)
    booster.save_model(path := tmp_path_factory.mktemp("model") / "small.model")
    return path


@pytest.fixture(scope="session")
def model_for_corpus(request, programs, built_programs):
    return request.getfixturevalue("small_model" if programs == built_programs else "ember_model")


@pytest.fixture(scope="session")
def corpus(programs):
    """The rows of the corpus's index, the smallest file first, each with its `path`."""
    with (programs / "index.tsv").open() as file:
        rows = [row | {"path": programs / row["file"]} for row in csv.DictReader(file, delimiter="\t")]
    return sorted(rows, key=lambda row: (int(row["size"]), row["file"]))
