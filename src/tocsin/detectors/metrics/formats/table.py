"""Any delimited table with a time column."""

import re

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.metrics.recognise import time_columns
from tocsin.detectors.metrics.series import Series, series_of
from tocsin.errors import InputError
from tocsin.intake.layout import find_layout, key
from tocsin.intake.tables import is_missing, numbers, read_table
from tocsin.intake.times import from_epoch, localise, parse_times
from tocsin.options import ScanOptions

_CPU = re.compile(r"cpu|processor")
_NOT_LOAD = re.compile(r"temp|freq|count|cores|idle|credit")
_NOT_A_COUNTER = re.compile(r"(is)?(label|anomaly|class)|(row|record)?(id|index|no|number)|row|unnamed\d*")
_HOST = re.compile(r"host(name)?|computer(name)?|machine|server|instance(id)?|node")
_MOST_GROUPS = 1000
_SPREADSHEET_DAYS_TO_1970 = 25_569


def read(part: Part, options: ScanOptions) -> list[Series]:
    layout = find_layout(part.source)
    clock = time_columns(layout) if layout else []
    if not layout or not clock:
        raise InputError("it has no time column")
    table = read_table(part.source, layout, part.coverage)
    texts = table[clock[0]] + " " + table[clock[1]] if len(clock) > 1 else table[clock[0]]
    times = _times(texts, options)
    # A row without a digit where the time belongs is a footer or a remark.
    is_sample = texts.str.contains(r"\d").fill_null(True)
    part.coverage.skip(int((times.is_null() & is_sample).sum()), f"some rows have no readable time in {clock[0]!r}")
    table, times = table.filter(times.is_not_null()).drop(clock), times.drop_nulls()
    part.coverage.read += table.height

    values, labels = {}, []
    for column in table:
        parsed, filled = numbers(column, layout.separator), int((~is_missing(column)).sum())
        if 2 * parsed.is_not_nan().sum() <= filled:
            labels.append(column)
        elif not _NOT_A_COUNTER.fullmatch(key(column.name)) and not (parsed.diff() == 1).all():
            values[column.name] = parsed
            unreadable = int((parsed.is_null() & ~is_missing(column)).sum())
            part.coverage.skip(unreadable, f"some cells of {column.name!r} are not numbers")
    return [
        _series(name, group, times.gather(rows), column.gather(rows))
        for group, rows in _groups(pl.DataFrame(labels), times)
        for name, column in values.items()
    ]


def _times(texts: pl.Series, options: ScanOptions) -> pl.Series:
    if (
        not texts.drop_nulls().head(100).str.contains(r"^[3-5]\d{4}([.,]\d+)?$").all()
        or not texts.str.contains(r"[.,]\d{3}").any()
    ):
        return parse_times(texts, options.timezone, options.dates)
    # A spreadsheet counts days from the end of 1899.
    seconds = ((numbers(texts, ";") - _SPREADSHEET_DAYS_TO_1970) * 86_400).round()
    times = from_epoch(seconds).dt.replace_time_zone(None)
    return localise(times, options.timezone) if options.timezone else times


def _groups(labels: pl.DataFrame, times: pl.Series) -> list[tuple[dict[str, str], pl.Series]]:
    """In a long table, text columns say which series a row is of. They show by telling rows of one time apart."""
    rows = pl.int_range(len(times), eager=True)
    distinct = times.n_unique()
    keys = [
        column.name
        for column in labels
        if column.n_unique() <= _MOST_GROUPS
        and (_HOST.fullmatch(key(column.name)) or pl.DataFrame([times.alias("\0"), column]).n_unique() > 1.5 * distinct)
    ]
    if not keys:
        return [({}, rows)]
    grouped = (
        labels[keys].fill_null("").with_columns(rows.alias("\0")).partition_by(keys, as_dict=True, include_key=False)
    )
    return [(dict(zip(keys, names, strict=True)), part.to_series()) for names, part in grouped.items()]


def _series(column: str, group: dict[str, str], times: pl.Series, values: pl.Series) -> Series:
    name = " ".join([*group.values(), column])
    host = next((value for label, value in group.items() if _HOST.fullmatch(key(label))), "")
    what = key(" ".join([*(value for value in group.values() if value != host), column]))
    is_cpu = bool(_CPU.search(what)) and not _NOT_LOAD.search(what)
    early = values.head(100)
    # A share may also be written from 0 to 1, which only the values tell.
    is_percent = is_cpu and bool((early <= 100).all()) and bool((early > 1).any())
    return series_of(name, times, values, host=host, is_cpu=is_cpu, is_percent=is_percent)
