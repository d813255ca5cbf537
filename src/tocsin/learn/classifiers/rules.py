"""Classification by association rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.arrays import Floats, Matrix, dense, sample_rows
from tocsin.learn.classifiers.base import Classifier
from tocsin.learn.information import best_columns, bin_edges

_COLUMNS = 40
_CUTS_PER_COLUMN = 5
_ITEMSETS_PER_LEVEL = 300
_ROWS = 20_000
_ALWAYS = 0
"""The item that every row has, which pads short rules."""


class _Rule(NamedTuple):
    confidence: float
    code: int
    items: tuple[int, ...]


class AssociationRules(Classifier):
    """An ordered list of rules, of which the first that matches decides (CBA: Liu, Hsu and Ma 1998).

    Items are tests of one feature against a cut. Itemsets that are frequent in a class grow level by level as in
    Apriori, the most promising ones only. Going by confidence, a rule is kept if it helps on the rows that earlier
    rules left over.
    """

    def __init__(self, support: float = 0.01, longest: int = 3, random_state: int | None = 0) -> None:
        super().__init__(random_state)
        self.support = support
        self.longest = longest

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        if self.longest < 1:
            raise ValueError("longest must be at least 1")
        kept = sample_rows(np.arange(len(codes)), _ROWS, self.random_state)
        rows, codes = rows[kept], codes[kept]
        members = np.eye(len(self.classes_))[codes] * (1 if weights is None else weights[kept, None])
        items = [(0, np.nan, False)] + [
            (column, cut, above)
            for column in best_columns(rows, codes, _COLUMNS)
            for cut in bin_edges(dense(rows[:, [column]]).ravel(), _CUTS_PER_COLUMN + 1)
            for above in (False, True)
        ]
        self.columns_, self.cuts_, self.above_ = map(np.array, zip(*items, strict=True))
        has = self._items(rows)
        candidates = [rule for code in range(len(self.classes_)) for rule in self._mine(has, codes == code, code)]
        left_over = np.ones(len(codes), bool)
        chosen, counts = [], []
        for rule in sorted(candidates, key=lambda rule: (-rule.confidence, len(rule.items), rule.items)):
            matched = left_over & has[list(rule.items)].all(axis=0)
            votes = members[matched].sum(axis=0)
            if matched.sum() >= 3 and votes.argmax() == rule.code:
                chosen.append(rule.items + (_ALWAYS,) * (self.longest - len(rule.items)))
                counts.append(votes)
                left_over &= ~matched
        self.rules_ = np.array([*chosen, (_ALWAYS,) * self.longest])
        self.counts_ = np.array([*counts, members[left_over].sum(axis=0)])

    def _mine(self, has: NDArray[np.bool_], in_class: NDArray[np.bool_], code: int) -> list[_Rule]:
        needed = max(self.support * in_class.sum(), 2)
        inside, outside = has[:, in_class].astype(np.float32), has[:, ~in_class].astype(np.float32)
        level: list[tuple[int, ...]] = [()]
        rules: list[_Rule] = []
        for _ in range(self.longest):
            hits, misses = (
                np.array([side[list(items)].prod(axis=0) for items in level]) @ side.T for side in (inside, outside)
            )
            confidence = (hits + 1) / (hits + misses + 2)
            promise = np.where(hits >= needed, confidence**2 * hits**0.2, 0)
            promise[:, _ALWAYS] = 0
            grown: dict[tuple[float, float], _Rule] = {}
            for parent, item in zip(
                *np.unravel_index(np.argsort(-promise, None, "stable"), promise.shape), strict=True
            ):
                if promise[parent, item] == 0 or len(grown) == _ITEMSETS_PER_LEVEL:
                    break
                # Equal counts nearly always mean the same rows, said in other words.
                rule = _Rule(float(confidence[parent, item]), code, tuple(sorted({*level[parent], int(item)})))
                grown.setdefault((hits[parent, item], misses[parent, item]), rule)
            rules += grown.values()
            if not (level := [rule.items for rule in grown.values()]):
                break
        return rules

    def _items(self, rows: Matrix) -> NDArray[np.bool_]:
        """Indexed by item and row. A gap counts as lower than any cut."""
        return np.ascontiguousarray(((dense(rows[:, self.columns_]) > self.cuts_) == self.above_).T)

    def _probabilities(self, rows: Matrix) -> Floats:
        first_match = self._items(rows)[self.rules_].all(axis=1).argmax(axis=0)
        smoothed = self.counts_[first_match] + 1 / len(self.classes_)
        return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True))

    def describe(self, names: Sequence[str]) -> list[str]:
        """The rules in their order, each with how many of the training rows that reached it agree."""
        lines = []
        for items, counts in zip(self.rules_, self.counts_, strict=True):
            tests = [
                f"{names[self.columns_[item]]} {'>' if self.above_[item] else '<='} {self.cuts_[item]:g}"
                for item in items[items != _ALWAYS]
            ]
            condition = f"if {' and '.join(tests)} then" if tests else "otherwise"
            lines.append(f"{condition} {self.classes_[counts.argmax()]} ({counts.max():g} of {counts.sum():g})")
        return lines
