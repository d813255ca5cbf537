"""A reply of Prometheus to a range query."""

from collections import defaultdict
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

Labels = dict[str, str]


class _Result(msgspec.Struct):
    metric: dict[str, str] = {}
    # Values are strings, since JSON has no NaN or infinity.
    values: list[tuple[float, str | float]] = []


class _Data(msgspec.Struct, rename="camel"):
    result_type: str = ""
    result: list[Any] = []


class _Reply(msgspec.Struct):
    data: _Data = msgspec.field(default_factory=_Data)
    error: str = ""
    warnings: list[str] = []


def read(part: Part, options: ScanOptions) -> list[Series]:
    # Replies for one stretch of time after another give pieces of one series.
    pieces: defaultdict[tuple[tuple[str, str], ...], list[tuple[float, str | float]]] = defaultdict(list)
    for reply in decoded(part.source, _Reply):
        for result in _results(reply, part):
            pieces[tuple(result.metric.items())] += result.values
            part.coverage.read += len(result.values)
    everywhere = set.intersection(*map(set, pieces)) if len(pieces) > 1 else set()
    measured = [(dict(labels), _samples(dict(labels), values)) for labels, values in pieces.items() if values]
    loads = _loads(measured)
    busy_hosts = {load.host for load in loads}
    return loads + [
        series_of(
            _name(labels, everywhere),
            from_epoch(samples["time"]),
            samples["value"],
            host=_host(labels),
            is_cpu=_is_cpu(labels) and not _is_idle(labels),
            is_detail=_host(labels) in busy_hosts,
        )
        for labels, samples in measured
    ]


def _results(reply: _Reply, part: Part) -> list[_Result]:
    if reply.error:
        raise InputError(f"it is an error reply from Prometheus: {reply.error}")
    if reply.data.result_type != "matrix":
        raise InputError("it is the reply to an instant query, which has no history; use /api/v1/query_range")
    for warning in reply.warnings:
        part.coverage.note(f"Prometheus warned: {warning}")
    try:
        return msgspec.convert(reply.data.result, list[_Result], strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"its JSON is not as expected: {error}") from error


def _samples(labels: Labels, pairs: list[tuple[float, str | float]]) -> pl.DataFrame:
    """NaN and infinities, which a division by zero in the query gives, are gaps."""
    times, values = zip(*pairs, strict=True)
    samples = pl.DataFrame({"time": times, "value": pl.Series(map(str, values)).cast(pl.Float64, strict=False)})
    samples = samples.filter(pl.col("value").is_finite()).sort("time", maintain_order=True)
    if not _is_cumulative(labels):
        return samples
    rate = pl.col("value").diff() / pl.col("time").diff()
    return samples.with_columns(value=rate).filter(pl.col("value").is_finite(), pl.col("value") >= 0)


def _loads(measured: list[tuple[Labels, pl.DataFrame]]) -> list[Series]:
    """Each machine's load in percent, from the time that its cores were idle."""
    idle: defaultdict[tuple[str, str], list[pl.DataFrame]] = defaultdict(list)
    for labels, samples in measured:
        if _is_idle(labels):
            to_percent = 100 if _is_cumulative(labels) or (samples["value"] <= 1).all() else 1
            idle[labels.get("instance", ""), _host(labels)].append(samples.with_columns(pl.col("value") * to_percent))
    loads = []
    for (instance, host), cores in idle.items():
        mean = pl.concat(cores).group_by("time").mean().sort("time")
        name, busy = f"{instance or host} CPU all %busy".lstrip(), (100 - mean["value"]).clip(0, 100)
        loads.append(series_of(name, from_epoch(mean["time"]), busy, host=host, is_cpu=True, is_percent=True))
    return loads


def _is_cumulative(labels: Labels) -> bool:
    """By convention such a counter only grows, and starts again from zero with its process."""
    metric = labels.get("__name__", "")
    return metric.endswith("_total") or metric == "node_cpu"


def _is_cpu(labels: Labels) -> bool:
    return "cpu" in labels.get("__name__", "") or "cpu" in labels


def _is_idle(labels: Labels) -> bool:
    """A computed result has no name. It keeps `mode="idle"` also where the query has turned it into the load."""
    metric = labels.get("__name__", "")
    return "cpu" in metric and ("idle" in metric or "idle" in (labels.get("mode"), labels.get("state")))


def _host(labels: Labels) -> str:
    return labels.get("node") or labels.get("instance", "").rsplit(":", 1)[0]


def _name(labels: Labels, everywhere: set[tuple[str, str]]) -> str:
    telling = (
        f'{name}="{value[-_LONGEST_LABEL:]}"'
        for name, value in labels.items()
        if name != "__name__" and (name, value) not in everywhere
    )
    return f"{labels.get('__name__', '')}{{{','.join(telling)}}}"
