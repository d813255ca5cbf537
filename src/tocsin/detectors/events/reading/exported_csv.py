"""CSV from EvtxECmd, Splunk, Sentinel and Defender's hunting. A row has the same shape as that tool's JSON."""

import polars as pl

from tocsin.detectors.events.reading.exports import add_record
from tocsin.detectors.events.reading.log import MALFORMED, Log
from tocsin.detectors.events.recognise import EXPORT_TIMES, export_layout, without_zone
from tocsin.errors import InputError
from tocsin.intake.tables import read_table, table_batches
from tocsin.intake.times import parse_times


def read(log: Log) -> None:
    if (layout := export_layout(log.source)) is None:
        raise InputError("it is not an event log in any known format")
    clock = next(name for name in layout.names if without_zone(name) in EXPORT_TIMES)
    # EvtxECmd writes UTC. The portals write the user's own time, unless the column's name says otherwise.
    zone = "UTC" if clock.endswith("[UTC]") or "Payload" in layout.names else log.options.timezone
    # All times at once, as it can take the whole column to tell days from months.
    stamps = read_table(log.source, layout, log.part.coverage, [clock])[clock].drop_nulls().unique(maintain_order=True)
    log.part.coverage.skipped = 0
    times = parse_times(stamps, zone, log.options.dates, spreadsheet=True)
    zoned = getattr(times.dtype, "time_zone", None) is not None
    time_of = dict(zip(stamps, times.cast(pl.Int64), strict=True))
    for batch in table_batches(log.source, layout, log.part.coverage):
        for row in batch.iter_rows(named=True):
            record = {name: value for name, value in row.items() if value is not None}
            try:
                record[without_zone(clock)] = time_of[record.pop(clock)]
                add_record(log, record)
                log.events[-1].zoned = zoned or bool(log.events[-1]["UtcTime"]) or record.get("_raw", "")[:1] == "<"
            except MALFORMED:
                log.reject()
