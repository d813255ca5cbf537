"""The three public intrusion tables as (train, test) frames with a `label` column, less the columns that leak it."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl

Split = tuple[pl.DataFrame, pl.DataFrame]


def nsl_kdd(data: Path) -> Split:
    """The published split; attacks are named by category."""
    folder = data / "network/nsl-kdd"
    names = [line.split(",")[0] for line in _lines(folder / "field_names.csv.gz")]
    categories = dict(line.split(",") for line in _lines(folder / "attack_map.csv.gz"))
    train, test = (
        pl.read_csv(folder / name, has_header=False, new_columns=[*names, "label", "level"], infer_schema_length=None)
        .drop("level")
        .with_columns(pl.col("label").replace(categories))
        for name in ("KDDTrain+_20Percent.txt.gz", "KDDTest+.txt.gz")
    )
    return train, test


def unsw_nb15(data: Path) -> Split:
    table = pl.read_csv(data / "network/unsw-nb15/UNSW_NB15_82332.csv.gz", infer_schema_length=None)
    table = table.drop("id", "sttl", "dttl", "ct_state_ttl", "attack_cat")
    return _halves(table.with_columns(label=pl.col("label").replace_strict({0: "normal", 1: "attack"})))


def cic_ids2017(data: Path) -> Split:
    files = sorted((data / "network/cicids2017-improved").glob("*.csv.gz"))
    table = pl.concat([pl.read_csv(file, infer_schema_length=None) for file in files], how="vertical_relaxed")
    table = table.drop("id", "Flow ID", "Src IP", "Src Port", "Dst IP", "Timestamp", "Attempted Category")
    return _halves(table.rename({"Label": "label"}).with_columns(pl.col("label").replace({"BENIGN": "normal"})))


TABLES = {"NSL-KDD": nsl_kdd, "UNSW-NB15": unsw_nb15, "CIC-IDS2017": cic_ids2017}


def _lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().split()


def _halves(table: pl.DataFrame) -> Split:
    """A random half for each side, with all copies of a row on the same one."""
    first_copy = table.with_row_index().select(pl.first("index").over(table.drop("label").columns))["index"]
    side = np.random.default_rng(0).random(len(table))[first_copy] < 0.5
    return table.filter(side), table.filter(~side)
