"""Windows audit and Sysmon logs, judged as process trees."""

from pathlib import Path

from tocsin.detectors.kind import Kind

KIND = Kind(
    package=__name__,
    finding="process tree",
    record="event",
    unit="process tree",
    has_times=True,
    shipped={"events": Path(__file__).with_name("events.model")},
    ecs_categories=("intrusion_detection", "process"),
)
