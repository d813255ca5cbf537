"""Writing a scan's records. Each format is a module with `write(records, out)`."""

import importlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Literal, get_args

from tocsin.findings import Record

Format = Literal["text", "jsonl", "csv", "ocsf", "ecs", "html", "timeline", "indicators"]
FORMATS: tuple[Format, ...] = get_args(Format)
_START = re.compile(
    rb'\{"type":"(finding|coverage)","schema":|"type","verdict","score",|"time","host","what","finding",|"type","value","finding",'
    rb'|\{[^\n]{0,2000}"(product|name)":"tocsin"'
    rb"|<!doctype html>\n[^\n]{0,500}<title>tocsin: "
)
_END_OF_TEXT = re.compile(rb"\n(Nothing flagged|Nothing was assessed|[\d,]+ (malicious|suspicious))[\w ,;]*\.\n\Z")


def is_report(path: Path) -> bool:
    """Whether an earlier scan wrote it."""
    with path.open("rb") as file:
        start = file.read(4096)
        file.seek(max(path.stat().st_size - 256, 0))
        return bool(_START.match(start) or _END_OF_TEXT.search(file.read()))


def write(records: Iterable[Record], format: Format, out: IO[str]) -> None:
    importlib.import_module(f"{__name__}.{format}").write(records, out)
