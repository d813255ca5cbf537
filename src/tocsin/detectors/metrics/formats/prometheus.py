"""A reply of Prometheus to a range query."""

from typing import Any

import msgspec
import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.metrics.formats.documents import decoded
from tocsin.detectors.metrics.series import Series, series_of
from tocsin.errors import InputError
from tocsin.intake.times import from_epoch
from tocsin.options import ScanOptions

_LONGEST_LABEL = 40


class _Result(msgspec.Struct):
    metric: dict[str, str] = {}
    values: list[tuple[float, float]] = []


class _Data(msgspec.Struct, rename="camel"):
    result_type: str = ""
    result: list[Any] = []


class _Reply(msgspec.Struct):
    data: _Data = msgspec.field(default_factory=_Data)
    error: str = ""
    warnings: list[str] = []


def read(part: Part, options: ScanOptions) -> list[Series]:
    reply = decoded(part.source, _Reply)
    if reply.error:
        raise InputError(f"it is an error reply from Prometheus: {reply.error}")
    if reply.data.result_type != "matrix":
        raise InputError("it is the reply to an instant query, which has no history; use /api/v1/query_range")
    for warning in reply.warnings:
        part.coverage.note(f"Prometheus warned: {warning}")
    try:
        results = msgspec.convert(reply.data.result, list[_Result], strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"its JSON is not as expected: {error}") from error
    part.coverage.read += sum(len(result.values) for result in results)
    everywhere = set.intersection(*(set(result.metric.items()) for result in results)) if len(results) > 1 else set()
    return [_series(result, everywhere) for result in results if result.values]


def _series(result: _Result, everywhere: set[tuple[str, str]]) -> Series:
    labels = dict(result.metric)
    metric = labels.pop("__name__", "")
    telling = (
        f'{name}="{value[-_LONGEST_LABEL:]}"' for name, value in labels.items() if (name, value) not in everywhere
    )
    times, values = (pl.Series(column) for column in zip(*result.values, strict=True))
    if metric.endswith("_total"):
        # By convention such a counter only grows, and starts again from zero with its process.
        rate = values.diff() / times.diff()
        values = rate.set(rate < 0, None)
    return series_of(
        f"{metric}{{{','.join(telling)}}}",
        from_epoch(times),
        values,
        host=labels.get("node") or labels.get("instance", "").rsplit(":", 1)[0],
        is_cpu="cpu" in metric or "cpu" in labels,
    )
