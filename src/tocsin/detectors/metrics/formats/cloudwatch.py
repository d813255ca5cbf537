"""Replies of CloudWatch to get-metric-statistics and get-metric-data."""

from collections.abc import Iterator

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
    id: str = ""


class _Reply(msgspec.Struct, rename="pascal"):
    label: str = "value"
    datapoints: list[dict[str, str | float | dict[str, float]]] = []
    metric_data_results: list[_Result] = []


def _pages(reply: _Reply) -> Iterator[_Result]:
    yield from reply.metric_data_results
    if statistic := next((name for name in _STATISTICS if any(name in point for point in reply.datapoints)), None):
        values = [value if isinstance(value := point.get(statistic), float) else None for point in reply.datapoints]
        yield _Result(reply.label, [str(point.get("Timestamp")) for point in reply.datapoints], values)


def _whole_results(part: Part) -> list[_Result]:
    """A long result comes in pages with one id, and all but the last are marked as partial."""
    results: dict[tuple[str, str], _Result] = {}
    for page in (page for reply in decoded(part.source, _Reply) for page in _pages(reply)):
        whole = results.setdefault((page.id, page.label), _Result(page.label or page.id))
        count = min(len(page.timestamps), len(page.values))
        part.coverage.skip(abs(len(page.timestamps) - len(page.values)), "some datapoints lack a time or a value")
        whole.timestamps += page.timestamps[:count]
        whole.values += page.values[:count]
        if whole.status_code in ("Complete", "PartialData"):
            whole.status_code = page.status_code
    return list(results.values())


def read(part: Part, options: ScanOptions) -> list[Series]:
    found = []
    for result in _whole_results(part):
        if result.status_code != "Complete":
            part.coverage.fall_short(f"CloudWatch marked {result.label} as {result.status_code}")
        times = parse_times(pl.Series(list(map(str, result.timestamps)), dtype=pl.String), options.timezone)
        # Datapoints come in no order.
        order = times.arg_sort()
        part.coverage.read += len(times) - times.null_count()
        part.coverage.skip(times.null_count(), "some datapoints have no readable time")
        is_cpu = "CPUUtilization" in result.label
        values_in_order = pl.Series(result.values, dtype=pl.Float64).gather(order)
        found.append(series_of(result.label, times.gather(order), values_in_order, is_cpu=is_cpu, is_percent=is_cpu))
    return found
