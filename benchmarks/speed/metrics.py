"""The hidden Markov model beside hmmlearn, and a whole scan of a long series."""

import numpy as np
import polars as pl

import tocsin
from benchmarks.harness import Race
from tocsin.learn.sequences.hmm import HiddenMarkovModel

MILLION = 1_000_000
ROUNDS, WINDOW = 10, 10
# hmmlearn scores one window a call, so it is timed on this share of them and so are we.
WINDOWS = 20_000


def write_series(path, count):
    random = np.random.default_rng(7)
    load = 10 + 30 * (np.sin(np.arange(count) / 229) > 0.6) + random.gamma(2, 2, count)
    times = pl.Series((1_500_000_000 + 60 * np.arange(count)) * 1000).cast(pl.Datetime("ms"))
    pl.DataFrame({"time": times, "cpu": load}).write_csv(path, float_precision=2)
    return path


def races(scratch):
    from hmmlearn.hmm import CategoricalHMM

    random = np.random.default_rng(0)
    ours = HiddenMarkovModel(
        random.dirichlet(np.ones(3)), random.dirichlet(np.ones(3), 3), random.dirichlet(np.ones(12), 3)
    )
    symbols = random.integers(0, 12, MILLION)

    def theirs():
        model = CategoricalHMM(3, n_features=12, init_params="", n_iter=ROUNDS, tol=-np.inf, implementation="scaling")
        model.startprob_, model.transmat_, model.emissionprob_ = ours.start, ours.transitions, ours.emissions
        return model

    yield Race(
        "Baum-Welch, 10 rounds on a million samples",
        MILLION,
        "samples",
        lambda: ours.fitted([symbols], rounds=ROUNDS, tolerance=-1),
        "hmmlearn, scaling",
        lambda: theirs().fit(symbols[:, None]),
        goal=5,
    )
    model = theirs()
    yield Race(
        "Score every window of 10",
        WINDOWS,
        "windows",
        lambda: ours.window_log_likelihoods(symbols[: WINDOWS + WINDOW - 1], WINDOW),
        "hmmlearn, scaling",
        lambda: [model.score(symbols[start : start + WINDOW, None]) for start in range(WINDOWS)],
        goal=100,
        repeats=1,
    )
    path = write_series(scratch / "cpu.csv", MILLION)
    yield Race("Scan a million samples", MILLION, "samples", lambda: tocsin.scan(path))
