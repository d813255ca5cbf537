"""Sandbox reports and other traces of API calls."""

from typing import Annotated

from msgspec import Struct

from tocsin.detectors.kind import Kind
from tocsin.links.options import ListOptions
from tocsin.options import Flag, Reach


class TraceOptions(Struct, frozen=True):
    emulate: Annotated[bool, Flag("Programs: trace them in an emulator.", None, Reach.TRAIN, intrusive=True)] = False


KIND = Kind(
    package=__name__,
    finding="sandbox report",
    record="record",
    unit="trace",
    options=(TraceOptions, ListOptions),
    reads_others=True,
    ecs_categories=("malware",),
)
