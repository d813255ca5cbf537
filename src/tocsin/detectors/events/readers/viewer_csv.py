"""Event Viewer's CSV, in any language: a message's values are told apart by their order and form, not their labels."""

import csv
import re
from collections.abc import Iterator

import polars as pl

from tocsin.detectors.events.event import MEANINGS, number
from tocsin.detectors.events.readers.log import MALFORMED, Log, channel_of
from tocsin.detectors.events.recognise import is_viewer_row, viewer_layout
from tocsin.errors import InputError
from tocsin.intake.times import parse_times

_LABEL = r"[^:：\n]{1,80}[:：]"
# A command line can run over several lines, up to the next label or an empty line.
_SYSMON_FIELD = re.compile(r"^([A-Z][A-Za-z]+): ?(.*(?:\n(?![A-Z][A-Za-z]+:(?: |$)).*)*)", re.MULTILINE)
_VALUE = re.compile(rf"^{_LABEL}(?:\t+| {{2,}})(.*(?:\n(?!{_LABEL}(?:\t| {{2}}|$)).+)*)", re.MULTILINE)
_HEX = re.compile(r"0x[0-9a-fA-F]+")
_ADDRESS = re.compile(r"\d+(\.\d+){3}|[0-9a-f]*:[0-9a-f:.]+")
_TIME = re.compile(r"\d[:.]\d\d")
_SUBJECT_VALUES = 4
# What follows the subject, up to the last value that every version of Windows has in the same place.
_ORDER = {
    4689: ("ProcessId", "ProcessName"),
    4657: ("ObjectName", "ObjectValueName", "", "", "ProcessId", "ProcessName", "", "", "", "NewValue"),
    4660: ("", "", "ProcessId", "ProcessName"),
    4670: ("", "", "ObjectName", "", "ProcessId", "ProcessName"),
}


def _process_start(values: list[str]) -> dict[str, str]:
    # Newer versions have a second subject, a mandatory label and the parent's name.
    own = values[_SUBJECT_VALUES if _HEX.fullmatch(values[_SUBJECT_VALUES]) else 2 * _SUBJECT_VALUES :]
    parent = next(position for position in (3, 4) if _HEX.fullmatch(own[position]))
    rest = dict(zip(("ParentProcessName", "CommandLine")[4 - parent :], own[parent + 1 :], strict=False))
    return {"NewProcessId": own[0], "NewProcessName": own[1], "ProcessId": own[parent], **rest}


def _fields(channel: str, code: int, message: str) -> dict[str, str]:
    if channel == "Sysmon":
        # The first of each, so that a line inside a command cannot replace a field before it.
        return {name: value.strip() for name, value in reversed(_SYSMON_FIELD.findall(message))}
    values = [value.strip() for value in _VALUE.findall(message)]
    own = values[_SUBJECT_VALUES:]
    match code:
        case 4688:
            return _process_start(values)
        case 4663:
            at = 4 if _HEX.fullmatch(own[4]) else 5
            return {"ObjectName": own[2], "ProcessId": own[at], "ProcessName": own[at + 1], "AccessMask": own[-1]}
        case 4624 | 4625:
            address = next(filter(_ADDRESS.fullmatch, own), "")
            return {"LogonType": next(filter(str.isdigit, own), ""), "IpAddress": address}
        case 7045:
            return {"ServiceName": values[0], "ImagePath": values[1]}
        case 4104:
            return {"ScriptBlockText": message.partition("\n")[2]}
    return {name: own[position] for position, name in enumerate(_ORDER.get(code, ())) if name}


def _rows(log: Log) -> Iterator[list[str]]:
    if (layout := viewer_layout(log.source)) is None:
        raise InputError("it is not an Event Viewer export")
    with log.source.open_text() as stream:
        rows = csv.reader(stream, delimiter=layout.separator, skipinitialspace=True)
        try:
            for row in rows:
                if is_viewer_row(cells := [cell.strip() for cell in row]):
                    yield cells
                # A title or a header has no time in it.
                elif _TIME.search(" ".join(cells[1:])) or (
                    rows.line_num > layout.skip_lines and sum(map(bool, cells)) in (1, 2, 3)
                ):
                    log.reject()
        except csv.Error as error:
            raise InputError(f"the table is damaged ({error})") from error


def read(log: Log) -> None:
    # All times at once, as it can take the whole column to tell days from months.
    stamps = pl.Series([None if channel_of(row[2]) == "Sysmon" else row[1] for row in _rows(log)], dtype=pl.String)
    log.part.coverage.skipped = 0
    times = parse_times(stamps, log.options.timezone, log.options.dates) if stamps.count() else stamps.cast(pl.Datetime)
    zoned = getattr(times.dtype, "time_zone", None) is not None
    for row, time in zip(_rows(log), times.cast(pl.Int64), strict=True):
        channel, code = channel_of(row[2]), number(row[3])
        try:
            fields = _fields(channel, code, row[5]) if (channel, code) in MEANINGS else {}
            if event := log.add(row[2], code, time, "", None, fields):
                event.zoned = zoned or channel == "Sysmon"
        except (StopIteration, *MALFORMED):
            log.reject()
    # The export lists the newest first, and its times can tie.
    log.events.reverse()
