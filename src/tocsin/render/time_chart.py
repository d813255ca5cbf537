"""When the findings happened, in a labelled lane for each of the worst and one for each kind's others."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from html import escape

from tocsin.detectors import KINDS
from tocsin.findings import Finding, instant
from tocsin.phrases import counted
from tocsin.render.inert import shortened
from tocsin.render.wording import period, quoted

_WIDTH = 1000
_LEAST_WIDTH = 5
_ROW = 14
_MOST_ROWS = 4
_MOST_LABELLED = 8
_MOST_STRETCHES = 6
# Evidence from different weeks on one axis would shrink every finding to a dot.
_STRETCH_GAP = timedelta(days=7)

_Bar = tuple[datetime, datetime, Finding]


def time_chart(findings: Iterable[Finding]) -> str:
    """`findings` come worst first. Empty if no finding has a time."""
    bars = [(instant(one.start), instant(one.end or one.start), one) for one in findings if one.start]
    stretches: list[list[_Bar]] = []
    latest = None
    for bar in sorted(bars, key=lambda bar: bar[0]):
        if latest is None or bar[0] - latest > _STRETCH_GAP:
            stretches.append([])
        stretches[-1].append(bar)
        latest = max(latest or bar[1], bar[1])
    shown = sorted(sorted(stretches, key=len, reverse=True)[:_MOST_STRETCHES], key=lambda stretch: stretch[0][0])
    remarks = [f"{len(stretches) - len(shown)} quieter periods are not drawn."] * (len(stretches) > len(shown))
    if any(not str(bar[2].start).endswith("Z") for bar in bars):
        remarks.append("Times without a zone are drawn as if they were UTC.")
    return "".join(map(_stretch, shown)) + "".join(f'<p class="remark">{remark}</p>' for remark in remarks)


def _stretch(bars: list[_Bar]) -> str:
    first = bars[0][0]
    span = max(max(bar[1] for bar in bars) - first, timedelta(minutes=1))
    lanes: defaultdict[object, list[_Bar]] = defaultdict(list)
    labelled = {bar[2].id for bar in sorted(bars, key=lambda bar: bar[2].rank)[:_MOST_LABELLED]}
    for bar in bars:
        lanes[(bar[2].id, bar[2].source) if bar[2].id in labelled else bar[2].kind].append(bar)
    rows = "".join(f'<span class="lane">{_label(its)}</span>{_lane(its, first, span)}' for its in lanes.values())
    ticks = "".join(f"<span>{first + span * step / 2:%Y-%m-%d %H:%M}{' UTC' * (step == 2)}</span>" for step in range(3))
    return f'<div class="timeline">{rows}<span></span><div class="axis">{ticks}</div></div>'


def _label(bars: list[_Bar]) -> str:
    finding = bars[0][2]
    if len(bars) > 1:
        return counted(len(bars), f"other {KINDS[finding.kind].finding}")
    return escape(shortened(quoted(finding, finding.title), 80))


def _lane(bars: list[_Bar], first: datetime, span: timedelta) -> str:
    ends: list[float] = []
    shapes = []
    for start, end, finding in bars:
        left = (start - first) / span * (_WIDTH - _LEAST_WIDTH)
        width = max(_LEAST_WIDTH, (end - start) / span * (_WIDTH - _LEAST_WIDTH))
        if len(ends) < _MOST_ROWS and all(taken >= left for taken in ends):
            ends.append(-1)
        row = ends.index(min(ends))
        ends[row] = left + width
        label = escape(f"{quoted(finding, finding.title)}, {period(finding)}")
        shapes.append(
            f'<a href="#finding-{escape(finding.id)}"><rect class="{finding.verdict}" x="{left:.1f}" '
            f'y="{row * _ROW + 2}" width="{width:.1f}" height="{_ROW - 4}"><title>{label}</title></rect></a>'
        )
    height = len(ends) * _ROW
    return f'<svg viewBox="0 0 {_WIDTH} {height}" height="{height}" preserveAspectRatio="none">{"".join(shapes)}</svg>'
