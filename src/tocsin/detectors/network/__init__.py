"""Captures and flow logs: which host to look at, and why."""

from pathlib import Path
from typing import Annotated

from msgspec import Struct

from tocsin.detectors.kind import Kind
from tocsin.links.options import ListOptions
from tocsin.options import Flag, Reach


class TrafficOptions(Struct, frozen=True):
    local: Annotated[tuple[str, ...], Flag("Traffic: a local network, as 10.0.0.0/8.", "NETWORK", Reach.TRAIN)] = ()


KIND = Kind(
    package=__name__,
    finding="network incident",
    record="record",
    unit="host-day",
    unit_is_a_period=True,
    has_times=True,
    options=(TrafficOptions, ListOptions),
    takes_core_methods=True,
    can_be_partitioned=True,
    shipped={"network": Path(__file__).with_name("network.model")},
    is_statistical=True,
    ecs_categories=("intrusion_detection", "network"),
)
