"""The event table of docs/events.md: one row an event, in a dozen columns."""

from sys import intern

import polars as pl

from tocsin.detectors.events.event import number
from tocsin.detectors.events.readers.log import MALFORMED, Log
from tocsin.detectors.events.recognise import table_layout
from tocsin.errors import InputError
from tocsin.intake.tables import table_batches
from tocsin.intake.times import parse_times

_COLUMNS = (
    *("recording", "time", "host", "channel", "event_id", "record_id"),
    *("pid", "ppid", "image", "parent_image", "target", "access", "cmdline"),
)
_TARGETS = ("TargetFilename", "TargetObject", "ObjectName", "DestinationIp", "QueryName", "ServiceName", "IpAddress")


def _add(log: Log, row: tuple[str, ...], zoned: bool) -> None:
    recording, time, host, channel, code, record, pid, ppid, image, parent_image, target, access, text, label = row
    fields = {
        **dict.fromkeys(("ProcessId", "NewProcessId", "ExecutionProcessId"), pid),
        **dict.fromkeys(("Image", "ProcessName", "NewProcessName"), image),
        **dict.fromkeys(("ParentImage", "ParentProcessName"), parent_image),
        **dict.fromkeys(("EventType", "AccessMask", "OperationType", "LogonType"), access),
        **dict.fromkeys(("CommandLine", "Details", "NewValue", "ImagePath", "ScriptBlockText"), text),
        **dict.fromkeys(_TARGETS, target),
        "ProcessId" if number(code) == 4688 else "ParentProcessId": ppid,
    }
    channel = channel or ("Sysmon" if number(code) < 1000 else "Security")
    if event := log.add(channel, code, time, host, record, fields):
        event.zoned, event.recording, event.label = zoned, intern(recording or ""), intern(label or "")


def read(log: Log) -> None:
    if (layout := table_layout(log.source)) is None:
        raise InputError("it is not an event log in any known format")
    names = [*map(layout.find, _COLUMNS), layout.find(log.label_column) if log.label_column else None]
    for batch in table_batches(log.source, layout, log.part.coverage, set(filter(None, names))):
        frame = batch.select(
            (pl.col(name) if name else pl.lit(None, pl.String)).alias(role)
            for role, name in zip((*_COLUMNS, "label"), names, strict=True)
        )
        times = parse_times(frame["time"], log.options.timezone, log.options.dates, spreadsheet=True)
        zoned = getattr(times.dtype, "time_zone", None) is not None
        # A spreadsheet writes whole numbers with a decimal comma or a thousands separator.
        whole = pl.col("event_id", "record_id", "pid", "ppid").str.replace_all(r",0{1,2}$|[.,'\s](\d{3})\b", "$1")
        for row in frame.with_columns(times.cast(pl.Int64), whole).iter_rows():
            try:
                _add(log, row, zoned)
            except MALFORMED:
                log.reject()
