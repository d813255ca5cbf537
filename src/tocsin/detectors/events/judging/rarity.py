"""How new something is to a host: a one-class model in the manner of Registry Anomaly Detection (Heller et al. 2003).

For each context, such as a parent, it counts the values seen, such as its children. A context that keeps producing new
values makes one more no surprise. One that has been seen seldom makes nothing a surprise, so a short log is not rare.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct


class Habit(NamedTuple):
    """`relation` is `child`, `folder`, `key` or `source`."""

    relation: str
    context: str
    value: str


class Baseline(Struct):
    """What `train events` keeps of ordinary logs."""

    habits: list[tuple[str, str, str, int]] = []
    routine: list[int] = []
    """Hashes of the normalised events that matched a rule."""


class Habits:
    """Counts by process tree, so that a burst of repeats is one observation."""

    def __init__(self, baseline: Baseline | None = None) -> None:
        self.counts: Counter[Habit] = Counter()
        self._observations: Counter[tuple[str, str]] = Counter()
        self._variety: Counter[tuple[str, str]] = Counter()
        for relation, context, value, count in baseline.habits if baseline else ():
            self.add([Habit(relation, context, value)], count)

    def add(self, habits: Iterable[Habit], count: int = 1) -> None:
        for habit in habits:
            self._variety[habit[:2]] += habit not in self.counts
            self._observations[habit[:2]] += count
            self.counts[habit] += count

    def remove(self, habits: Iterable[Habit]) -> None:
        for habit in habits:
            self._observations[habit[:2]] -= 1
            self.counts[habit] -= 1
            if not self.counts[habit]:
                self._variety[habit[:2]] -= 1
                del self.counts[habit]

    def observations(self, habit: Habit) -> int:
        return self._observations[habit[:2]]

    def surprise(self, habit: Habit, own: int) -> float:
        """In bits, by Witten and Bell's estimate of a new value. `own` is what the tree itself added to the count."""
        if self.counts[habit] > own:
            return 0.0
        variety, observations = self._variety[habit[:2]] - bool(own), self._observations[habit[:2]] - own
        return math.log2((observations + variety + 1) / (variety + 1))
