"""The reports that `sar` prints."""

import re
from datetime import timedelta

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.metrics.formats.sysstat import Readings
from tocsin.detectors.metrics.recognise import SAR_BANNER
from tocsin.detectors.metrics.series import Series
from tocsin.errors import InputError
from tocsin.intake.times import localise, parse_times
from tocsin.options import ScanOptions

# sar writes the time of day in its locale's way: 04:10:00 PM, 16.10.00, 16時10分00秒 or 16시 10분 00초.
_ROW = re.compile(
    r"(\d\d)[:.時时시] ?(\d\d)[:.分분] ?(\d\d)[秒초]?(?: ([AP])\.? ?M\.?)?(?: [A-Z]{3,5}(?= {2}))?\s+(\S.*)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"-?\d[\d.,]*[%BkMGTP]?")
# Averages begin with a word of the locale's language.
_SUMMARY = re.compile(r"[^\W\d][\w .]{2,20}[:：]?\s")
_HALF_A_DAY = 43_200


def read(part: Part, options: ScanOptions) -> list[Series]:
    readings = Readings()
    host, date, names = "", "", [""]
    # Rows have only a time of day, and each table starts again from the report's first.
    days, previous, latest_header = 0, 0, [""]
    for line in part.source.lines():
        if banner := SAR_BANNER.match(line):
            host, date, days, previous = banner["host"], banner["date"].replace(" ", ""), 0, 0
        elif not (row := _ROW.match(line.strip())):
            if host and line.strip() and not _SUMMARY.match(line):
                part.coverage.skip(1, "some lines do not begin with a readable time")
        elif not row[5].startswith(("LINUX RESTART", "COM ")):
            hour = int(row[1]) % 12 + 12 * (row[4].upper() == "P") if row[4] else int(row[1])
            second, cells = hour * 3600 + int(row[2]) * 60 + int(row[3]), row[5].split()
            if not any(map(_NUMBER.fullmatch, cells)):
                if cells != latest_header:
                    days, previous = 0, second
                names = latest_header = cells
            elif len(cells) >= len(names):
                days, previous = days + (second < previous - _HALF_A_DAY), second
                readings.add(host, f"{date} {days * 86_400 + second}", dict(zip(names, cells, strict=False)))
                part.coverage.read += 1
            else:
                part.coverage.skip(1, "some rows are cut short")
    return readings.series(lambda stamps: _times(stamps, options), part.coverage)


def _times(stamps: pl.Series, options: ScanOptions) -> pl.Series:
    dates, seconds = stamps.str.split_exact(" ", 1).struct.unnest()
    midnights = parse_times(dates, order=options.dates)
    if midnights.null_count():
        raise InputError("the date in its first line cannot be read")
    times = midnights + seconds.cast(pl.Int64) * timedelta(seconds=1)
    return localise(times, options.timezone) if options.timezone else times
