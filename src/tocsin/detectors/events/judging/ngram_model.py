"""Logistic regression over a process's n-grams."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

_FEWEST_RECORDINGS = 3
_REGULARISATION = 0.3


@dataclass
class NgramModel:
    weights: dict[str, float]
    bias: float

    @classmethod
    def fit(cls, processes: Sequence[Sequence[str]], hostile: Sequence[bool], recordings: Sequence[str]) -> Self:
        """Only n-grams from several recordings are used, since one recording's quirks would name it."""
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.linear_model import LogisticRegression

        seen_in = {
            (token, recording) for tokens, recording in zip(processes, recordings, strict=True) for token in tokens
        }
        spread, needed = Counter(token for token, _ in seen_in), min(_FEWEST_RECORDINGS, len(set(recordings)) // 4 + 1)
        distinct = dict.fromkeys(zip(map(tuple, processes), hostile, strict=True))
        rows = [{token: 1 / _length(tokens) for token in tokens if spread[token] >= needed} for tokens, _ in distinct]
        if not any(rows):
            return cls({}, 0.0)
        columns = DictVectorizer()
        fitted = LogisticRegression(C=1 / _REGULARISATION, class_weight="balanced", max_iter=500)
        fitted.fit(columns.fit_transform(rows), [is_hostile for _, is_hostile in distinct])
        weights = zip(columns.feature_names_, fitted.coef_[0].round(4).tolist(), strict=True)
        return cls(dict(weights), float(fitted.intercept_[0]))

    def log_odds(self, tokens: Sequence[str]) -> float:
        """`tokens` are distinct."""
        return self.bias + sum([self.weights.get(token, 0.0) for token in tokens]) / _length(tokens)

    def strongest(self, tokens: Iterable[str], count: int = 3) -> list[str]:
        raising = [token for token in tokens if self.weights.get(token, 0) > 0]
        return sorted(raising, key=lambda token: -self.weights[token])[:count]


def _length(tokens: Sequence[str]) -> float:
    return math.sqrt(max(len(tokens), 1))
