"""One record of an export, in each of the shapes that tools give it."""

import re
from collections.abc import Callable
from datetime import datetime
from html import unescape
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from tocsin.detectors.events.reading import hunting
from tocsin.detectors.events.reading.event import Event, microseconds, number
from tocsin.detectors.events.reading.log import Header, Log
from tocsin.detectors.events.reading.meanings import LOGGER_PID
from tocsin.detectors.events.reading.messages import fields_in, telltale_fields
from tocsin.detectors.events.reading.xml_export import Record, add_xml, fields_in_xml
from tocsin.rules.sigma.windows import channel_of

# Winlogbeat's modules move these fields out of the event's data.
_FROM_ECS = {
    "CommandLine": "process.command_line",
    "TargetFilename": "file.path",
    "TargetObject": "registry.path",
    "QueryName": "dns.question.name",
    "DestinationIp": "destination.ip",
    "DestinationPort": "destination.port",
    "IpAddress": "source.ip",
    "WorkstationName": "source.domain",
    "ImageLoaded": "file.path",
    "PipeName": "file.name",
    "ParentCommandLine": "process.parent.command_line",
    "OriginalFileName": "process.pe.original_file_name",
    "CurrentDirectory": "process.working_directory",
    "ServiceName": "service.name",
    "ScriptBlockText": "powershell.file.script_block_text",
    "Details": "registry.data.strings",
    "ProcessId": "process.pid",
    "NewProcessId": "process.pid",
    "SourceProcessId": "process.pid",
    "ParentProcessId": "process.parent.pid",
    **dict.fromkeys(("Image", "SourceImage", "ProcessName", "NewProcessName"), "process.executable"),
    **dict.fromkeys(("ParentImage", "ParentProcessName"), "process.parent.executable"),
}
# What shippers and Sentinel add to an event's own fields. Their `ProcessID` is the logger's.
ENVELOPE = frozenset(
    [
        "@timestamp",
        "@version",
        "Activity",
        "ActivityID",
        "Category",
        "Channel",
        "Computer",
        "EventID",
        "EventId",
        "EventLevel",
        "EventLevelName",
        "EventLog",
        "EventReceivedTime",
        "EventRecordID",
        "EventRecordId",
        "EventSourceName",
        "EventTime",
        "ExecutionProcessID",
        "Hostname",
        "Keywords",
        "Level",
        "LogName",
        "MachineName",
        "Message",
        "Opcode",
        "OpcodeValue",
        "ProcessID",
        "Provider",
        "ProviderGuid",
        "ProviderName",
        "RecordId",
        "RecordNumber",
        "RenderedDescription",
        "Severity",
        "SeverityValue",
        "SourceModuleName",
        "SourceModuleType",
        "SourceName",
        "SourceSystem",
        "Task",
        "TenantId",
        "ThreadID",
        "TimeCreated",
        "TimeGenerated",
        "Version",
        "host",
        "port",
        "tags",
    ]
)
_MAY_BE_ENVELOPE = frozenset({"EventType", "Domain", "AccountName", "AccountType", "UserID", "Type", "Source"})
# An export of one log may not name it.
_IMPLIED_CHANNELS = {"UtcTime": "Sysmon", "TimeGenerated": "Security"}
_DOTNET_DATE = re.compile(r"/Date\((-?\d{1,14})")
_ESCAPED_TWICE = re.compile(r'(?:[^\\]|\\[\\"])*')
_SPLUNK_LINE = re.compile(r"^(\w+)=(.*?)\r?$", re.MULTILINE)


def _attributes(system: Record, name: str) -> Record:
    """Chainsaw keeps an element's attributes beside it."""
    element: Record = system.get(name) or system.get(f"{name}_attributes") or {}
    return element.get("#attributes") or element


def _first(record: Record, *names: str) -> Any:
    for name in names:
        if (value := record.get(name)) is not None:
            return value
    return None


def _dotted(record: Any, path: str) -> Any:
    for name in path.split("."):
        record = record.get(name) if isinstance(record, dict) else None
    return " ".join(map(str, record)) if isinstance(record, list) else record


