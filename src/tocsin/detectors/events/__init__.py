"""Windows event logs, judged by process tree, account and machine."""

from pathlib import Path

from tocsin.detectors.kind import Kind
from tocsin.links.options import ListOptions
from tocsin.rules.options import RuleOptions

KIND = Kind(
    package=__name__,
    finding="logged incident",
    record="event",
    unit="process tree",
    has_times=True,
    options=(RuleOptions, ListOptions),
    shipped={"events": Path(__file__).with_name("events.model")},
    ecs_categories=("intrusion_detection", "process"),
)
