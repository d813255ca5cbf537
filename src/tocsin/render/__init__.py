"""Writing a scan's records. Each format is a module with `write(records, out)`."""

import importlib
from collections.abc import Iterable
from typing import IO, Literal, get_args

from tocsin.findings import Record

Format = Literal["text", "jsonl", "csv", "ocsf", "ecs", "html"]
FORMATS: tuple[Format, ...] = get_args(Format)


def write(records: Iterable[Record], format: Format, out: IO[str]) -> None:
    importlib.import_module(f"{__name__}.{format}").write(records, out)
