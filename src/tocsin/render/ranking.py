"""Putting a stream of records in order without holding its findings in memory."""

import math
import tempfile
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import msgspec

from tocsin.errors import writing_temporary_files
from tocsin.findings import Case, Coverage, Finding, Record, instant


class _Place(msgspec.Struct):
    """What decides where a finding stands."""

    id: str
    parent: str | None
    start: str | None

    @property
    def moment(self) -> float:
        return instant(self.start).timestamp() if self.start else math.inf


_PLACE = msgspec.msgpack.Decoder(_Place)
_ENCODER = msgspec.msgpack.Encoder()
_DECODER = msgspec.msgpack.Decoder(Finding)


class Ranking:
    """Cases come before lone findings, of which the worst comes first."""

    def __init__(self, records: Iterable[Record], spool: IO[bytes]) -> None:
        self.cases: list[Case] = []
        self.coverage: list[Coverage] = []
        self.verdicts: Counter[str] = Counter()
        self._spool, self._has_parts = spool, False
        self._ends = array("q", [0])
        ranks = [array("d") for _ in range(3)]
        for record in records:
            if isinstance(record, Finding):
                # A part is counted with its whole.
                self.verdicts[record.verdict] += record.parent is None
                self._has_parts |= record.parent is not None
                self._keep(record)
                for column, value in zip(ranks, record.rank, strict=True):
                    column.append(value)
            elif isinstance(record, Case):
                self.cases.append(record)
            else:
                self.coverage.append(record)
        with writing_temporary_files():
            spool.flush()
        self._order = list(range(len(self._ends) - 1))
        for column in reversed(ranks):
            self._order.sort(key=column.__getitem__)

    def findings(self) -> Iterator[Finding]:
        """All of them, worst first, whether in a case or not."""
        return map(self._load, self._order)

    def sections(self) -> Iterator[tuple[Case | None, Iterable[Finding]]]:
        """Each case with its findings in order of time, then None with the lone findings. Parts follow their whole."""
        if not self.cases and not self._has_parts:
            yield from [(None, self.findings())] * bool(self._order)
            return
        case_of = {finding: case.id for case in self.cases for finding in case.findings}
        places = {index: _PLACE.decode(self._read(index)) for index in self._order}
        wholes = {place.id: index for index, place in places.items()}
        parts: defaultdict[int, list[int]] = defaultdict(list)
        members: defaultdict[str | None, list[int]] = defaultdict(list)
        for index, place in places.items():
            is_part = place.parent in wholes and place.parent != place.id
            (parts[wholes[place.parent or ""]] if is_part else members[case_of.get(place.id)]).append(index)

        def with_parts(indexes: Iterable[int]) -> Iterator[Finding]:
            for index in indexes:
                yield self._load(index)
                yield from with_parts(parts.pop(index, ()))

        for case in self.cases:
            yield case, with_parts(sorted(members[case.id], key=lambda index: places[index].moment))
        if members[None]:
            yield None, with_parts(members[None])

    def _keep(self, finding: Finding) -> None:
        with writing_temporary_files():
            self._ends.append(self._ends[-1] + self._spool.write(_ENCODER.encode(finding)))

    def _load(self, index: int) -> Finding:
        return _DECODER.decode(self._read(index))

    def _read(self, index: int) -> bytes:
        self._spool.seek(self._ends[index])
        return self._spool.read(self._ends[index + 1] - self._ends[index])


@contextmanager
def ranked(records: Iterable[Record]) -> Iterator[Ranking]:
    spool = tempfile.SpooledTemporaryFile(max_size=1 << 22)  # noqa: SIM115
    try:
        yield Ranking(records, spool)
    finally:
        with suppress(OSError):  # Closing repeats a write that failed, and would hide the first message.
            spool.close()
