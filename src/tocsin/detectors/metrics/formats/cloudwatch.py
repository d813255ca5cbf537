"""Replies of CloudWatch to get-metric-statistics and get-metric-data."""

import msgspec
import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.metrics.formats.documents import decoded
from tocsin.detectors.metrics.series import Series, series_of
from tocsin.intake.times import parse_times
from tocsin.options import ScanOptions

_STATISTICS = ("Average", "Maximum", "Sum", "Minimum", "SampleCount")


class _Result(msgspec.Struct, rename="pascal"):
    label: str = ""
    timestamps: list[str | float] = []
    values: list[float | None] = []
    status_code: str = "Complete"


class _Reply(msgspec.Struct, rename="pascal"):
    label: str = "value"
    datapoints: list[dict[str, str | float | dict[str, float]]] = []
    metric_data_results: list[_Result] = []


def read(part: Part, options: ScanOptions) -> list[Series]:
    reply = decoded(part.source, _Reply)
    results = reply.metric_data_results
    if statistic := next((name for name in _STATISTICS if any(name in point for point in reply.datapoints)), None):
        values = [value if isinstance(value := point.get(statistic), float) else None for point in reply.datapoints]
        results.append(_Result(reply.label, [str(point.get("Timestamp")) for point in reply.datapoints], values))
    found = []
    for result in results:
        if result.status_code != "Complete":
            part.coverage.fall_short(f"CloudWatch marked {result.label} as {result.status_code}")
        count = min(len(result.timestamps), len(result.values))
        times = parse_times(pl.Series(list(map(str, result.timestamps[:count])), dtype=pl.String), options.timezone)
        # Datapoints come in no order.
        order = times.arg_sort()
        part.coverage.read += count - times.null_count()
        part.coverage.skip(times.null_count(), "some datapoints have no readable time")
        is_cpu = "CPUUtilization" in result.label
        values_in_order = pl.Series(result.values[:count], dtype=pl.Float64).gather(order)
        found.append(series_of(result.label, times.gather(order), values_in_order, is_cpu=is_cpu, is_percent=is_cpu))
    return found
