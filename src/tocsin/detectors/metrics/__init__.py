"""Performance counters: learn a series's habits, and say when it leaves them."""

from pathlib import Path
from typing import Annotated

from msgspec import Struct

from tocsin.detectors.kind import Kind
from tocsin.options import Flag, Reach


class CounterOptions(Struct, frozen=True):
    counters: Annotated[
        tuple[str, ...], Flag("Counters: the series with this in their name.", "TEXT", Reach.TRAIN, "counter")
    ] = ()
    learn: Annotated[float | None, Flag("Counters: the length of the learning period.", "SECONDS", least=0)] = None


KIND = Kind(
    package=__name__,
    finding="counter incident",
    record="sample",
    unit="series-day",
    unit_is_a_period=True,
    takes_bare_budget=False,
    has_times=True,
    options=(CounterOptions,),
    methods=("habits", "hmm"),
    shipped={"metrics": Path(__file__).with_name("metrics.model")},
    is_statistical=True,
    has_sparkline=True,
    ecs_categories=("intrusion_detection", "host"),
)
