"""Rules from several origins as one set that can be run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tocsin.rules.sigma.columns import Columns, Piece
from tocsin.rules.sigma.compiled import About, AllOf, Bundle, Correlation, Detection, Failure, Filter
from tocsin.rules.sigma.correlating import Located, Occurrence, TimeOf, correlate
from tocsin.rules.sigma.matching import Matcher
from tocsin.rules.sigma.records import Block
from tocsin.rules.sigma.windows import feeds_of

_ROWS_AT_ONCE = 50_000
Source = tuple[str, str]
"""Category and service."""


class Hit(NamedTuple):
    """A rule's match of a row. A correlation also gives all the `records` that it counted."""

    rule: About
    block: Block
    row: int
    records: Sequence[tuple[Block, int]] = ()


def _filtered(detection: Detection, filters: Iterable[Filter]) -> Detection:
    for each in filters:
        named = not each.rules or detection.about.id in each.rules or detection.about.name in each.rules
        if named and each.category in ("", detection.category) and each.service in ("", detection.service):
            detection = replace(detection, condition=AllOf([detection.condition, each.condition]))
    return detection


def _batches(source: Source, blocks: Sequence[Block]) -> Iterator[list[Piece]]:
    pieces, size = [], 0
    for block in blocks:
        for feed in feeds_of(*source, block.channel, block.code):
            for start in range(0, len(block.rows), _ROWS_AT_ONCE):
                part = slice(start, min(start + _ROWS_AT_ONCE, len(block.rows)))
                pieces.append(Piece(block, feed, part))
                if (size := size + part.stop - start) >= _ROWS_AT_ONCE:
                    yield pieces
                    pieces, size = [], 0
    if pieces:
        yield pieces


class RuleSet:
    """A later bundle's rule replaces an earlier one's with the same id. Filters and correlations reach across them."""

    def __init__(self, bundles: Sequence[Bundle]) -> None:
        self.failures = [failure for bundle in bundles for failure in bundle.failures]
        self.foreign = sum(bundle.foreign for bundle in bundles)
        filters = [each for bundle in bundles for each in bundle.filters]
        detections: list[Detection] = []
        correlations: list[Correlation] = []
        for bundle in bundles:
            replaced = {each.about.id for each in bundle.detections} | {each.about.id for each in bundle.correlations}
            detections = [each for each in detections if each.about.id not in replaced] + bundle.detections
            correlations = [each for each in correlations if each.about.id not in replaced] + bundle.correlations
        self._by_source: dict[Source, list[Detection]] = defaultdict(list)
        for each in detections:
            self._by_source[each.category, each.service].append(_filtered(each, filters))
        self._named = {name: each.about for each in detections for name in (each.about.id, each.about.name)}
        self._correlations = self._in_order(correlations)
        self.rules = [*(each.about for each in detections), *(each.about for each in self._correlations)]
        self._matchers: dict[Source, Matcher] = {}
        self._read: dict[tuple[str, int], bool] = {}

    def _in_order(self, pending: list[Correlation]) -> list[Correlation]:
        """Each after those that it builds on."""
        ordered: list[Correlation] = []
        while ready := [each for each in pending if self._named.keys() >= set(each.rules)]:
            ordered += ready
            self._named |= {name: each.about for each in ready for name in (each.about.id, each.about.name)}
            pending = [each for each in pending if each not in ready]
        for each in pending:
            missing = min(set(each.rules) - self._named.keys())
            self.failures.append(Failure(each.about.title, f"it builds on {missing}, which is missing or cannot run"))
        return ordered

    def _matcher(self, source: Source) -> Matcher:
        if source not in self._matchers:
            self._matchers[source] = Matcher(self._by_source[source])
        return self._matchers[source]

    def reads(self, channel: str, code: int) -> bool:
        """Whether a rule is written for such events. A search of all events for keywords does not count."""
        if (channel, code) not in self._read:
            self._read[channel, code] = any(
                source[0] or (source[1] and str(code) in self._matcher(source).event_ids())
                for source in self._by_source
                if feeds_of(*source, channel, code)
            )
        return self._read[channel, code]

    def match(self, blocks: Sequence[Block], time_of: TimeOf | None = None) -> Iterator[Hit]:
        """Also the hits of rules without points. Correlations need `time_of`."""
        needed = {self._named[name] for each in self._correlations for name in each.rules} if time_of else set()
        found: dict[About, list[Occurrence]] = defaultdict(list)
        for source in self._by_source:
            for columns in map(Columns, _batches(source, blocks)):
                for detection, rows in self._matcher(source).match(columns):
                    records: list[Located] = columns.located(rows)
                    yield from (Hit(detection.about, piece.block, row) for piece, row in records)
                    if detection.about in needed:
                        found[detection.about] += (Occurrence(record, (record,)) for record in records)
        if time_of is None:
            return
        for each in self._correlations:
            found[each.about] = list(correlate(each, {name: found[self._named[name]] for name in each.rules}, time_of))
            for (piece, row), counted in found[each.about]:
                yield Hit(each.about, piece.block, row, [(other.block, at) for other, at in counted])
