"""Event Viewer's CSV, in any language."""

import csv
import re
from collections.abc import Iterator

import polars as pl

from tocsin.detectors.events.reading.event import number
from tocsin.detectors.events.reading.log import MALFORMED, Header, Log
from tocsin.detectors.events.reading.messages import fields_in
from tocsin.detectors.events.recognise import is_viewer_row, viewer_layout
from tocsin.errors import InputError
from tocsin.intake.csv_records import csv_records
from tocsin.intake.times import parse_times
from tocsin.rules.sigma.windows import channel_of

_TIME = re.compile(r"\d[:.]\d\d")


def _rows(log: Log) -> Iterator[list[str]]:
    if (layout := viewer_layout(log.source)) is None:
        raise InputError("it is not an Event Viewer export")
    with log.source.open_text() as stream:
        try:
            for place, row in enumerate(csv_records(stream, layout.separator), 1):
                if is_viewer_row(cells := [cell.strip() for cell in row]):
                    yield cells
                # A title or a header has no time in it.
                elif _TIME.search(" ".join(cells[1:])) or (
                    place > layout.skip_lines and sum(map(bool, cells)) in (1, 2, 3)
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
            event = log.add(Header(None, code, provider=row[2]), time, None, fields_in(row[5], channel, code))
            event.zoned = zoned or channel == "Sysmon"
        except MALFORMED:
            log.reject()
    # The export lists the newest first, and its times can tie.
    log.events.reverse()
