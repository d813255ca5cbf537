"""CSV from EvtxECmd, Splunk, Sentinel and Defender's hunting. A row has the same shape as that tool's JSON."""

import polars as pl

from tocsin.detectors.events.reading import hunting
from tocsin.detectors.events.reading.exports import ENVELOPE, add_record
from tocsin.detectors.events.reading.log import MALFORMED, Log
from tocsin.detectors.events.recognise import column_key, export_layout
from tocsin.errors import InputError
from tocsin.intake.tables import read_table, table_batches
from tocsin.intake.times import parse_times

_TIMES = ("TimeCreated", "TimeGenerated", "Timestamp", "_time")
_SPELLINGS = {
    column_key(name): name for name in sorted((*ENVELOPE, *hunting.COLUMNS, "EventData", "Payload", "Source", "_raw"))
} | {column_key(name): name for name in (*_TIMES, "EventId", "ProcessId")}


def read(log: Log) -> None:
    if (layout := export_layout(log.source)) is None:
        raise InputError("it is not an event log in any known format")
    # Each column under its tool's own name, however a spreadsheet has respelled it.
    spelled = {name: _SPELLINGS.get(column_key(name), name) for name in layout.names}
    clock = next(name for wanted in _TIMES for name in layout.names if spelled[name] == wanted)
    # EvtxECmd writes UTC. The portals write the user's own time, unless the column's name says otherwise.
    zone = "UTC" if "utc" in clock.lower() or "Payload" in spelled.values() else log.options.timezone
    # All times at once, as it can take the whole column to tell days from months.
    stamps = read_table(log.source, layout, log.part.coverage, [clock])[clock].drop_nulls().unique(maintain_order=True)
    if stamps.is_empty():
        raise InputError("it has no row with a time")
    log.part.coverage.skipped = 0
    times = parse_times(stamps, zone, log.options.dates, spreadsheet=True)
    zoned = getattr(times.dtype, "time_zone", None) is not None
    time_of = dict(zip(stamps, times.cast(pl.Int64), strict=True))
    for batch in table_batches(log.source, layout, log.part.coverage):
        for row in batch.iter_rows(named=True):
            record = {spelled[name]: value for name, value in row.items() if value is not None}
            try:
                record[spelled[clock]] = time_of[row[clock]]
                add_record(log, record)
                log.events[-1].zoned = zoned or bool(log.events[-1]["UtcTime"]) or record.get("_raw", "")[:1] == "<"
            except MALFORMED:
                log.reject()
