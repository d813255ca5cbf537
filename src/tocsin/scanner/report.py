"""A scan's records, gathered and summed up."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tocsin.findings import Case, Coverage, Finding, Record


@dataclass
class Tally:
    """What decides the exit status."""

    flagged: bool = False
    assessed: bool = False
    fell_short: bool = False

    def add(self, record: Record) -> None:
        if isinstance(record, Finding):
            self.flagged |= record.flagged
        elif isinstance(record, Coverage):
            self.assessed |= record.status == "assessed"
            self.fell_short |= record.status in ("partial", "unassessed")

    @property
    def exit_status(self) -> int:
        if self.flagged:
            return 1
        return 2 if self.fell_short or not self.assessed else 0


@dataclass
class Report:
    """`findings` are worst first. `exit_status` is what `tocsin scan` would end with."""

    findings: list[Finding] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    exit_status: int = 2

    @classmethod
    def of(cls, records: Iterable[Record]) -> Report:
        report, tally = cls(), Tally()
        for record in records:
            tally.add(record)
            if isinstance(record, Finding):
                report.findings.append(record)
            elif isinstance(record, Case):
                report.cases.append(record)
            else:
                report.coverage.append(record)
        report.findings.sort(key=lambda finding: finding.rank)
        report.exit_status = tally.exit_status
        return report
