"""Telling formats of counters by their content."""

import re

from tocsin.detectors.metrics.columns import ADDRESS, NUMBER, cells_of, holds_measurements
from tocsin.intake.layout import Layout, find_layout, key
from tocsin.intake.source import Source

SAR_BANNER = re.compile(r"^Linux \S+ \((?P<host>[^)\n]*)\)\s+(?P<date>\d+(?:[/.年月년월-] ?\d+){2})", re.MULTILINE)
_BY_TEXT = {
    "perfmon": re.compile(r"\(PDH-[CT]SV 4\.0\)", re.IGNORECASE),
    "sar": SAR_BANNER,
    "sadf": re.compile(
        r'^(?=.*\bhostname\b)(?=.*\binterval\b)(?=.*\btimestamp\b).*%\w+|^# ?hostname;interval;|\A\s*\{\s*"sysstat"',
        re.MULTILINE | re.IGNORECASE,
    ),
    "prometheus": re.compile(
        r'\A\s*\{(?=.*"(resultType|errorType|result"\s*:\s*\[\s*\{\s*"(metric|values))"\s*:)', re.DOTALL
    ),
    "cloudwatch": re.compile(r'\A\s*\{(?=.*"(Datapoints|MetricDataResults)"\s*:)', re.DOTALL),
}
_TIME_NAME = re.compile(r"time|date|^ts$|^t$|epoch|zeit|fecha|heure")
_DATE = re.compile(
    r"\d{1,4}[-/.年] ?\d\d?[-/.月] ?\d{1,4}\b|\d{4}-\d\d-\d\dT"
    r"|(\w{3,9},? )?(\d\d?[ /-]*[a-z]{3,9}|[a-z]{3,9}\.? +\d\d?)\W.*\d\d",
    re.IGNORECASE,
)
# Since 1970, or a spreadsheet's days since 1900.
_EPOCH = re.compile(r"\d{9,19}([.,]\d*)?|[3-5]\d{4}[.,]\d{3,}")
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?", re.IGNORECASE)


def recognise(source: Source, forced: bool) -> str | None:
    start = source.head_text[:8192]
    if found := next((name for name, pattern in _BY_TEXT.items() if pattern.search(start)), None):
        return found
    if start.lstrip().startswith(("{", "[", "<")) or not (layout := find_layout(source)):
        return None
    times = time_columns(layout, forced)
    if not times or not any(_mostly(layout, name, NUMBER) for name in layout.names if name not in times):
        return None
    return "table" if forced or holds_measurements(layout, times) else None


def group(source: Source, format: str) -> str | None:
    """sysstat keeps a file for each day, and one day is too short to learn from."""
    return source.folder if format in ("sar", "sadf") else None


def time_columns(layout: Layout, forced: bool = True) -> list[str]:
    """The column that has the time, or the two that have the date and the time of day."""
    names = sorted(layout.names, key=lambda name: not _TIME_NAME.search(key(name)))
    for name in names:
        if _mostly(layout, name, _DATE, whole=False) and not _mostly(layout, name, ADDRESS):
            clocks = [other for other in layout.names if _mostly(layout, other, _CLOCK)]
            return [name, *clocks[:1]] if not _mostly(layout, name, re.compile(".*:.*")) else [name]
        if _TIME_NAME.search(key(name)) and _mostly(layout, name, NUMBER if forced else _EPOCH):
            return [name]
    return []


def _mostly(layout: Layout, name: str, pattern: re.Pattern[str], *, whole: bool = True) -> bool:
    cells = list(filter(None, cells_of(layout, name)[:30]))
    return 2 * sum(bool((pattern.fullmatch if whole else pattern.match)(cell)) for cell in cells) > len(cells)
