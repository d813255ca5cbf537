"""From a recording's files to one table of events. Each format's module has `read(log)`, which fills the `Log`."""

from collections.abc import Callable
from importlib import import_module

from tocsin.detectors.base import Recording
from tocsin.detectors.events.reading import visibility
from tocsin.detectors.events.reading.event import Event
from tocsin.detectors.events.reading.log import Log
from tocsin.options import ScanOptions

# Imported on use, so that reading EVTX does not wait for a table library.
_READERS = {
    "evtx": "evtx_file",
    "xml": "xml_export",
    "json": "json_records",
    "json lines": "json_records",
    "event viewer csv": "viewer_csv",
    "exported csv": "exported_csv",
    "table": "table",
}


def read_events(
    recording: Recording, options: ScanOptions, is_judged: Callable[[str, int], bool], label_column: str | None = None
) -> list[Event]:
    """`is_judged` tells, of a channel and an event id, whether any rule reads such events."""
    logs = [Log(part, options, label_column) for part in recording.parts]
    for log in logs:
        with log.part.reading():
            import_module(f"{__name__}.{_READERS[log.part.format]}").read(log)
        log.close()
    visibility.report(logs, is_judged)
    return [event for log in logs for event in log.events]
