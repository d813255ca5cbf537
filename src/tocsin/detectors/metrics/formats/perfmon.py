"""Performance Monitor, typeperf and relog, in any language of Windows."""

import csv
import re
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from itertools import islice

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.metrics.series import Series, series_of
from tocsin.errors import InputError
from tocsin.intake.layout import Layout, find_layout
from tocsin.intake.source import Source
from tocsin.intake.tables import numbers, read_table
from tocsin.intake.times import AmbiguousDatesError, parse_times
from tocsin.options import ScanOptions

_PATH = re.compile(r"(?:\\\\(?P<host>[^\\]*))?\\(?P<object>[^\\(]*)(?:\((?P<instance>.*)\))?\\(?P<counter>[^\\]*)")
_BIAS = re.compile(r"\((-?\d{1,3})\)$")
_PROCESSOR = re.compile(r"pro[cz]ess?(a?d?or|eur)|процессор|suoriti|i̇?şlemci|[处處]理器|プロセッサ|프로세서|\bcpu\b")
# These also name the processor, but measure its clock.
_NOT_LOAD = re.compile(r"perform|leistung|rendim|prestazion|desempenho|производительн|fre[qck]")
_PROCESS = re.compile(r"(pro[cz]ess?(o|us|i)?|процесс|i̇?şlem|folyamat)( v2)?")
_TOTAL, _IDLE = "_total", "idle"


def _layout(source: Source) -> Layout:
    layout = find_layout(source, lambda cells: len(cells) > 1 and any("(pdh-" in cell.lower() for cell in cells))
    if layout is None:
        raise InputError("its header has no counters")
    if layout.sample:
        return layout
    # With thousands of counters, the header is longer than the start of the file, from which the layout is found.
    header = next(islice(source.lines(), layout.skip_lines - 1, None))
    names: dict[str, None] = {}
    for position, cell in enumerate(next(csv.reader([header], delimiter=layout.separator, skipinitialspace=True)), 1):
        names[f"{cell.strip()}_{position}" if cell.strip() in names else cell.strip()] = None
    return replace(layout, names=list(names))


def read(part: Part, options: ScanOptions) -> list[Series]:
    layout = _layout(part.source)
    clock = next(name for name in layout.names if "(pdh-" in name.lower())
    table = read_table(part.source, layout, part.coverage)
    # typeperf signs off in words, and people add totals; neither is a sample.
    table = table.filter(table[clock].str.contains(r"\d").fill_null(False))
    times = _times(table[clock], options)
    part.coverage.read += len(times) - times.null_count()
    part.coverage.skip(times.null_count(), "some rows have no readable time")
    paths = {name: path for name in layout.names if (path := _PATH.fullmatch(name))}
    columns = {name: numbers(table[name], layout.separator) for name in paths}

    by_process: defaultdict[str, dict[str, pl.Series]] = defaultdict(dict)
    for name, path in paths.items():
        if _is_load(path) and _PROCESS.fullmatch(path["object"].strip().lower()):
            by_process[path["host"] or ""][path["instance"] or ""] = columns[name]
    processes = {host: _without_sums(instances) for host, instances in by_process.items()}
    found = []
    for name, path in paths.items():
        host, is_process = path["host"] or "", bool(_PROCESS.fullmatch(path["object"].strip().lower()))
        is_total = _is_load(path) and not is_process and (path["instance"] or _TOTAL).lower() == _TOTAL
        facts = {"is_cpu": _is_load(path), "is_percent": _is_load(path) and not is_process, "is_detail": not is_total}
        found.append(
            series_of(name, times, columns[name], processes.get(host) if is_total else None, host=host, **facts)
        )
    for name, path in paths.items():
        host = path["host"] or ""
        if _is_total_idle(path) and not any(series.host == host and not series.is_detail for series in found):
            busy, load = 100 - columns[name], name.removesuffix(path["counter"]) + "% Processor Time"
            found.append(series_of(load, times, busy, processes.get(host), host=host, is_cpu=True, is_percent=True))
    for host, instances in by_process.items():
        if not any(series.host == host and not series.is_detail for series in found):
            found += _total_of_processes(host, instances, processes[host], times)
    return found


def _is_load(path: re.Match[str]) -> bool:
    counter = path["counter"].lower()
    return "%" in counter and bool(_PROCESSOR.search(counter)) and not _NOT_LOAD.search(counter)


def _is_total_idle(path: re.Match[str]) -> bool:
    is_total = (path["instance"] or "").lower() == _TOTAL
    return is_total and path["counter"].lower() == "% idle time" and bool(_PROCESSOR.search(path["object"].lower()))


def _without_sums(instances: dict[str, pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({name: use for name, use in instances.items() if name.lower() not in (_TOTAL, _IDLE)})


def _total_of_processes(
    host: str, instances: dict[str, pl.Series], processes: pl.DataFrame, times: pl.Series
) -> list[Series]:
    """A process counts 100 for each core. With the idle process beside them, the sum becomes a percentage."""
    if not processes.width:
        return []
    busy = processes.select(
        pl.when(pl.any_horizontal(pl.all().is_not_null())).then(pl.sum_horizontal(pl.all()))
    ).to_series()
    idle = next((use for name, use in instances.items() if name.lower() == _IDLE), None)
    name = (f"\\\\{host}" if host else "") + "\\Process(all)\\% Processor Time"
    values = busy if idle is None else 100 * busy / (busy + idle)
    return [series_of(name, times, values, processes, host=host, is_cpu=True, is_percent=idle is not None)]


def _times(column: pl.Series, options: ScanOptions) -> pl.Series:
    bias = _BIAS.search(column.name)
    zone = None if bias else options.timezone
    try:
        times = parse_times(column, zone, options.dates, spreadsheet=True)
    except AmbiguousDatesError:
        # Windows writes the month first in every language; a spreadsheet that rewrites dates drops the milliseconds.
        if not column.str.contains(r"^\d\d/\d\d/\d{4} [\d:]{8}[.,]\d{3}$").all():
            raise
        times = parse_times(column, zone, "month-first")
    if bias and times.dtype == pl.Datetime("us"):
        return (times + timedelta(minutes=int(bias[1]))).dt.replace_time_zone("UTC")
    return times
