from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from tocsin.learn.columns.floating_selection import floating_selection
from tocsin.learn.sequences.bags import count_patterns, hexadecimal
from tocsin.learn.sequences.patterns import PatternMiner


def counted(data, **options):
    keys, counts = count_patterns(data, **options)
    assert (np.diff(keys.astype(object)) > 0).all()
    return dict(zip(map(hexadecimal, keys.tolist()), counts.tolist(), strict=True))


@given(st.binary(max_size=300) | st.lists(st.sampled_from([0, 1, 255]), max_size=300).map(bytes))
def test_byte_patterns_are_counted_exactly(data):
    assert counted(data) == Counter(data[at : at + n].hex() for n in (1, 2, 3, 4) for at in range(len(data) - n + 1))


def test_a_long_sequence_keeps_its_commonest_patterns_with_their_counts():
    data = np.random.default_rng(0).bytes(997).join([b"MARK"] * 5000)
    noisy = data[:3_000_000] + np.random.default_rng(1).bytes(1_500_000)
    patterns = counted(noisy, limit=2000)
    assert len(patterns) == 256 + 3 * 2000
    assert patterns[b"MARK".hex()] == noisy.count(b"MARK")


def test_the_miner_gives_scikit_learns_tf_idf_of_the_frequent_n_grams():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(list("abcde"), rng.integers(0, 30))) for _ in range(40)]
    reference = TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, 4), min_df=0.1, sublinear_tf=True).fit(texts)
    miner = PatternMiner(min_support=0.1).fit(texts)
    order = np.argsort(miner.get_feature_names_out())
    assert miner.get_feature_names_out()[order].tolist() == reference.get_feature_names_out().tolist()
    new = [*texts[:5], "a b unseen c d", ""]
    assert miner.transform(new)[:, order].toarray() == pytest.approx(reference.transform(new).toarray())


def test_selection_passes_over_copies_of_a_chosen_column():
    rng = np.random.default_rng(0)
    first, second = rng.integers(0, 2, (2, 400))
    blurred = second ^ (rng.random(400) < 0.1)
    matrix = np.column_stack([first, first, first, rng.integers(0, 2, (400, 5)), blurred]).astype(float)
    chosen = floating_selection(matrix, 2 * first + second, 2)
    assert chosen.tolist() == [0, 8]


def test_selection_finds_one_column_for_each_bit_of_the_class():
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2, (600, 4))
    labels = bits[:, :3] @ [1, 2, 4]
    chosen = floating_selection(
        np.column_stack([bits[:, 3], bits[:, 0], bits[:, 0], bits[:, 1], bits[:, 2]]), labels, 3
    )
    assert len({1, 2} & set(chosen)) == 1
    assert {3, 4} <= set(chosen)
