"""Event logs as XML, JSON, Event Viewer's CSV and tables."""

from tests.detectors.events.test_formats import FORMATS, written
from tools.fuzz._reading import assess, starts_of


def exercise(data: bytes) -> None:
    assess("events", data)


def seeds():
    yield from map(written, FORMATS)
    yield from starts_of("events/formats/*", "events/tables/jpcert*", size=8000)