def _user_data(event: Record) -> Record:
    """Its fields lie inside one element, which each provider names as it likes."""
    inner = [each for name, each in (event.get("UserData") or {}).items() if not name.endswith("attributes")]
    fields = inner[0] if inner and isinstance(inner[0], dict) else {}
    return {name: value for name, value in fields.items() if not name.endswith("attributes")}


def add_structured(log: Log, event: Record) -> None:
    """An `Event` element as JSON. In a forwarded event, its channel and computer are those where it arose."""
    system, fields = event["System"], event.get("EventData") or _user_data(event)
    code, get = system["EventID"], system.get
    code = code["#text"] if isinstance(code, dict) else code
    if code in (4103, 4104, "4103", "4104"):
        fields[LOGGER_PID] = _attributes(system, "Execution").get("ProcessID")
    provider = _attributes(system, "Provider").get("Name")
    header = Header(get("Channel"), code, get("Computer"), provider, get("Level"), get("Keywords"))
    log.add(header, _attributes(system, "TimeCreated")["SystemTime"], get("EventRecordID"), fields)


def _add_winlogbeat(log: Log, record: Record) -> None:
    # Before version 7 these fields were at the top.
    winlog = record.get("winlog", record)
    code = winlog.get("event_id") or _dotted(record, "event.code")
    moved = _FROM_ECS | ({"ProcessId": "process.parent.pid"} if str(code) == "4688" else {})
    fields = {name: value for name, path in moved.items() if (value := _dotted(record, path)) is not None}
    fields |= winlog.get("event_data") or winlog.get("user_data") or {}
    if sha256 := _dotted(record, "process.hash.sha256"):
        fields["Hashes"] = f"SHA256={sha256}"
    fields[LOGGER_PID] = _dotted(winlog, "process.pid") or winlog.get("process_id")
    host = winlog.get("computer_name") or _dotted(record, "host.name")
    header = Header(_first(winlog, "channel", "log_name"), code, host, _first(winlog, "provider_name", "source_name"))
    log.add(header, record["@timestamp"], _first(winlog, "record_id", "record_number"), fields)


def _add_wazuh(log: Log, record: Record) -> None:
    """Wazuh escapes backslashes and quotes once too often, and leaves XML's escapes in."""
    win = record["data"]["win"]
    system = win["system"]
    fields = {
        name[:1].upper() + name[1:]: unescape(
            re.sub(r"\\(.)", r"\1", value) if _ESCAPED_TWICE.fullmatch(value) else value
        )
        for section, data in win.items()
        if section != "system"
        for name, value in data.items()
    }
    names = ("channel", "eventID", "computer", "providerName", "level", "keywords")
    fields[LOGGER_PID] = system.get("processID")
    log.add(Header(*map(system.get, names)), system["systemTime"], system.get("eventRecordID"), fields)


def _add_evtxecmd(log: Log, record: Record) -> None:
    """EvtxECmd keeps an event's data as JSON inside a string, with XML's escapes still in the values."""
    payload = msgspec.json.decode(record["Payload"])
    data = (payload.get("EventData") or {}).get("Data") or []
    fields = _user_data(payload)
    for item in data if isinstance(data, list) else [data]:
        if isinstance(item, dict) and "@Name" in item:
            fields[item["@Name"]] = unescape(item.get("#text") or "")
        else:
            fields.setdefault("Data", []).append(item)
    fields[LOGGER_PID] = record.get("ProcessId")
    header = Header(record.get("Channel"), record["EventId"], record.get("Computer"), record.get("Provider"))
    log.add(header, record["TimeCreated"], _first(record, "EventRecordId", "RecordNumber"), fields)


def _add_rendered(log: Log, header: Header, time: str | int, record: Any, message: str, logger: Any = None) -> Event:
    fields = fields_in(message, channel_of(header.channel or header.provider), number(header.code))
    return log.add(header, time, record, fields | ({LOGGER_PID: logger} if "ScriptBlockText" in fields else {}))


def _add_get_winevent(log: Log, record: Record) -> None:
    """Windows PowerShell writes a time as milliseconds, and PowerShell 7 in ISO 8601."""
    time = record["TimeCreated"]
    time = microseconds(time) if (date := _DOTNET_DATE.match(time)) is None else 1000 * int(date[1])
    if not 0 <= time < 10**17:
        raise ValueError("the time is out of range")
    header = Header(*map(record.get, ("LogName", "Id", "MachineName", "ProviderName", "Level")))
    _add_rendered(log, header, time, record.get("RecordId"), record.get("Message") or "", record.get("ProcessId"))


