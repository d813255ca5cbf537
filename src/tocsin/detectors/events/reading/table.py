"""The event table of docs/events.md: one row an event, in a dozen columns."""

from sys import intern

import polars as pl

from tocsin.detectors.events.reading.event import number
from tocsin.detectors.events.reading.log import MALFORMED, Header, Log
from tocsin.detectors.events.reading.meanings import MEANINGS, Meaning
from tocsin.detectors.events.recognise import table_layout
from tocsin.errors import InputError
from tocsin.intake.tables import table_batches
from tocsin.intake.times import parse_times
from tocsin.rules.sigma.windows import channel_of

_COLUMNS = (
    *("recording", "time", "host", "channel", "event_id", "record_id"),
    *("pid", "ppid", "image", "parent_image", "target", "access", "cmdline"),
)
_ACCESS_FIELDS = {12: "EventType", 4663: "AccessMask", 4657: "OperationType", 4624: "LogonType", 4625: "LogonType"}
_WITHOUT_PROCESS = {
    **dict.fromkeys((4624, 4625), Meaning(target="IpAddress")),
    7045: Meaning(target="ServiceName", text="ImagePath"),
    **dict.fromkeys((104, 1102), Meaning(text="Description")),
}


def _add(log: Log, row: tuple[str, ...], zoned: bool) -> None:
    recording, time, host, name, code, record, pid, ppid, image, parent_image, target, access, text, label = row
    event_id = number(code)
    name = name or ("Sysmon" if event_id < 1000 else "Security")
    fields = {"Message": text}
    if meaning := MEANINGS.get((channel_of(name), event_id)) or _WITHOUT_PROCESS.get(event_id):
        fields = dict(zip(meaning[1:7], (pid, image, target, text, ppid, parent_image), strict=True))
        fields[_ACCESS_FIELDS.get(event_id, "")] = access
        del fields[""]
    if meaning and event_id == 13:
        fields["EventType"] = "SetValue"
    if meaning and event_id in (1, 4688) and not image:
        raise ValueError("the start names no program")
    event = log.add(Header(name, event_id, host), time, record, fields)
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
