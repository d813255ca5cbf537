"""Which files are sandbox reports, register traces or tables of calls."""

import re

from tocsin.detectors.base import Part
from tocsin.detectors.trace import KIND, TraceOptions
from tocsin.intake.layout import Layout, find_layout, key
from tocsin.intake.source import HEAD_BYTES, Source
from tocsin.options import ScanOptions

# A report's behaviour can begin far past the head, so its first sections must do.
_REPORT = re.compile(r'"behavior"\s*:\s*\{|"info"\s*:\s*\{(?=.{0,3000}"(started|package)")(?=.{0,3000}"machine")', re.S)
_CAPE = re.compile(r'"statistics"\s*:\s*\{\s*"processing"')
_REGISTERS = re.compile(r'\{(?=.*"api"\s*:)(?=.*"(before|after)"\s*:)')
_API = re.compile(r"(Nt|Zw|Ldr|Reg|Rtl|Get|Set|Create|Open|Close|Read|Write|Load|Find|Virtual|Heap)[A-Z]\w+")
_HEADING = re.compile("calls|api")
SEQUENCE_COLUMNS = ("calls", "api_calls", "api_sequence", "apis", "syscalls", "system_calls")
_FEWEST_APIS = 6


def count_apis(cells: list[str]) -> int:
    return sum(bool(_API.fullmatch(cell)) for cell in cells)


def _is_table(layout: Layout, source: Source) -> bool:
    if column := layout.find(*SEQUENCE_COLUMNS):
        at = layout.names.index(column)
        first_row_is_longer_than_head = not layout.sample and len(source.head) == HEAD_BYTES
        return first_row_is_longer_than_head or any(len(row) > at and " " in row[at] for row in layout.sample)
    return any(count_apis(row) >= _FEWEST_APIS for row in (layout.names, *layout.sample[:20]))


def recognise(source: Source, forced: bool) -> str | None:
    if source.head.startswith(b"MZ") and b"\0" in source.head[:1024]:
        return "program" if forced else None
    text = source.head_text.lstrip()
    if text.startswith("{"):
        if _REGISTERS.match(text[:4096].partition("\n")[0]):
            return "registers"
        return "report" if (forced and source.named) or _REPORT.search(text) or _CAPE.search(text) else None
    if not text or not (forced or _API.search(text) or _HEADING.search(key(text[:2048]))):
        return None
    named = set(map(key, SEQUENCE_COLUMNS))
    layout = find_layout(source, lambda cells: not named.isdisjoint(map(key, cells))) or find_layout(source)
    return "table" if layout and ((forced and source.named) or _is_table(layout, source)) else None


def also_read(source: Source, owner: Part | None, options: ScanOptions) -> str | None:
    """With `--emulate`, a program that another kind judges is traced as well."""
    is_wanted = owner and owner.format == "program" and owner.coverage.kind != KIND.name
    return "program" if is_wanted and options.of(TraceOptions).emulate else None


def group(source: Source, format: str) -> str | None:
    return None
