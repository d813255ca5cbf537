"""Which files are Windows event logs."""

import re

from tocsin.intake.layout import Layout, find_layout, key
from tocsin.intake.source import Source

_XML = re.compile(r"<Event[\s>][^<]*<System>")
_JUNK = re.compile(r"[\x00-\x08\ufffd]")
_JSON_ID = re.compile(r'"(EventID|EventId|eventID|event_id)"\s*:|"Id"\s*:\s*\d{1,5}\s*,')
_JSON_CHANNEL = re.compile(
    r'"(Channel|LogName|EventLog|EventSourceName|[Pp]roviderName|SourceName|Provider|winlog|log_name|Activity)"\s*:'
)
_JSON_SPLUNK = re.compile(r'"_raw"\s*:\s*"(<Event[\s>]|[^"]{0,40}LogName=)')
# Of Defender's hunting, and of Sysmon's fields alone.
_JSON_PAIRS = (('"ActionType"', '"DeviceName"'), ('"UtcTime"', '"ProcessGuid"'))
_NUMBERED_RECORD = re.compile(r"Record \d+\n<")
_JSON_LINE = re.compile(r'^\{".{20,}\}[ \t]*$', re.MULTILINE)
_EVTX_CHUNK = re.compile(rb"ElfChnk\0.{32}\x80\0\0\0", re.DOTALL)
_FIRST_CHUNKS = (4096, 4096 + 65536)
_PROVIDER = re.compile(r"Microsoft-Windows-[\w-]+|Service Control Manager")
_EVENT_ID = re.compile(r"\d{1,5}(\.0+)?")
_TABLE_COLUMNS = {"time", "eventid", "pid", "image"}
_EXPORT_COLUMNS = (
    {"timecreated", "eventid", "payload"},
    {"timegenerated", "eventid", "computer"},
    {"timestamp", "actiontype", "devicename"},
    {"timegenerated", "actiontype", "devicename"},
    {"time", "raw", "sourcetype"},
)
_EXPORT_WORD = re.compile(r"event.?id|action.?type|wineventlog")


def is_viewer_row(cells: list[str]) -> bool:
    """Level, time, provider, event id, task and message."""
    return len(cells) >= 6 and bool(cells[2] and _EVENT_ID.fullmatch(cells[3]))


def viewer_layout(source: Source) -> Layout | None:
    return find_layout(source, lambda cells: is_viewer_row(cells) and bool(_PROVIDER.fullmatch(cells[2])))


def table_layout(source: Source) -> Layout | None:
    return find_layout(source, lambda cells: set(map(key, cells)) >= _TABLE_COLUMNS)


def column_key(name: str) -> str:
    """Sentinel's portal writes `TimeGenerated [UTC]`."""
    return key(name.partition("[")[0])


def export_layout(source: Source) -> Layout | None:
    return find_layout(source, lambda cells: any(each <= set(map(column_key, cells)) for each in _EXPORT_COLUMNS))


def _has_json_events(text: str) -> bool:
    has_pair = any(one in text and other in text for one, other in _JSON_PAIRS)
    return has_pair or bool((_JSON_ID.search(text) and _JSON_CHANNEL.search(text)) or _JSON_SPLUNK.search(text))


def _is_mostly_json_lines(text: str) -> bool:
    lines = _JSON_LINE.findall(text)
    return len(lines) > 1 and 2 * sum(map(len, lines)) > len(text)


def recognise(source: Source, forced: bool) -> str | None:
    # A log whose start is wiped or junk is still known by the rest.
    if source.head.startswith(b"ElfFile\0") or any(_EVTX_CHUNK.match(source.head, at) for at in _FIRST_CHUNKS):
        return "evtx"
    text = source.head_text.lstrip()
    begins_as_xml = text.startswith("<") or _NUMBERED_RECORD.match(text)
    if (event := _XML.search(text)) and (begins_as_xml or _JUNK.search(text, 0, event.start())):
        return "xml"
    is_json = text.startswith(("{", "["))
    if (forced and is_json) or _has_json_events(text):
        first, _, rest = text.partition("\n")
        begins_as_lines = first.startswith("{") and rest.lstrip().startswith("{") and len(first) > 20
        if begins_as_lines or _is_mostly_json_lines(text):
            return "json lines"
        if is_json:
            return "json"
    if _EXPORT_WORD.search(text[:16384].lower()) and export_layout(source):
        return "exported csv"
    if _PROVIDER.search(text) and viewer_layout(source):
        return "event viewer csv"
    return "table" if forced or ("image" in text[:8192].lower() and table_layout(source)) else None


def group(source: Source, format: str) -> str | None:
    """A machine's logs lie in one folder. A table names its recordings itself."""
    return None if format == "table" else source.folder
