"""CSV for spreadsheets: cases and findings, worst first, and then a row for each input."""

import csv
from collections.abc import Iterable
from typing import IO

from tocsin.findings import Finding, Record
from tocsin.render.inert import as_cell, defanged
from tocsin.render.ranking import ranked
from tocsin.render.wording import in_case, quoted

_COLUMNS = (
    *("type", "verdict", "score", "kind", "subject", "title", "reasons", "start", "end", "attack"),
    *("false_alarm_rate", "false_alarms_per", "source", "model", "id", "case", "status", "read", "skipped", "notes"),
)


def write(records: Iterable[Record], out: IO[str]) -> None:
    # Every text is quoted, so that a spreadsheet set to another separator cannot split a cell at a formula.
    writer = csv.DictWriter(out, _COLUMNS, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")

    def write_row(**cells: object) -> None:
        writer.writerow({name: as_cell(value) if isinstance(value, str) else value for name, value in cells.items()})

    with ranked(records) as ranking:
        writer.writeheader()
        for case, findings in ranking.sections():
            if case:
                title, times = in_case(case, case.title), {"start": case.start, "end": case.end}
                write_row(type="case", title=title, id=case.id, subject=" ".join(case.joined_by), **times)
            for finding in findings:
                write_row(**_cells(finding), case=case.id if case else "")
        for record in ranking.coverage:
            suppressed = [f"{record.suppressed} findings suppressed"] * bool(record.suppressed)
            counts = {"read": record.read, "skipped": record.skipped}
            notes = defanged(" | ".join([*record.notes, *suppressed]))
            write_row(
                type="coverage", kind=record.kind, source=record.source, status=record.status, notes=notes, **counts
            )


def _cells(finding: Finding) -> dict[str, object]:
    plain = ("verdict", "score", "kind", "start", "end", "source", "model", "id")
    return {name: getattr(finding, name) for name in plain} | {
        "type": "finding",
        "subject": quoted(finding, finding.subject),
        "title": quoted(finding, finding.title),
        "reasons": quoted(finding, " | ".join(reason.text for reason in finding.reasons)),
        "attack": " ".join(finding.attack),
        "false_alarm_rate": finding.false_alarms and finding.false_alarms.rate,
        "false_alarms_per": finding.false_alarms and finding.false_alarms.per,
    }
