"""Running the rules of one log source.

One pass over a column's distinct values finds every literal of every rule, and another every regular expression whose
own literals are there. Most rules are then ruled out without a look at any row.
"""

import ipaddress
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache

import numpy as np
import re2
from ahocorasick_rs import AhoCorasick, Implementation
from numpy.typing import NDArray

from tocsin.rules.sigma import compiled as are
from tocsin.rules.sigma.columns import Columns, Rows
from tocsin.rules.sigma.compiled import END, START, Condition, Detection
from tocsin.rules.sigma.records import Value

Found = dict[are.Test, list[int]]
"""For each test that passes anywhere, the positions of the values that pass it."""

_parsed_network = lru_cache(maxsize=4096)(ipaddress.ip_network)


class _LiteralSearch:
    def __init__(self, tests: Sequence[are.Literals]) -> None:
        wanted_by: dict[str, list[are.Literals]] = defaultdict(list)
        for test in tests:
            for needle in test.needles:
                wanted_by[needle].append(test)
        self._tests = list(wanted_by.values())
        # The default is quicker to search with, and takes longer to build than a small log takes to scan.
        self._automaton = AhoCorasick(wanted_by, implementation=Implementation.ContiguousNFA)

    def find(self, values: Sequence[Value]) -> Found:
        found: Found = defaultdict(list)
        search = self._automaton.find_matches_as_indexes
        for position, value in enumerate(values):
            if value is not None and (matches := search(f"{START}{value.lower()}{END}", overlapping=True)):
                for needle in {match[0] for match in matches}:
                    for test in self._tests[needle]:
                        found[test].append(position)
        return found


class _PatternSearch:
    """RE2 takes linear time, whatever a rule or the evidence holds."""

    def __init__(self, tests: Sequence[are.Pattern]) -> None:
        self._tests, self._filter = tests, re2.Filter()
        options = re2.Options()
        options.log_errors, options.never_capture = False, True
        for test in tests:
            self._filter.Add(test.regex, options)
        self._filter.Compile()

    def find(self, values: Sequence[Value]) -> Found:
        found: Found = defaultdict(list)
        for position, value in enumerate(values):
            for number in () if value is None else self._filter.Match(value) or ():
                found[self._tests[number]].append(position)
        return found


@lru_cache(maxsize=1 << 14)
def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    address = ipaddress.ip_address(text)
    return getattr(address, "ipv4_mapped", None) or address


def number_in(text: str) -> float:
    return float(int(text, 16)) if text[:2].lower() == "0x" else float(text)


def compares(test: are.Comparison, number: float) -> bool:
    return bool(getattr(operator, test.operator)(number, test.number))


def _passes(test: are.Networks | are.Comparison | are.Exists, value: Value) -> bool:
    if value is None or isinstance(test, are.Exists):
        return value is not None
    try:
        if isinstance(test, are.Networks):
            return any(_address(value) in _parsed_network(network) for network in test.networks)
        if not test.time_part:
            return compares(test, number_in(value))
        moment = datetime.fromisoformat(value)
        return compares(
            test, moment.isocalendar().week if test.time_part == "week" else getattr(moment, test.time_part)
        )
    except ValueError, OverflowError:
        return False


def _refers(test: are.Reference, value: Value, other: Value) -> bool:
    if value is None or other is None:
        return False
    checks: tuple[Callable[[str, str], bool], ...] = (operator.eq, str.startswith, str.endswith, operator.contains)
    return checks[2 * test.more_before + test.more_after](value.lower(), other.lower())


class Matcher:
    def __init__(self, detections: Sequence[Detection]) -> None:
        self._detections = detections
        self._tests: dict[tuple[type, str], list[are.Test]] = defaultdict(list)
        self._searches: dict[tuple[type, str], _LiteralSearch | _PatternSearch] = {}
        for test in dict.fromkeys(test for each in detections for test in are.tests_in(each.condition)):
            self._tests[type(test), test.field].append(test)

    def event_ids(self) -> set[str]:
        """Those that its rules name."""
        tests = self._tests.get((are.Literals, "eventid"), ())
        return {needle[1:-1] for test in tests if isinstance(test, are.Literals) for needle in test.needles}

    def search(self, kind: type, field: str, values: Sequence[Value]) -> Found:
        if values == [None]:
            return {}
        if (kind, field) not in self._searches:
            search = _LiteralSearch if kind is are.Literals else _PatternSearch
            self._searches[kind, field] = search(self._tests[kind, field])  # type: ignore[arg-type]
        return self._searches[kind, field].find(values)

    def match(self, columns: Columns) -> Iterator[tuple[Detection, Rows]]:
        run = _Run(self, columns)
        for detection in self._detections if len(columns.rows) else ():
            if run.is_possible(detection.condition) and len(rows := run.select(detection.condition, columns.rows)):
                yield detection, rows


class _Run:
    """A column is searched when the first rule asks for it."""

    def __init__(self, matcher: Matcher, columns: Columns) -> None:
        self._matcher, self._columns = matcher, columns
        self._found: dict[tuple[type, str], Found] = {}

    def _passing(self, test: are.Literals | are.Pattern) -> list[int] | None:
        key = type(test), test.field
        if key not in self._found:
            self._found[key] = self._matcher.search(*key, self._columns[test.field].values)
        return self._found[key].get(test)

    def is_possible(self, node: Condition) -> bool:
        """From the literals alone."""
        if type(node) is are.Literals:
            return bool(self._passing(node))
        if type(node) is are.AllOf:
            return all(map(self.is_possible, node.parts))
        return any(map(self.is_possible, node.parts)) if type(node) is are.AnyOf else True

    def select(self, node: Condition, rows: Rows) -> Rows:
        return rows[self._holds(node, rows)]

    def _holds(self, node: Condition, rows: Rows) -> NDArray[np.bool_]:
        if isinstance(node, are.Not):
            return ~self._holds(node.part, rows)
        if isinstance(node, are.AllOf | are.AnyOf):
            # Each part sees only the rows that those before it left open.
            decisive = isinstance(node, are.AnyOf)
            result, undecided = np.full(len(rows), decisive), np.arange(len(rows))
            for part in filter(self.is_possible, node.parts) if decisive else node.parts:
                if len(undecided):
                    undecided = undecided[self._holds(part, rows[undecided]) != decisive]
            result[undecided] = not decisive
            return result
        values, codes = self._columns[node.field]
        if isinstance(node, are.Reference):
            others, other_codes = self._columns[node.other]
            pairs = zip(codes[rows].tolist(), other_codes[rows].tolist(), strict=True)
            return np.array([_refers(node, values[own], others[other]) for own, other in pairs], bool)
        passing = np.zeros(len(values), bool)
        if isinstance(node, are.Literals | are.Pattern):
            passing[self._passing(node) or []] = True
        else:
            passing[[code for code in set(codes[rows].tolist()) if _passes(node, values[code])]] = True
        return passing[codes[rows]]
