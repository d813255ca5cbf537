"""What sar's and sadf's formats have in common: rows of named readings, some of them for one CPU, disk or card."""

from collections import defaultdict
from collections.abc import Callable

import polars as pl

from tocsin.detectors.metrics.series import Series, series_of
from tocsin.intake.layout import key
from tocsin.intake.tables import numbers

_ALL_CPUS = ("all", "-1")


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

    def series(self, parse_times: Callable[[pl.Series], pl.Series]) -> list[Series]:
        if not self._samples:
            return []
        stamps = pl.Series(list(dict.fromkeys(time for samples in self._samples.values() for time, _ in samples)))
        moments = parse_times(stamps)
        found = []
        for (host, device, instance, field), samples in self._samples.items():
            texts, values = map(pl.Series, zip(*samples, strict=True))
            times, values = texts.replace_strict(stamps, moments), numbers(values, ";")
            if device.upper() == "CPU" and key(field) == "idle":
                name = f"{host} CPU {'all' if instance in _ALL_CPUS else instance} %busy"
                facts = {"is_cpu": True, "is_percent": True, "is_detail": instance not in _ALL_CPUS}
                found.append(series_of(name, times, 100 - values, None, host=host, **facts))
            else:
                found.append(
                    series_of(" ".join(filter(None, (host, device, instance, field))), times, values, host=host)
                )
        return found
