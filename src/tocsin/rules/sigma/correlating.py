"""Sigma's correlations: counts, statistics and sequences of matches within a span of time."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from math import isfinite
from typing import NamedTuple

from tocsin.rules.sigma import compiled as are
from tocsin.rules.sigma.columns import Piece, value_at
from tocsin.rules.sigma.compiled import Correlation
from tocsin.rules.sigma.matching import compares, number_in
from tocsin.rules.sigma.records import Block

Located = tuple[Piece, int]
TimeOf = Callable[[Block, int], int]
"""A record's time in microseconds."""


class Occurrence(NamedTuple):
    """One match of a rule, or one unbroken run of a correlation. `decisive` is the record that made it one."""

    decisive: Located
    records: Sequence[Located]


class _Item(NamedTuple):
    time: int
    rule: int
    value: object
    occurrence: Occurrence


def _is_met(condition: are.Condition, present: set[str]) -> bool:
    if isinstance(condition, are.AllOf | are.AnyOf):
        return (all if isinstance(condition, are.AllOf) else any)(_is_met(part, present) for part in condition.parts)
    return not _is_met(condition.part, present) if isinstance(condition, are.Not) else condition.field in present


class _Window:
    """The items of one group within the timespan, with what each type of correlation needs kept up to date."""

    def __init__(self, correlation: Correlation) -> None:
        self._correlation = correlation
        self.items: deque[_Item] = deque()
        self._values: Counter[object] = Counter()
        self._rules: Counter[int] = Counter()
        self._numbers: list[float] = []
        self._total = 0.0
        # For each length, the latest time at which a sequence of that many rules began, and the rule that ends it.
        self._began: dict[int, int] = {}

    def add(self, item: _Item) -> None:
        self.items.append(item)
        self._values[item.value] += 1
        self._rules[item.rule] += 1
        if isinstance(item.value, float):
            insort(self._numbers, item.value)
            self._total += item.value
        if not item.rule or item.rule - 1 in self._began:
            self._began[item.rule] = self._began[item.rule - 1] if item.rule else item.time

    def drop_first(self) -> None:
        item = self.items.popleft()
        self._values[item.value] -= 1
        self._rules[item.rule] -= 1
        if not self._values[item.value]:
            del self._values[item.value]
        if isinstance(item.value, float):
            del self._numbers[bisect_left(self._numbers, item.value)]
            self._total -= item.value

    def _statistic(self) -> float:
        numbers = self._numbers
        match self._correlation.type:
            case "event_count":
                return len(self.items)
            case "value_count":
                return len(self._values)
            case "temporal":
                return len(+self._rules)
            case "temporal_ordered":
                return sum(began >= self.items[0].time for began in self._began.values())
            case "value_sum":
                return self._total
            case "value_avg":
                return self._total / len(numbers)
        below, share = divmod((len(numbers) - 1) * self._correlation.percentile / 100, 1)
        return numbers[int(below)] * (1 - share) + numbers[min(int(below) + 1, len(numbers) - 1)] * share

    def holds(self) -> bool:
        condition, names = self._correlation.condition, self._correlation.rules
        if isinstance(condition, are.Comparison):
            return compares(condition, self._statistic())
        return _is_met(condition, {names[rule] for rule in +self._rules})


def _only_grows(correlation: Correlation) -> bool:
    """Whether later records cannot undo it. "Fewer than 3" or "A and not B" is known only when the span is over."""
    condition = correlation.condition
    counts = correlation.type.endswith("count") or correlation.type.startswith("temporal")
    return counts and isinstance(condition, are.Comparison) and condition.operator in ("gt", "ge")


def _spans(correlation: Correlation, items: list[_Item]) -> Iterator[tuple[int, int]]:
    """The first and last position of each window in which the condition holds."""
    window, span = _Window(correlation), correlation.seconds * 1_000_000
    if _only_grows(correlation):
        for last, item in enumerate(items):
            window.add(item)
            while window.items[0].time < item.time - span:
                window.drop_first()
            if window.holds():
                yield last + 1 - len(window.items), last
        return
    first = 0
    while first < len(items):
        window, last = _Window(correlation), first
        while last < len(items) and items[last].time <= items[first].time + span:
            window.add(items[last])
            last += 1
        if window.holds():
            yield first, last - 1
        first = last


def _value(correlation: Correlation, record: Located) -> object:
    """None where a record lacks what the statistic needs."""
    values = [value_at(*record, field) for field in correlation.fields]
    if None in values:
        return None
    if correlation.type in ("value_count", "event_count") or not values:
        return tuple(str(value).lower() for value in values)
    with suppress(ValueError, OverflowError):
        return number if isfinite(number := number_in(str(values[0]))) else None
    return None


def correlate(
    correlation: Correlation, found: Mapping[str, Sequence[Occurrence]], time_of: TimeOf
) -> Iterator[Occurrence]:
    """`found` has the occurrences of each rule that it names."""
    groups: dict[tuple[str, ...], list[_Item]] = defaultdict(list)
    for number, name in enumerate(correlation.rules):
        fields = [correlation.aliases.get(field, {}).get(name, field) for field in correlation.group_by]
        for occurrence in found[name]:
            piece, row = occurrence.decisive
            if (value := _value(correlation, occurrence.decisive)) is not None:
                group = tuple((value_at(piece, row, field) or "").lower() for field in fields)
                groups[group].append(_Item(time_of(piece.block, row), number, value, occurrence))
                # A run lasts, so what follows its end is as close to it as what follows its start.
                end, end_row = occurrence.records[-1]
                if correlation.type.startswith("temporal") and occurrence.records[-1] is not occurrence.decisive:
                    groups[group].append(_Item(time_of(end.block, end_row), number, value, occurrence))
    for items in groups.values():
        items.sort(key=lambda item: item[:2])
        runs: list[list[int]] = []
        for first, last in _spans(correlation, items):
            if runs and first <= runs[-1][2]:
                runs[-1][2] = last
            else:
                runs.append([first, last, last])
        for first, decisive, last in runs:
            distinct = {id(item.occurrence): item.occurrence for item in items[first : last + 1]}
            records = [record for occurrence in distinct.values() for record in occurrence.records]
            yield Occurrence(items[decisive].occurrence.decisive, records)
