"""Tables with one trace a row: the calls in one column, separated by spaces, or one call a column."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tocsin.detectors.base import Part
from tocsin.detectors.trace.recognise import SEQUENCE_COLUMNS, count_apis
from tocsin.detectors.trace.trace import Trace
from tocsin.errors import InputError
from tocsin.intake.csv_records import csv_records
from tocsin.intake.layout import Layout, find_layout, key
from tocsin.intake.source import Source

_NAME_COLUMNS = ("sha256", "hash", "md5", "sha1", "sample", "name", "file", "filename", "id")
_LABEL_COLUMNS = ("label", "labels", "family", "class", "malware")
_NUMBERED = re.compile(r"(?:t|api|call|column)?\d+")
_NO_CALL = re.compile(r"[\da-fA-F]{32,}|.*\.\w{1,4}")
_SHA256 = re.compile(r"[\da-f]{64}")
_BETWEEN_CALLS = re.compile(r"[\s,;]+")


class _Columns(NamedTuple):
    first_line: int
    calls: slice
    name: int | None
    label: int | None
    header: list[str]


def _position(layout: Layout, wanted: str | None, usual: tuple[str, ...]) -> int | None:
    if wanted and not layout.find(wanted):
        raise InputError(f"it has no column {wanted!r}")
    found = layout.find(wanted) if wanted else layout.find(*usual)
    return layout.names.index(found) if found else None


def _header(source: Source, sequence: str | None) -> Layout | None:
    wanted = set(map(key, (sequence,) if sequence else SEQUENCE_COLUMNS))

    def is_header(cells: list[str]) -> bool:
        numbered = [_NUMBERED.fullmatch(key(cell)) and int(re.sub(r"\D", "", cell)[:9]) for cell in cells]
        return bool(wanted.intersection(map(key, cells))) or any(
            numbered[at : at + 3] in ([0, 1, 2], [1, 2, 3]) for at in range(8)
        )

    return find_layout(source, is_header)


def _columns(source: Source, label: str | None, sequence: str | None) -> tuple[str, _Columns]:
    if layout := _header(source, sequence):
        name, labelled = _position(layout, None, _NAME_COLUMNS), _position(layout, label, _LABEL_COLUMNS)
        if (at := _position(layout, sequence, SEQUENCE_COLUMNS)) is not None:
            return layout.separator, _Columns(layout.skip_lines, slice(at, at + 1), name, labelled, layout.names)
        numbered = [at for at, column in enumerate(layout.names) if _NUMBERED.fullmatch(key(column))]
        end = None if numbered[-1] == len(layout.names) - 1 else numbered[-1] + 1
        return layout.separator, _Columns(layout.skip_lines, slice(numbered[0], end), name, labelled, layout.names)
    # Without a header, a row starts with the sample's names and hashes.
    if label or sequence or not (layout := find_layout(source, lambda cells: count_apis(cells) > 0)):
        raise InputError(
            f"it has no column {label or sequence!r}" if label or sequence else "no column of calls was found"
        )
    first = next(at for at, cell in enumerate(layout.names) if not _NO_CALL.fullmatch(cell))
    return layout.separator, _Columns(layout.skip_lines - 1, slice(first, None), 0 if first else None, None, [])


def read_table(part: Part, label: str | None = None, sequence: str | None = None) -> Iterator[Trace]:
    separator, columns = _columns(part.source, label, sequence)
    places, heading = (columns.name, columns.label), columns.header[columns.calls][:3]

    def holds_a_trace(row: list[str]) -> bool:
        """Files that were joined repeat their header."""
        return any(map(str.strip, row)) and not (
            heading and [cell.strip() for cell in row[columns.calls][:3]] == heading
        )

    with part.source.open_text() as stream:
        rows = csv_records(islice(stream, columns.first_line, None), separator)
        try:
            for number, row in enumerate(filter(holds_a_trace, rows), 1):
                if not (calls := list(filter(None, _BETWEEN_CALLS.split(" ".join(row[columns.calls]))))):
                    part.coverage.skip(1, "some rows have no calls: those samples did not run, or hid from the tracer")
                    continue
                name, its_label = (row[at].strip() if at is not None and at < len(row) else "" for at in places)
                sha256 = name.lower() if _SHA256.fullmatch(name.lower()) else ""
                yield Trace(name or f"row {number}", calls, [], sha256, re.sub(r"^(\d+)[.,]0$", r"\1", its_label))
        except csv.Error as error:
            raise InputError(f"the table is damaged ({error})") from error
