"""An incident as a finding."""

import re
from collections.abc import Callable
from itertools import groupby

import numpy as np

from tocsin.detectors.metrics import memory, states
from tocsin.detectors.metrics.incidents import Incident
from tocsin.detectors.metrics.judges import UNLIKELY, ClassicJudge, Judge
from tocsin.detectors.metrics.series import Floats, Series
from tocsin.findings import Curve, Entities, Finding, Reason, iso, stable_id
from tocsin.learn.sequences.hmm import Symbols
from tocsin.models.thresholds import Thresholds
from tocsin.phrases import counted, lasting

_CURVE_POINTS = 240
_LEAST_CONTEXT = 90
_MOST_STATES = 6
_DEFAULT_HOST = re.compile(r"(localhost|ubuntu|debian|fedora|raspberrypi)(\.localdomain)?|127\.0\.0\.1|\(none\)")


def finding_for(
    incident: Incident,
    series: Series,
    results: Floats,
    judge: Judge,
    model: str,
    thresholds: Thresholds | None = None,
    processes: list[tuple[str, float]] | None = None,
) -> Finding:
    """`results` has a row for each sample of `series`. `processes` are the busiest, where `series` has none."""
    during = slice(incident.first, incident.last + 1)
    low, usual, high = judge.arrays["usual"]
    typical = float(np.median(series.values[during]))
    extreme = float(series.values[during][np.abs(series.values[during] - usual).argmax()])
    seconds = float(series.times[incident.last] - series.times[incident.first])
    strength = float(results[incident.worst, memory.STRENGTH])
    rose = extreme > usual
    processes = (processes or _busiest(series, during)) if rose else []

    def shown(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}{'%' if series.is_percent else ''}"

    context = max(_LEAST_CONTEXT, incident.last - incident.first)
    around = slice(max(0, incident.first - context), min(len(series), incident.last + 1 + context // 3))
    path = judge.states.states(series.values[around])
    passed = [states.NAMES[state] for state, _ in groupby(path[max(0, incident.first - around.start - 1) :].tolist())]
    length = f"for {lasting(seconds)}" if seconds > 0 else "in one sample"
    habit = f"usually {shown(usual)} ({shown(low)} to {shown(high)})"
    reasons = [
        Reason(
            f"{habit}; {shown(typical)} {length}, reaching {shown(extreme)}",
            0,
        ),
        Reason(_signal(results[incident.worst], shown), 1.0),
    ]
    if processes:
        reasons.append(Reason("busiest: " + ", ".join(f"{name} {use:.0f}% of a core" for name, use in processes), 0))
    if len(passed) > 1:
        reasons.append(
            Reason("load went " + " → ".join(passed[:_MOST_STATES]) + " …" * (len(passed) > _MOST_STATES), 0)
        )
    is_sustained = rose and incident.last - incident.first >= memory.WINDOWS[1]
    what = "CPU load" if series.is_cpu else series.name
    title = f"{'Unusually high' if rose else 'Unusually low'} {what} {length}"
    return Finding(
        id=_identity(series, incident.raised),
        kind="metrics",
        source=series.source,
        subject=series.name,
        verdict="suspicious",
        score=strength / (1 + strength),
        title=title + (f", led by {processes[0][0]}" if processes else ""),
        reasons=reasons,
        start=iso(series.moment(incident.first)),
        end=iso(series.moment(incident.last)),
        attack=["T1496"] if is_sustained and series.is_cpu else [],
        false_alarms=thresholds.false_alarms(strength) if thresholds else None,
        model=model,
        entities=Entities(hosts=[series.host] if series.host else []),
        details={
            "raised": iso(series.moment(incident.raised)),
            "seconds": seconds,
            "ongoing": not incident.is_over,
            "usual": float(usual),
            "observed": typical,
            "extreme": extreme,
            "states": passed[:_CURVE_POINTS],
            "processes": [{"name": name, "cpu": use} for name, use in processes],
        },
        pictures=[_curve(series, around, during, path, rose)],
    )


def _identity(series: Series, raised: int) -> str:
    """Two machines can reach 100% at one moment. Where the name does not tell them apart, the samples before do."""
    alarm = ("metrics", series.name, series.times[raised], series.values[raised])
    is_named = series.host and series.host in series.name and not _DEFAULT_HOST.fullmatch(series.host)
    if is_named and not series.has_namesake:
        return stable_id(*alarm)
    return stable_id(*alarm, series.host, series.values[max(0, raised - memory.TAIL) : raised].tolist())


def _signal(result: Floats, shown: Callable[[float], str]) -> str:
    signal, observed, expected = int(result[memory.SIGNAL]), result[memory.OBSERVED], result[memory.EXPECTED]
    if signal == UNLIKELY:
        return f"{ClassicJudge.WINDOW} samples had a log-likelihood of {observed:.1f}; normal is above {expected:.1f}"
    if signal == memory.SUSTAINED:
        return f"it stayed up for over {counted(expected, 'sample')}, longer than any load or job learned for this hour"
    view = (
        "a sample was",
        f"the median of {memory.WINDOWS[1]} samples was",
        f"the mean of {memory.WINDOWS[2]} samples was",
    )
    return f"{view[signal]} {shown(observed)}; the nearest level seen before is {shown(expected)}"


def _busiest(series: Series, during: slice) -> list[tuple[str, float]]:
    """The processes whose use rose most over what it was before."""
    if not series.processes.width:
        return []
    now, before = (
        part.mean().fill_null(0).row(0, named=True)
        for part in (series.processes[during], series.processes[: during.start])
    )
    risen = sorted(now, key=lambda name: before[name] - now[name])[:3]
    return [(name, now[name]) for name in risen if now[name] - before[name] >= 1]


def _curve(series: Series, around: slice, during: slice, path: Symbols, rose: bool) -> Curve:
    values = series.values[around]
    step = -(-len(values) // _CURVE_POINTS)
    return Curve(
        series.name,
        (np.maximum if rose else np.minimum).reduceat(values, np.arange(0, len(values), step)).tolist(),
        iso(series.moment(around.start)),
        iso(series.moment(around.stop - 1)),
        marked=((during.start - around.start) // step, -(-(during.stop - around.start) // step)),
        states=path[::step].tolist(),
    )
