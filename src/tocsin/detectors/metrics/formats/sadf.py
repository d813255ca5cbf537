"""`sadf -d` and `sadf -j`."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tocsin.detectors.base import Part
from tocsin.detectors.metrics.formats.documents import decoded
from tocsin.detectors.metrics.formats.sysstat import Readings
from tocsin.detectors.metrics.series import Series
from tocsin.errors import InputError
from tocsin.intake.csv_records import csv_records
from tocsin.intake.layout import find_layout, key
from tocsin.intake.times import parse_times
from tocsin.options import ScanOptions

_FIXED = ("hostname", "interval", "timestamp")


class _Host(msgspec.Struct):
    nodename: str
    statistics: list[dict[str, Any]] = []


class _Hosts(msgspec.Struct):
    hosts: list[_Host]


class _Document(msgspec.Struct):
    sysstat: _Hosts


def read(part: Part, options: ScanOptions) -> list[Series]:
    readings = Readings()
    for host, time, fields in (_json_rows if part.source.head_text.lstrip().startswith("{") else _database_rows)(part):
        readings.add(host, time, fields)
        part.coverage.read += 1
    return readings.series(
        lambda stamps: parse_times(stamps, options.timezone, options.dates, spreadsheet=True), part.coverage
    )


def _database_rows(part: Part) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Each table has a header of its own."""
    layout = find_layout(part.source, _is_header)
    if layout is None:
        raise InputError("its header was not found")
    names: list[str] = []
    for record in csv_records(part.source.lines(), layout.separator):
        cells = [cell.strip() for cell in record]
        fields = dict(zip(names, cells, strict=False))
        if _is_header(cells):
            names = [key(cell) if key(cell) in _FIXED else cell for cell in cells]
        elif names and len(cells) >= len(names) and any(cells):
            host, _, time = map(fields.pop, _FIXED)
            yield host, time, fields
        # Restarts and comments have an interval of -1.
        elif names and (any(cells[1:]) or not "".join(cells).isprintable()) and fields.get("interval") != "-1":
            part.coverage.skip(1, "some rows are cut short")


def _is_header(cells: list[str]) -> bool:
    return set(_FIXED) <= set(map(key, cells))


def _json_rows(part: Part) -> Iterator[tuple[str, str, dict[str, str]]]:
    for host in (host for document in decoded(part.source, _Document) for host in document.sysstat.hosts):
        for sample in host.statistics:
            if isinstance(stamp := sample.pop("timestamp", None), dict):
                zone = "UTC" if stamp.get("utc") else stamp.get("tz", "")
                time = f"{stamp.get('date')} {stamp.get('time')} {zone}".rstrip()
                yield from ((host.nodename, time, fields) for fields in _tables(sample))


def _tables(value: object) -> Iterator[dict[str, str]]:
    """Each object that has numbers. Its text field names the device, and goes into capitals as in the other formats."""
    if isinstance(value, dict):
        flat = {name: item for name, item in value.items() if not isinstance(item, dict | list)}
        if flat:
            yield {name.upper() if isinstance(item, str) else name: str(item) for name, item in flat.items()}
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _tables(item)
