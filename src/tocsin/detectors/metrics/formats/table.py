"""Any delimited table with a time column."""

import re

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.metrics import CounterOptions
from tocsin.detectors.metrics.columns import BOOKKEEPING, HOST, is_cpu_load, is_identifier
from tocsin.detectors.metrics.recognise import time_columns
from tocsin.detectors.metrics.series import Series, series_of
from tocsin.errors import InputError
from tocsin.intake.layout import find_layout, key
from tocsin.intake.tables import is_missing, numbers, read_table
from tocsin.intake.times import parse_times
from tocsin.options import ScanOptions

_MOST_GROUPS = 1000
_NAMES_A_SERIES = re.compile(rf"{HOST.pattern}|(metric|counter)(name)?")
_PERCENT = re.compile(r"%|percent|pct", re.IGNORECASE)
# The shares of a CPU's time, as top, vmstat, Netdata and Telegraf name them. Guests' time is left out: it is in `user`.
_CPU_MODE = re.compile(
    r"(?:cpu)?(?:usage)?(?P<mode>user|usr|us|system|sys|sy|nice|iowait|wait|wa|irq|softirq|steal|st|idle|idl)"
    r"(?:percent|pct)?"
)


def read(part: Part, options: ScanOptions) -> list[Series]:
    layout = find_layout(part.source)
    clock = time_columns(layout) if layout else []
    if not layout or not clock:
        raise InputError("it has no time column")
    table = read_table(part.source, layout, part.coverage)
    texts = table[clock[0]] + " " + table[clock[1]] if len(clock) > 1 else table[clock[0]]
    times = parse_times(texts, options.timezone, options.dates, spreadsheet=True)
    # A row without a digit where the time belongs is a footer or a remark.
    is_sample = texts.str.contains(r"\d").fill_null(True)
    part.coverage.skip(int((times.is_null() & is_sample).sum()), f"some rows have no readable time in {clock[0]!r}")
    table, times = table.filter(times.is_not_null()).drop(clock), times.drop_nulls()
    part.coverage.read += table.height

    values, labels = {}, []
    for column in table:
        parsed, filled = numbers(column, layout.separator), int((~is_missing(column)).sum())
        if 2 * parsed.is_not_nan().sum() <= filled or HOST.fullmatch(key(column.name)):
            labels.append(column)
        elif not BOOKKEEPING.fullmatch(key(column.name)) and not (parsed.diff() == 1).all():
            values[column.name] = parsed
            unreadable = int((parsed.is_null() & ~is_missing(column)).sum())
            part.coverage.skip(unreadable, f"some cells of {column.name!r} are not numbers")
    # Ids and codes are judged only where the user leaves no other choice.
    if not options.of(CounterOptions).counters:
        values = {name: column for name, column in values.items() if not is_identifier(name)} or values
    return [
        series
        for group, rows in _groups(pl.DataFrame(labels), times)
        for series in _group_series(group, times.gather(rows), pl.DataFrame(values)[rows] if values else pl.DataFrame())
    ]


def _group_series(group: dict[str, str], times: pl.Series, columns: pl.DataFrame) -> list[Series]:
    """A series for each column, and one for the whole load where the columns divide a CPU's time."""
    found = [_series(column.name, group, times, column) for column in columns]
    modes = {mode["mode"]: column for column in columns if (mode := _CPU_MODE.fullmatch(key(column.name)))}
    idle = modes.pop("idle", modes.pop("idl", None))
    is_divided = bool(modes.keys() & {"user", "usr", "us"} and modes.keys() & {"system", "sys", "sy"})
    if idle is not None and (is_divided or "cpu" in key(idle.name) or "%" in idle.name) and (idle <= 100).all():
        busy = 100 - idle * (100 if (idle <= 1).all() else 1)
    elif is_divided:
        busy = pl.DataFrame(list(modes.values())).sum_horizontal(ignore_nulls=False)
    else:
        return found
    parts = {column.name for column in modes.values()}
    for column, series in zip(columns.columns, found, strict=True):
        series.is_detail = column in parts
    if any(series.is_cpu and not series.is_detail for series in found):
        return found
    return [*found, _series("CPU %busy" if idle is not None else "CPU busy", group, times, busy)]


def _groups(labels: pl.DataFrame, times: pl.Series) -> list[tuple[dict[str, str], pl.Series]]:
    """In a long table, text columns say which series a row is of. They show by telling rows of one time apart."""
    rows = pl.int_range(len(times), eager=True)
    distinct = times.n_unique()
    keys = [
        column.name
        for column in labels
        if column.n_unique() <= _MOST_GROUPS
        and (
            _NAMES_A_SERIES.fullmatch(key(column.name))
            or pl.DataFrame([times.alias("\0"), column]).n_unique() > 1.5 * distinct
        )
    ]
    if not keys:
        return [({}, rows)]
    grouped = (
        labels[keys].fill_null("").with_columns(rows.alias("\0")).partition_by(keys, as_dict=True, include_key=False)
    )
    return [(dict(zip(keys, names, strict=True)), part.to_series()) for names, part in grouped.items()]


def _series(column: str, group: dict[str, str], times: pl.Series, values: pl.Series) -> Series:
    name = " ".join([*group.values(), column])
    host = next((value for label, value in group.items() if HOST.fullmatch(key(label))), "")
    what = " ".join([*(value for value in group.values() if value != host), column])
    is_cpu, early = is_cpu_load(what), values.head(100)
    # A share may also be written from 0 to 1, which only the name or the values tell.
    is_percent = bool((early <= 100).all()) and bool(_PERCENT.search(what) or (is_cpu and (early > 1).any()))
    return series_of(name, times, values, host=host, is_cpu=is_cpu, is_percent=is_percent)
