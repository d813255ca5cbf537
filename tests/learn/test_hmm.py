"""The kernels against hmmlearn."""

import numpy as np
import pytest

from tocsin.learn.sequences.hmm import HiddenMarkovModel


def random_model(seed):
    random = np.random.default_rng(seed)
    return HiddenMarkovModel(
        random.dirichlet(np.ones(3)), random.dirichlet(np.ones(3), 3), random.dirichlet(np.ones(12), 3)
    )


def reference(model, **settings):
    hmm = pytest.importorskip("hmmlearn.hmm", reason="needs hmmlearn, from the dev extra")
    theirs = hmm.CategoricalHMM(3, n_features=12, init_params="", **settings)
    theirs.startprob_, theirs.transmat_, theirs.emissionprob_ = model.start, model.transitions, model.emissions
    return theirs


@pytest.mark.parametrize("seed", range(3))
def test_fitting_several_sequences(seed):
    lengths = [1500, 1, 300]
    symbols = reference(random_model(seed + 10)).sample(sum(lengths), random_state=seed)[0]
    ours = random_model(seed).fitted(np.split(symbols[:, 0], np.cumsum(lengths)[:-1]), prior=0, rounds=8, tolerance=-1)
    theirs = reference(random_model(seed), n_iter=8, tol=-np.inf).fit(symbols, lengths)
    for mine, other in (
        (ours.start, theirs.startprob_),
        (ours.transitions, theirs.transmat_),
        (ours.emissions, theirs.emissionprob_),
    ):
        np.testing.assert_allclose(mine, other, atol=1e-9)


@pytest.mark.parametrize("window", [1, 10, 400])
def test_window_likelihoods_and_states(window):
    model, symbols = random_model(0), np.random.default_rng(1).integers(0, 12, 420)
    expected = [reference(model).score(symbols[start : start + window, None]) for start in range(421 - window)]
    np.testing.assert_allclose(model.window_log_likelihoods(symbols, window), expected)
    assert model.states(symbols).tolist() == reference(model).predict(symbols[:, None]).tolist()


def test_a_gap_is_the_sum_over_what_could_have_been_there():
    model = random_model(0)
    filled = [np.exp(reference(model).score([[3], [symbol], [7]])) for symbol in range(12)]
    assert np.exp(model.window_log_likelihoods(np.array([3, -1, 7]), 3)) == pytest.approx([sum(filled)])


def test_an_unseen_symbol_stays_possible():
    model = random_model(0).fitted([np.array([0] * 500 + [-1] * 5 + [0] * 500)])
    assert np.isfinite(model.window_log_likelihoods(np.full(50, 11), 50)).all()
