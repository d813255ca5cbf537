import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tocsin.learn.data.dataset import Dataset
from tocsin.learn.data.splits import make_splits


@given(st.integers(0, 1000), st.sampled_from([1, 3, 5]), st.sampled_from([30, 2000]))
def test_neither_duplicates_nor_groups_cross_a_split(seed, folds, distinct):
    random = np.random.default_rng(seed)
    dataset = Dataset(random.integers(distinct, size=(200, 1)), groups=random.integers(40, size=200))
    for train, held_back in make_splits(dataset, folds, seed)[0]:
        assert len(train) and len(held_back)
        assert not set(dataset.rows[train, 0]) & set(dataset.rows[held_back, 0])
        assert not set(dataset.groups[train]) & set(dataset.groups[held_back])


def test_a_rare_class_is_spread_over_the_folds():
    labels = np.array(["rare"] * 5 + ["usual"] * 95)
    splits, _ = make_splits(Dataset(np.arange(100)[:, None], labels), 5, 0)
    assert [(labels[split.held_back] == "rare").sum() for split in splits] == [1] * 5


@pytest.mark.parametrize("seed", [0, 1])
def test_by_time_the_future_is_held_back_without_repeats_of_the_past(seed):
    times = np.random.default_rng(seed).permutation(100)
    [(train, held_back)], _ = make_splits(Dataset((times % 90)[:, None], times=times), 5, 0)
    assert times[train].max() == 79
    assert sorted(times[held_back]) == list(range(80, 90))
