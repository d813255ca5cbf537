"""A hidden Markov model over symbols, with scaled recursions (Rabiner 1989). The symbol -1 is a missing sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tocsin.kernels import kernel
from tocsin.learn.arrays import Floats

Symbols = NDArray[np.int8]


@dataclass(frozen=True)
class HiddenMarkovModel:
    """Rows are probabilities: of the first state, of the next state, and of each symbol in a state.

    >>> coin = HiddenMarkovModel(np.array([1.0]), np.array([[1.0]]), np.array([[0.5, 0.5]]))
    >>> np.exp(coin.window_log_likelihoods(np.array([0, 1, -1]), 2)).tolist()
    [0.25, 0.5]
    """

    start: Floats
    transitions: Floats
    emissions: Floats

    def fitted(
        self, sequences: Sequence[Symbols], *, prior: float = 1.0, rounds: int = 30, tolerance: float = 1e-5
    ) -> HiddenMarkovModel:
        """Baum-Welch from this model on.

        Each row starts from `prior` samples' worth of its present self. So no probability becomes zero, and a state
        that the data never visits keeps its meaning.
        """
        checked = [self._checked(sequence) for sequence in sequences if len(sequence)]
        samples = sum(map(len, checked))
        forward = np.empty((max(map(len, checked), default=0), len(self.start)))
        model, before = self, -np.inf
        for _ in range(rounds):
            counts = [np.zeros_like(part) for part in model._parts()]
            start, *rest = model._parts()
            # The length of a tuple is part of its type, so the loops over states are unrolled.
            likelihood = sum(_count(sequence, tuple(start), rest[0], rest[1], forward, *counts) for sequence in checked)
            start, transitions, emissions = counts[0], counts[1] * model.transitions, counts[2][:-1].T
            model = HiddenMarkovModel(
                _normalised(start + prior * self.start),
                _normalised(transitions + prior * self.transitions),
                _normalised(emissions + prior * self.emissions),
            )
            if likelihood - before < tolerance * samples:
                break
            before = likelihood
        return model

    def window_log_likelihoods(self, symbols: Symbols, window: int) -> Floats:
        """The forward log-likelihood of every run of `window` symbols, each taken alone."""
        return _windows(self._checked(symbols), *self._parts(), window)

    def states(self, symbols: Symbols) -> Symbols:
        """The likeliest sequence of states (Viterbi)."""
        with np.errstate(divide="ignore"):
            return _viterbi(self._checked(symbols), *map(np.log, self._parts()))

    def _parts(self) -> tuple[Floats, Floats, Floats]:
        """Emissions by symbol, with a last row of ones that the index -1 finds."""
        by_symbol = np.vstack([self.emissions.T, np.ones(len(self.start))])
        return np.array(self.start, order="C"), np.array(self.transitions, order="C"), np.array(by_symbol, order="C")

    def _checked(self, symbols: Symbols) -> Symbols:
        states = len(self.start)
        if self.transitions.shape != (states, states) or len(self.emissions) != states:
            raise ValueError("the model's shapes disagree")
        if len(symbols) and not -1 <= symbols.min() <= symbols.max() < self.emissions.shape[1]:
            raise ValueError("a symbol is outside the model's alphabet")
        return np.array(symbols, np.int8)


def _normalised(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


# Products of probabilities are rescaled only when they near the end of the floats, which saves most divisions and logs.
_TINY = 1e-100


@kernel
def _count(
    symbols: Symbols,
    start: tuple[float, ...],
    transitions: Floats,
    emissions: Floats,
    forward: Floats,
    start_counts: Floats,
    transition_counts: Floats,
    emission_counts: Floats,
) -> float:
    """Add one sequence's expected counts, and give its log-likelihood. The caller multiplies the transitions in."""
    states, likelihood = len(start), 0.0
    total = 1.0
    for time in range(len(symbols)):
        symbol, total = symbols[time], 0.0
        for state in range(states):
            arriving = 0.0 if time else start[state]
            for earlier in range(states if time else 0):
                arriving += forward[time - 1, earlier] * transitions[earlier, state]
            forward[time, state] = arriving * emissions[symbol, state]
            total += forward[time, state]
        if total < _TINY:
            likelihood += np.log(total)
            for state in range(states):
                forward[time, state] /= total
            total = 1.0
    likelihood += np.log(total)

    backward, ahead = np.ones(states), np.zeros(states)
    for time in range(len(symbols) - 1, -1, -1):
        symbol, total, size = symbols[time], 0.0, 0.0
        for state in range(states):
            total += forward[time, state] * backward[state]
            size += backward[state]
        weight, rescale = 1 / total, 1 / size if size < _TINY else 1.0
        last = time == len(symbols) - 1
        for state in range(states):
            emission_counts[symbol, state] += forward[time, state] * backward[state] * weight
            if not time:
                start_counts[state] += forward[time, state] * backward[state] * weight
            for later in range(0 if last else states):
                transition_counts[state, later] += forward[time, state] * weight * ahead[later]
        for state in range(states):
            ahead[state] = emissions[symbol, state] * backward[state] * rescale
        for state in range(states):
            leaving = 0.0
            for later in range(states):
                leaving += transitions[state, later] * ahead[later]
            backward[state] = leaving
    return float(likelihood)


@kernel
def _windows(symbols: Symbols, start: Floats, transitions: Floats, emissions: Floats, window: int) -> Floats:
    states = len(start)
    likelihoods = np.zeros(max(len(symbols) - window + 1, 0))
    now, following = np.empty(states), np.empty(states)
    for first in range(len(likelihoods)):
        total = 1.0
        for state in range(states):
            following[state] = start[state]
        for time in range(first, first + window):
            total = 0.0
            for state in range(states):
                now[state] = following[state] * emissions[symbols[time], state]
                total += now[state]
            rescale = 1.0
            if total < _TINY:
                likelihoods[first] += np.log(total)
                rescale, total = 1 / total, 1.0
            for state in range(states):
                arriving = 0.0
                for earlier in range(states):
                    arriving += now[earlier] * transitions[earlier, state]
                following[state] = arriving * rescale
        likelihoods[first] += np.log(total)
    return likelihoods


@kernel
def _viterbi(symbols: Symbols, start: Floats, transitions: Floats, emissions: Floats) -> Symbols:
    """The parameters are logarithms."""
    states = len(start)
    came_from, path = np.zeros((len(symbols), states), np.int8), np.zeros(len(symbols), np.int8)
    best, earlier_best = start.copy(), start.copy()
    for time in range(len(symbols)):
        for state in range(states):
            arriving = -np.inf if time else start[state]
            for earlier in range(states if time else 0):
                if earlier_best[earlier] + transitions[earlier, state] > arriving:
                    arriving, came_from[time, state] = earlier_best[earlier] + transitions[earlier, state], earlier
            best[state] = arriving + emissions[symbols[time], state]
        best, earlier_best = earlier_best, best
    last = 0
    for state in range(states):
        last = state if earlier_best[state] > earlier_best[last] else last
    for time in range(len(symbols) - 1, -1, -1):
        path[time] = last
        last = came_from[time, last]
    return path
