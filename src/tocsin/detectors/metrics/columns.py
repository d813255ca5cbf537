"""What a table's columns are, and whether its rows are measurements or records of events."""

import re
from typing import Literal

from tocsin.intake.layout import Layout, key

# A `key` says which series a row is of. A `detail` differs from row to row and is no measurement, like a port or a
# remark. An `event` column says who did what.
Role = Literal["measurement", "key", "detail", "event", "neutral"]

NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,' \xa0\u202f]*([eE][-+]?\d+)? ?%?")
ADDRESS = re.compile(r"(\d{1,3}\.){3}\d{1,3}")
HOST = re.compile(r"host(name)?|computer(name)?|machine|server|instance(id)?|node")
BOOKKEEPING = re.compile(r"(is)?(label|anomaly|class)|(row|record)?(id|index|no|number)|row|unnamed\d*")

_CPU = re.compile(r"cpu|processor")
_NOT_LOAD = re.compile(r"temp|freq|count(?!er)|cores|idle|credit")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_IDENTIFIER = re.compile(
    r"(event|process|logon|session|user|[pugst]|pp|gu|uu)?id|(src|dst|[sd])?port|[sd]pt|(status|error|result|exit)?code"
    r"|status|result|outcome|(logon|event)?type|version|severity|priority|level|flags?|mask|proto(col)?|asn|key|hash"
    r"|number|no|nr|serial|zip|phone|lat(itude)?|lon(gitude)?"
)
_SERIES_KEY = re.compile(
    r"(host|computer|machine|server|instance|node|device|vm|pod|container|metric|counter|object|series|item|field"
    r"|measurement|sensor|cpu|core|disk|interface|mode|unit|resource)(name|id|path)?|name"
)
_EVENT_WORD = re.compile(
    r"user(name)?|account|upn|ip|addr(ess)?|src|dst|ur[il]|domain|command(line)?|cmdline|file(name)?|action|activity"
    r"|operation|event|message|msg|alert|threat|signature|sender|recipient|subject|query|sha\d*|md|hash|logon"
)
_EVENT_TEXT = re.compile(r"://|\w@\w|^[a-z]:\\\w", re.IGNORECASE)
_MISSING = frozenset({"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"})
_LONGEST_CELL = 64
_MOST_CODES = 8


def is_cpu_load(name: str) -> bool:
    return bool(_CPU.search(key(name))) and not _NOT_LOAD.search(key(name))


def is_identifier(name: str) -> bool:
    """By its last word: `InitiatingProcessId` and `result_code` are, and `port_errors` is not."""
    return any(map(_IDENTIFIER.fullmatch, _words(name)[-1:]))


def holds_measurements(layout: Layout, clock: list[str]) -> bool:
    """Logs have times and numbers too. Judged as counters they would look clean, with nothing of note looked at."""
    moments = len(set(zip(*(cells_of(layout, name) for name in clock), strict=True)))
    roles = {name: _role(name, cells_of(layout, name), moments) for name in layout.names if name not in clock}
    measured = [name for name, role in roles.items() if role == "measurement"]
    if not measured or "event" in roles.values():
        return False
    return "detail" not in roles.values() or any(map(is_cpu_load, measured))


def cells_of(layout: Layout, name: str) -> list[str]:
    """The start of this column's cell in each of the first rows."""
    column = layout.names.index(name)
    return [row[column][:_LONGEST_CELL] if column < len(row) else "" for row in layout.sample]


def _role(name: str, cells: list[str], moments: int) -> Role:
    filled = [cell for cell in cells if cell.lower() not in _MISSING]
    distinct = len(set(filled))
    if BOOKKEEPING.fullmatch(key(name)):
        return "neutral"
    if not filled:
        return "measurement" if is_cpu_load(name) else "neutral"
    is_numeric = 2 * sum(bool(NUMBER.fullmatch(cell)) and not ADDRESS.fullmatch(cell) for cell in filled) > len(filled)
    if is_numeric and not is_identifier(name):
        return "detail" if _are_codes(filled) and not is_cpu_load(name) else "measurement"
    if _SERIES_KEY.fullmatch(key(name)):
        return "key"
    if any(map(_EVENT_WORD.fullmatch, _words(name))) or any(map(_EVENT_TEXT.search, filled)):
        return "event"
    # Each value of a key comes once at each time.
    is_key = 2 * moments <= len(cells) and distinct * moments <= 1.5 * len(cells)
    if distinct == 1 or (is_key and not is_numeric):
        return "key"
    return "event" if any(map(ADDRESS.fullmatch, filled)) else "detail"


def _are_codes(cells: list[str]) -> bool:
    """A few whole numbers, such as 200 and 404, that the rows jump between. A measurement would pass those between."""
    if len(cells) < 3 * _MOST_CODES or not all(map(str.isdecimal, cells)):
        return False
    values = set(map(int, cells))
    return 1 < len(values) <= _MOST_CODES and max(values) - min(values) > 100


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