def _add_splunk(log: Log, record: Record) -> None:
    """The raw event is XML, or lines of `Name=value` that end in the message."""
    if record["_raw"].lstrip().startswith("<"):
        add_xml(log, record["_raw"])
        return
    top, _, message = record["_raw"].partition("\nMessage=")
    given = dict(_SPLUNK_LINE.findall(top))
    header = Header(given["LogName"], given["EventCode"], given.get("ComputerName"), given.get("SourceName"))
    _add_rendered(log, header, record["_time"], given.get("RecordNumber"), message)


def _flat_fields(record: Record, channel: str, code: int) -> Record:
    fields = record.copy()
    for name in ENVELOPE.intersection(record):
        del fields[name]
    # Sentinel's tables have the event's data in one column, as XML or JSON.
    if data := fields.pop("EventData", None):
        if isinstance(data, str):
            data = fields_in_xml(data) if data.lstrip().startswith("<") else msgspec.json.decode(data)
        fields |= data
    message = record.get("Message") or record.get("RenderedDescription")
    if message and fields.keys() <= _MAY_BE_ENVELOPE:
        fields = fields_in(message, channel, code)
    elif message and not fields.keys() >= telltale_fields(channel, code):
        fields = fields_in(message, channel, code) | fields
    if channel == "PowerShell" and LOGGER_PID not in fields and list(fields) != ["Message"]:
        fields[LOGGER_PID] = _first(record, "ExecutionProcessID", "ProcessID")
    elif code == 5156 and "ProcessID" in record:
        fields["ProcessId"] = record["ProcessID"]
    elif channel == "windows powershell" and message and "Data" not in fields:
        fields = {"Data": message}
    return fields


def _add_flat(log: Log, record: Record) -> None:
    """NXLog's records, Sentinel's tables, and what scripts make."""
    get = record.get
    time, zoned = _first(record, "UtcTime", "TimeCreated", "TimeGenerated", "@timestamp"), True
    if time is None:
        # NXLog writes the machine's local time.
        moment = datetime.fromisoformat(record["EventTime"])
        zone = moment.tzinfo or (ZoneInfo(log.options.timezone) if log.options.timezone else None)
        time, zoned = moment.replace(tzinfo=zone).isoformat(), zone is not None
    channel = get("Channel") or get("LogName") or get("EventLog")
    provider = _first(record, "SourceName", "ProviderName", "Provider", "EventSourceName", "Source")
    if not channel and not provider:
        channel = next((name for mark, name in _IMPLIED_CHANNELS.items() if mark in record), None)
    code, host = get("EventID", get("EventId")), get("Hostname") or get("Computer") or get("MachineName")
    header = Header(channel, code, host, provider, get("Level"), str(get("Keywords", "")))
    fields = _flat_fields(record, channel_of(channel or provider), number(code))
    identity = get("RecordNumber") or get("EventRecordId") or get("EventRecordID") or get("RecordId")
    log.add(header, time, identity, fields).zoned = zoned


def _add_inner(name: str) -> Callable[[Log, Record], None]:
    return lambda log, record: add_record(log, record[name])


# Each shape by a key that only it has, in the order in which they are tried.
_SHAPES: dict[str, Callable[[Log, Record], None]] = {
    "_source": _add_inner("_source"),
    "_raw": _add_splunk,
    "Event": lambda log, record: add_structured(log, record["Event"]),
    "System": add_structured,
    "winlog": _add_winlogbeat,
    "log_name": _add_winlogbeat,
    "EventID": _add_flat,
    "EventId": lambda log, record: (_add_evtxecmd if "Payload" in record else _add_flat)(log, record),
    "Id": _add_get_winevent,
    "ActionType": hunting.add,
    "result": _add_inner("result"),
    "agent": _add_wazuh,
}
MARKS = frozenset(_SHAPES) - {"result"} | {"preview"}


def add_record(log: Log, record: Record) -> None:
    for mark, add in _SHAPES.items():
        if mark in record:
            return add(log, record)
    # Splunk may end an export with a line that holds no result.
    if "lastrow" not in record:
        raise ValueError("it is no event")
    return None
