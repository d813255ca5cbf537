"""Which files are Windows event logs."""

import re

from tocsin.intake.layout import Layout, find_layout, key
from tocsin.intake.source import Source

_XML = re.compile(r"<Event[\s>][^<]*<System>")
_JSON_ID = re.compile(r'"(EventID|EventId|event_id)"\s*:')
_JSON_CHANNEL = re.compile(r'"(Channel|LogName|ProviderName|SourceName|Provider|winlog|log_name)"\s*:')
_PROVIDER = re.compile(r"Microsoft-Windows-[\w-]+|Service Control Manager")
_EVENT_ID = re.compile(r"\d{1,5}(\.0+)?")
_TABLE_COLUMNS = {"time", "eventid", "pid", "image"}


def is_viewer_row(cells: list[str]) -> bool:
    """Level, time, provider, event id, task and message."""
    return len(cells) >= 6 and bool(cells[2] and _EVENT_ID.fullmatch(cells[3]))


def viewer_layout(source: Source) -> Layout | None:
    return find_layout(source, lambda cells: is_viewer_row(cells) and bool(_PROVIDER.fullmatch(cells[2])))


def table_layout(source: Source) -> Layout | None:
    return find_layout(source, lambda cells: set(map(key, cells)) >= _TABLE_COLUMNS)


def recognise(source: Source, forced: bool) -> str | None:
    if source.head.startswith(b"ElfFile\0"):
        return "evtx"
    text = source.head_text.lstrip()
    if text.startswith("<") and _XML.search(text):
        return "xml"
    if text.startswith(("{", "[")) and (forced or (_JSON_ID.search(text) and _JSON_CHANNEL.search(text))):
        first, _, rest = text.partition("\n")
        return "json lines" if first.startswith("{") and rest.lstrip().startswith("{") and len(first) > 20 else "json"
    if _PROVIDER.search(text) and viewer_layout(source):
        return "event viewer csv"
    return "table" if forced or ("image" in text[:8192].lower() and table_layout(source)) else None


def group(source: Source, format: str) -> str | None:
    """A machine's logs lie in one folder. A table names its recordings itself."""
    return None if format == "table" else source.folder
