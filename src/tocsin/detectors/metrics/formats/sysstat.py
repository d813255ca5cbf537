"""What sar's and sadf's formats have in common: rows of named readings, some of them for one CPU, disk or card."""

from collections import defaultdict
from collections.abc import Callable

import polars as pl

from tocsin.detectors.metrics.series import Series, series_of
from tocsin.findings import Coverage
from tocsin.intake.layout import key
from tocsin.intake.tables import numbers

_ALL_CPUS = ("all", "-1")
# `sar -h` gives sizes with a unit, where it otherwise gives kilobytes.
_KILOBYTES = {unit: 1024.0**power for power, unit in enumerate("BkMGTP", -1)}


def _names_a_device(column: str) -> bool:
    """sysstat writes such a column's name in capitals."""
    return column.lower() == "cpu" or (column.isupper() and not set(column) & set("%/*"))


class Readings:
    def __init__(self) -> None:
        self._samples: defaultdict[tuple[str, str, str, str], list[tuple[str, str]]] = defaultdict(list)

    def add(self, host: str, time: str, fields: dict[str, str]) -> None:
        device, instance = next(((name, value) for name, value in fields.items() if _names_a_device(name)), ("", ""))
        for name, value in fields.items():
            if name != device:
                self._samples[host, device, instance, name].append((time, value))

    def series(self, parse_times: Callable[[pl.Series], pl.Series], coverage: Coverage) -> list[Series]:
        if not self._samples:
            return []
        stamps = pl.Series(list(dict.fromkeys(time for samples in self._samples.values() for time, _ in samples)))
        moments = parse_times(stamps)
        coverage.skip(moments.null_count(), "some rows have no readable time")
        found = []
        for (host, device, instance, field), samples in self._samples.items():
            texts, cells = map(pl.Series, zip(*samples, strict=True))
            times, values = texts.replace_strict(stamps, moments), _amounts(cells)
            name = " ".join(filter(None, (host, device, instance, field)))
            facts = {"is_percent": "%" in field}
            if device.upper() == "CPU" and key(field) == "idle":
                coverage.skip(values.null_count(), "some rows have no readable idle time")
                name, values = f"{host} CPU {'all' if instance in _ALL_CPUS else instance} %busy", 100 - values
                facts = {"is_cpu": True, "is_percent": True, "is_detail": instance not in _ALL_CPUS}
            found += [
                series_of(name, when, what, None, host=host, **facts) for when, what in _by_machine(times, values)
            ]
        return found


def _amounts(cells: pl.Series) -> pl.Series:
    amounts = numbers(cells.str.strip_chars_end("".join(_KILOBYTES)), ";")
    return amounts * cells.str.slice(-1).replace_strict(_KILOBYTES, default=1.0)


def _by_machine(times: pl.Series, values: pl.Series) -> list[tuple[pl.Series, pl.Series]]:
    """Where most times come again with other values, reports of machines with one name were put into one file."""
    if 3 * times.n_unique() > 2 * len(times):
        return [(times, values)]
    frame = pl.DataFrame({"time": times, "value": values})
    if 3 * times.n_unique() > 2 * frame.n_unique():
        return [(times, values)]
    numbered = frame.with_columns(machine=pl.int_range(pl.len()).over("time"))
    return [(each["time"], each["value"]) for each in numbered.partition_by("machine")]
