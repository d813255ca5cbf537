"""Where a reader puts its records."""

from collections import Counter
from functools import lru_cache
from sys import intern
from typing import Any

from tocsin.detectors.base import Part
from tocsin.detectors.events.event import HOST_ACTIONS, MEANINGS, Event, Fields, microseconds, number
from tocsin.detectors.events.unjudged import unjudged_type
from tocsin.options import ScanOptions

# What a record of the wrong shape raises on its way to becoming an event.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_CHANNELS = {
    "Sysmon": ("sysmon", "microsoft-windows-sysmon"),
    "Security": ("security", "microsoft-windows-security-auditing", "microsoft-windows-eventlog"),
    "System": ("system", "service control manager"),
    "PowerShell": ("powershell", "microsoft-windows-powershell", "powershellcore"),
    "Application": ("application",),
    "Defender": ("microsoft-windows-windows defender",),
}


@lru_cache(maxsize=1024)
def channel_of(name: str) -> str:
    """The short name for a channel or its provider; "" for any other."""
    stem = name.strip().lower().removesuffix("/operational")
    return next((channel for channel, names in _CHANNELS.items() if stem in names), "")


class Log:
    """The events of one file, and counts of the records that no process tree will hold."""

    def __init__(self, part: Part, options: ScanOptions, label_column: str | None = None) -> None:
        self.part = part
        self.source = part.source
        self.options = options
        self.label_column = label_column
        self.events: list[Event] = []
        self.unjudged: Counter[tuple[str, str]] = Counter()
        """By type and host."""
        self.audit_records: Counter[str] = Counter()
        """The other records of Security and Sysmon, by host."""

    def add(
        self, channel_name: str, code: Any, time: str | int, host: Any, record: Any, fields: Fields
    ) -> Event | None:
        """Count a record, and keep it if it is of interest. Without an id of its own, a record has its position."""
        coverage = self.part.coverage
        channel, code = channel_of(channel_name), number(code)
        if code < 0:
            raise ValueError("the event has no id")
        host = intern(str(host or ""))
        meaning = MEANINGS.get((channel, code))
        if event := meaning and meaning(fields):
            # Sysmon's own time is when it happened; the record's is when it was written.
            time = fields.get("UtcTime") or time
            event.time = time if isinstance(time, int) else microseconds(time)
            event.host, event.channel, event.code = host, channel, code
            event.record = number(record) if record else coverage.read + coverage.skipped + 1
            event.source = self.source.name
            self.events.append(event)
        is_in_tree = event and event.action not in HOST_ACTIONS
        if not is_in_tree and (what := unjudged_type(channel, channel_name, code, fields)):
            self.unjudged[what, host] += 1
        elif channel in ("Security", "Sysmon"):
            self.audit_records[host] += 1
        coverage.read += 1
        return event

    def reject(self, count: int = 1) -> None:
        self.part.coverage.skip(count, "some events are cut off or malformed")
