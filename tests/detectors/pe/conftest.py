import csv
import gzip

import pytest


@pytest.fixture(scope="session")
def ember_model(shared, tmp_path_factory):
    path = tmp_path_factory.mktemp("ember") / "EMBER2024_all.model"
    path.write_bytes(gzip.decompress((shared / "pe/ember2024/EMBER2024_all.model.gz").read_bytes()))
    return path


@pytest.fixture(scope="session")
def corpus(benign_programs):
    """The rows of the corpus's index, the smallest file first, each with its `path`."""
    with (benign_programs / "index.tsv").open() as file:
        rows = [row | {"path": benign_programs / row["file"]} for row in csv.DictReader(file, delimiter="\t")]
    return sorted(rows, key=lambda row: (int(row["size"]), row["file"]))


@pytest.fixture(scope="session")
def signed_program(corpus):
    """A small signed x64 program with imports."""
    return next(row["path"] for row in corpus if (row["signed"], row["arch"], row["dotnet"]) == ("1", "x64", "0"))
