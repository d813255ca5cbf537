"""Where a reader puts its records."""

from functools import lru_cache
from sys import intern
from typing import Any

from tocsin.detectors.base import Part
from tocsin.detectors.events.event import MEANINGS, Event, Fields, microseconds, number
from tocsin.options import ScanOptions

# What a record of the wrong shape raises on its way to becoming an event.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_CHANNELS = {
    "Sysmon": ("sysmon", "microsoft-windows-sysmon"),
    "Security": ("security", "microsoft-windows-security-auditing", "microsoft-windows-eventlog"),
    "System": ("system", "service control manager"),
    "PowerShell": ("powershell", "microsoft-windows-powershell", "powershellcore"),
}


@lru_cache(maxsize=1024)
def channel_of(name: str) -> str:
    """The short name for a channel or its provider; "" for one of no interest."""
    stem = name.strip().lower().removesuffix("/operational")
    return next((channel for channel, names in _CHANNELS.items() if stem in names), "")


class Log:
    """The events of one file, and the channels and hosts that it was seen to hold."""

    def __init__(self, part: Part, options: ScanOptions, label_column: str | None = None) -> None:
        self.part = part
        self.source = part.source
        self.options = options
        self.label_column = label_column
        self.events: list[Event] = []
        self.channels: set[str] = set()
        self.hosts: set[str] = set()

    def add(
        self, channel_name: str, code: Any, time: str | int, host: Any, record: Any, fields: Fields
    ) -> Event | None:
        """Count a record, and keep it if it is of interest. Without an id of its own, a record has its position."""
        coverage = self.part.coverage
        channel, code = channel_of(channel_name), number(code)
        if code < 0:
            raise ValueError("the event has no id")
        host = intern(str(host or ""))
        self.channels.add(channel)
        self.hosts.add(host)
        meaning = MEANINGS.get((channel, code))
        if event := meaning and meaning(fields):
            # Sysmon's own time is when it happened; the record's is when it was written.
            time = fields.get("UtcTime") or time
            event.time = time if isinstance(time, int) else microseconds(time)
            event.host, event.channel, event.code = host, channel, code
            event.record = number(record) if record else coverage.read + coverage.skipped + 1
            event.source = self.source.name
            self.events.append(event)
        coverage.read += 1
        return event

    def reject(self, count: int = 1) -> None:
        self.part.coverage.skip(count, "some events are cut off or malformed")
