"""Putting a stream of records in order without holding its findings in memory."""

import tempfile
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import msgspec

from tocsin.errors import writing_temporary_files
from tocsin.findings import Case, Coverage, Finding, Record

_ENCODER = msgspec.msgpack.Encoder()
_DECODER = msgspec.msgpack.Decoder(Finding)


class Ranking:
    """Cases come before lone findings, and within each the worst comes first."""

    def __init__(self, records: Iterable[Record], spool: IO[bytes]) -> None:
        self.cases: list[Case] = []
        self.coverage: list[Coverage] = []
        self.verdicts: Counter[str] = Counter()
        self._spool = spool
        self._ends = array("q", [0])
        ranks = [array("d") for _ in range(3)]
        for record in records:
            if isinstance(record, Finding):
                self.verdicts[record.verdict] += 1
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
        """Each case with its findings, then None with the lone findings."""
        members: dict[str, list[int]] = {case.id: [] for case in self.cases}
        case_of = {finding: case.id for case in self.cases for finding in case.findings}
        lone: list[int] = []
        for index in self._order:
            case_id = case_of.get(self._load(index).id) if case_of else None
            (members[case_id] if case_id else lone).append(index)
        for case in self.cases:
            yield case, map(self._load, members[case.id])
        if lone:
            yield None, map(self._load, lone)

    def _keep(self, finding: Finding) -> None:
        with writing_temporary_files():
            self._ends.append(self._ends[-1] + self._spool.write(_ENCODER.encode(finding)))

    def _load(self, index: int) -> Finding:
        self._spool.seek(self._ends[index])
        return _DECODER.decode(self._spool.read(self._ends[index + 1] - self._ends[index]))


@contextmanager
def ranked(records: Iterable[Record]) -> Iterator[Ranking]:
    spool = tempfile.SpooledTemporaryFile(max_size=1 << 22)  # noqa: SIM115
    try:
        yield Ranking(records, spool)
    finally:
        with suppress(OSError):  # Closing repeats a write that failed, and would hide the first message.
            spool.close()
