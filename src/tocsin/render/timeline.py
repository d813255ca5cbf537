"""CSV in order of time, with a row for each event behind a flagged finding."""

import csv
from collections.abc import Iterable
from typing import IO

from tocsin.attack import tactics
from tocsin.findings import Finding, Record, Step, instant
from tocsin.render.inert import as_cell
from tocsin.render.wording import quoted
from tocsin.scanner.sides import machines

_COLUMNS = ("time", "host", "what", "finding", "verdict", "kind", "tactics", "source")


def write(records: Iterable[Record], out: IO[str]) -> None:
    rows = []
    for one in records:
        if isinstance(one, Finding) and one.flagged and one.start:
            facts = one.id, one.verdict, one.kind, ", ".join(tactics(one.attack)), one.source
            steps = one.steps or [Step(one.start, next(iter(machines(one)), ""), f"{one.title}: {one.subject}")]
            rows += [(step.time, step.host, quoted(one, step.what), *facts) for step in steps]
    writer = csv.writer(out, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(_COLUMNS)
    writer.writerows(map(as_cell, row) for row in sorted(rows, key=lambda row: instant(row[0])))
