"""What the rest of tocsin may know of a kind. A description imports nothing heavy, as every command loads them all."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, cast

from tocsin.errors import TocsinError

if TYPE_CHECKING:
    from pathlib import Path

    from msgspec import Struct

    from tocsin.detectors.base import Detector, Part
    from tocsin.findings import Finding
    from tocsin.intake.source import Source
    from tocsin.options import ScanOptions


class Recogniser(Protocol):
    """A kind's `recognise` module, which must stay light."""

    def recognise(self, source: Source, forced: bool) -> str | None:
        """The format, if the source is this kind's. `forced` means that the user named the kind."""

    def group(self, source: Source, format: str) -> str | None:
        """Files with one key are judged together."""

    def also_read(self, source: Source, owner: Part | None, options: ScanOptions) -> str | None:
        """Only if `reads_others`: the format in which to read what another kind owns, or none does."""


@dataclass(frozen=True, kw_only=True)
class Kind:
    """`package` has the modules `recognise`, `detector` (with `DETECTOR`) and `training` (with `TRAINER`)."""

    package: str
    finding: str
    """What a case calls one of its findings."""
    record: str
    """What coverage counts."""
    unit: str
    """What a budget of false alarms is counted per."""
    unit_is_a_period: bool = False
    """A period can hold any number of false alarms, where a link or a row can only be one."""
    takes_bare_budget: bool = True
    has_times: bool = False
    options: tuple[type[Struct], ...] = ()
    methods: tuple[str, ...] = ()
    """Its own names for `scan --method`."""
    takes_core_methods: bool = False
    takes_links: bool = False
    """Links given as text go to this kind."""
    reads_others: bool = False
    reads_carriers: bool = False
    """It is also asked about documents, programs and the like, which no kind of text may take for its own."""
    campaigns: Callable[[Finding], list[str]] = lambda _: []
    """Keys by which findings form a case, however far apart in time."""
    is_untimed: Callable[[ScanOptions], bool] = lambda _: False
    looks_ahead: bool = False
    """Its detector gains by `look_ahead`, so small recordings are read before their turn."""
    can_be_partitioned: bool = False
    """A cluster can share one recording, through the module `partitioned`."""

    shipped: Mapping[str, Path] = field(default_factory=dict)
    published: str | None = None
    """The module that fetches another's model. The kind's trainer also adopts files in that model's format."""
    learns_from_verdicts: bool = False

    is_statistical: bool = False
    has_sparkline: bool = False
    ecs_categories: tuple[str, ...] = ("intrusion_detection",)
    ecs_type: str = "info"
    ecs_fields: Callable[[Finding], dict[str, Any]] = lambda _: {}

    @cached_property
    def name(self) -> str:
        return self.package.rpartition(".")[2]

    def module(self, name: str) -> Any:
        return importlib.import_module(f"{self.package}.{name}")

    @cached_property
    def recogniser(self) -> Recogniser:
        return cast(Recogniser, self.module("recognise"))

    def detector(self, options: ScanOptions) -> Detector[Any]:
        return cast("Detector[Any]", self.module("detector").DETECTOR(options))

    def budget(self, options: ScanOptions) -> float | None:
        """The false alarms that the user accepts per `unit`. One that names the kind outranks a bare rate."""
        rates = {kind: float(rate) for kind, _, rate in (each.rpartition("=") for each in options.false_alarms)}
        rate = rates.get(self.name, rates.get("") if self.takes_bare_budget else None)
        if rate and rate >= 1 and not self.unit_is_a_period:
            raise TocsinError(
                f"--false-alarms {rate:g} would flag every {self.unit}; for {self.name} it is a share, such as 0.01. "
                "Give each kind its own, as KIND=RATE"
            )
        return rate
