"""Splits that keep duplicates and groups on one side, or put the latest rows on the far side."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.learn.arrays import is_sparse
from tocsin.learn.data.dataset import Dataset

_HELD_BACK_PARTS = 5


class Split(NamedTuple):
    """Row numbers on each side."""

    train: NDArray[np.intp]
    held_back: NDArray[np.intp]


def identities(dataset: Dataset) -> NDArray[np.uint64]:
    """A number for each row that is equal for duplicates, in any process and any release."""
    if dataset.identities is not None:
        return dataset.identities
    rows = dataset.rows
    if hasattr(rows, "iter_rows"):
        import polars as pl

        uniform = rows.select(sorted(rows.columns)).with_columns(pl.selectors.numeric().cast(pl.Float64))
        contents = (repr(row).encode() for row in uniform.iter_rows())
    elif is_sparse(rows):
        rows = rows.tocsr().sorted_indices()
        bounds = zip(rows.indptr[:-1], rows.indptr[1:], strict=True)
        contents = (rows.indices[a:b].astype(np.int64).tobytes() + rows.data[a:b].tobytes() for a, b in bounds)
    else:
        contents = (np.asarray(rows[row]).tobytes() for row in range(len(dataset)))
    return digests(contents)


def digests(contents: Iterable[bytes]) -> NDArray[np.uint64]:
    """Identities that models store, to know their training rows again."""
    return np.frombuffer(b"".join(hashlib.blake2b(each, digest_size=8).digest() for each in contents), "<u8")


def units(dataset: Dataset) -> NDArray[np.intp]:
    """Number the sets of rows that must stay together: each group, joined to any that shares a duplicate with it."""
    copies = np.unique(identities(dataset), return_inverse=True)[1]
    if dataset.groups is None:
        return copies
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    groups = np.unique(dataset.groups, return_inverse=True)[1]
    nodes = 2 * len(dataset)
    links = coo_array((np.ones(len(dataset)), (groups, len(dataset) + copies)), shape=(nodes, nodes))
    return np.unique(connected_components(links, directed=False)[1][groups], return_inverse=True)[1]


def assign_folds(unit: NDArray[np.intp], labels: NDArray[np.str_] | None, folds: int, seed: int) -> NDArray[np.intp]:
    """Each row's fold. Units go, largest first, to the fold that has the fewest rows of their main class."""
    codes = np.zeros(len(unit), np.intp) if labels is None else np.unique(labels, return_inverse=True)[1]
    unit = np.unique(unit, return_inverse=True)[1]
    counts = np.zeros((unit.max() + 1, codes.max() + 1), np.int32)
    np.add.at(counts, (unit, codes), 1)
    sizes, main_class = counts.sum(axis=1), counts.argmax(axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    order = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    filled = [[0] * folds for _ in range(counts.shape[1])]
    fold = np.empty(len(sizes), np.intp)
    for each, size, code in zip(order.tolist(), sizes[order].tolist(), main_class[order].tolist(), strict=True):
        fold[each] = emptiest = filled[code].index(min(filled[code]))
        filled[code][emptiest] += size
    return fold[unit]


def make_splits(dataset: Dataset, folds: int, seed: int) -> tuple[list[Split], str]:
    """The splits, and their description for the card."""
    if dataset.times is not None:
        return [_by_time(dataset, dataset.times)], "the latest fifth held back, without duplicates of earlier rows"
    kept_together = f"each {dataset.grouped_by or 'group'} and " if dataset.groups is not None else ""
    parts = folds if folds > 1 else _HELD_BACK_PARTS
    unit = units(dataset)
    if dataset.groups is not None and unit.max() + 1 < min(parts, len(np.unique(dataset.groups))):
        dataset, kept_rows = _without_shared_duplicates(dataset, dataset.groups)
        unit = units(dataset)
    else:
        kept_rows = np.arange(len(dataset))
    fold = assign_folds(unit, dataset.labels, parts, seed)
    used = np.unique(fold)
    if len(used) < 2:
        raise TocsinError(f"too few distinct {dataset.grouped_by or 'row'}s to hold any back for calibration")
    splits = [Split(kept_rows[fold != each], kept_rows[fold == each]) for each in (used if folds > 1 else used[-1:])]
    scheme = f"{len(splits)} folds" if folds > 1 else "one fifth held back"
    return splits, f"{scheme}, with {kept_together}all duplicates on one side"


def _without_shared_duplicates(dataset: Dataset, groups: NDArray[np.generic]) -> tuple[Dataset, NDArray[np.intp]]:
    """Common rows can chain every group into one unit. Then each such row stays only in the first group that has it."""
    _, first, copies = np.unique(identities(dataset), return_index=True, return_inverse=True)
    kept = np.flatnonzero(groups == groups[first][copies])
    return dataset.take(kept), kept


def _by_time(dataset: Dataset, times: NDArray[np.generic]) -> Split:
    late = times >= np.sort(times)[len(times) - max(len(times) // _HELD_BACK_PARTS, 1)]
    identity = identities(dataset)
    held_back = late & ~np.isin(identity, identity[~late])
    if dataset.groups is not None:
        held_back &= ~np.isin(dataset.groups, dataset.groups[~late])
    if late.all() or not held_back.any():
        raise TocsinError("cannot split by time: the latest rows have the same time, content or group as earlier ones")
    return Split(np.flatnonzero(~late), np.flatnonzero(held_back))


def ranks(keys: NDArray[np.intp]) -> NDArray[np.intp]:
    """How many earlier rows have each row's key."""
    order = np.argsort(keys, kind="stable")
    found = np.empty(len(keys), np.intp)
    found[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return found
