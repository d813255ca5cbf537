"""From a recording's files to its hosts."""

from collections.abc import Iterator
from importlib import import_module
from itertools import chain

from tocsin.detectors.base import Recording
from tocsin.detectors.events import visibility
from tocsin.detectors.events.readers.log import Log
from tocsin.detectors.events.trees import Host, hosts_of
from tocsin.options import ScanOptions

# Imported on use, so that reading EVTX does not wait for a table library.
_READERS = {
    "evtx": "evtx_file",
    "xml": "xml_export",
    "json": "json_records",
    "json lines": "json_records",
    "event viewer csv": "viewer_csv",
    "table": "table",
}


def read_hosts(recording: Recording, options: ScanOptions, label_column: str | None = None) -> Iterator[Host]:
    logs = [Log(part, options, label_column) for part in recording.parts]
    for log in logs:
        with log.part.reading():
            import_module(f"{__package__}.readers.{_READERS[log.part.format]}").read(log)
    return hosts_of(chain.from_iterable(log.events for log in visibility.report(logs)))
