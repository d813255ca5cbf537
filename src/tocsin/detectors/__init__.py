"""The table of kinds.

Each kind is a package with these modules, imported only when they are needed:

- `recognise`, which must stay light: `recognise(source, forced) -> format or None`, where `forced` means that the
  user named this kind, and `group(source, format) -> key or None`, where files with one key are one recording.
- `detector`: `DETECTOR`, a subclass of `base.Detector`.
- `training`: what `train`, `evaluate` and `compare` need.
- `partitioned`, only where one recording can outgrow a machine: `is_worth_it` and `assess`, for a cluster.
"""

import importlib.util
from typing import Any, Protocol, cast

from tocsin.detectors.base import Detector
from tocsin.errors import TocsinError
from tocsin.intake.source import Source
from tocsin.options import ScanOptions

# In the order of asking: the kinds with the most telling content come first.
KINDS = ("pe", "network", "events", "trace", "url", "metrics", "table")


class Recogniser(Protocol):
    def recognise(self, source: Source, forced: bool) -> str | None: ...

    def group(self, source: Source, format: str) -> str | None: ...


def check_kind(kind: str) -> str:
    if kind not in KINDS:
        raise TocsinError(f"there is no kind {kind!r}; choose one of {', '.join(sorted(KINDS))}")
    return kind


def recogniser(kind: str) -> Recogniser:
    return cast(Recogniser, importlib.import_module(f"{__name__}.{check_kind(kind)}.recognise"))


def partitioner(kind: str) -> Any:
    """The kind's `partitioned` module, or None if it has none."""
    name = f"{__name__}.{check_kind(kind)}.partitioned"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def load_detector(kind: str, options: ScanOptions) -> Detector[Any]:
    module = importlib.import_module(f"{__name__}.{check_kind(kind)}.detector")
    return cast(Detector[Any], module.DETECTOR(options))
