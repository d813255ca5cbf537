"""Events as JSON: the structure of the XML, Winlogbeat, EvtxECmd, and flat objects such as NXLog's."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any
from xml.sax.saxutils import unescape
from zoneinfo import ZoneInfo

import msgspec

from tocsin.detectors.events.readers.log import MALFORMED, Log
from tocsin.errors import InputError
from tocsin.intake import limits

_DOCUMENT_BYTES = 256 * limits.MIB
# Winlogbeat's modules move these fields out of the event's data.
_FROM_ECS = {
    "CommandLine": "process.command_line",
    "TargetFilename": "file.path",
    "TargetObject": "registry.path",
    "QueryName": "dns.question.name",
    "DestinationIp": "destination.ip",
    "DestinationPort": "destination.port",
    "IpAddress": "source.ip",
    "ServiceName": "service.name",
    "ScriptBlockText": "powershell.file.script_block_text",
    "Details": "registry.data.strings",
    "ProcessId": "process.pid",
    "NewProcessId": "process.pid",
    "ParentProcessId": "process.parent.pid",
    **dict.fromkeys(("Image", "ProcessName", "NewProcessName"), "process.executable"),
    **dict.fromkeys(("ParentImage", "ParentProcessName"), "process.parent.executable"),
}
_RECORD_KEYS = frozenset({"_source", "Event", "EventID", "EventId", "EventData", "winlog", "log_name"})
_DEEPEST = 4
_QUOTES = {"&quot;": '"', "&apos;": "'"}
Record = dict[str, Any]


def _attribute(element: Record, name: str) -> Any:
    return element.get("#attributes", element).get(name)


def _first(record: Record, *names: str) -> Any:
    return next((record[name] for name in names if record.get(name) is not None), None)


def _dotted(record: Any, path: str) -> Any:
    for name in path.split("."):
        record = record.get(name) if isinstance(record, dict) else None
    return " ".join(map(str, record)) if isinstance(record, list) else record


def add_structured(log: Log, event: Record) -> None:
    """An `Event` element as JSON. In a forwarded event, its channel and computer are those where it arose."""
    system, fields = event["System"], event.get("EventData") or {}
    code = system["EventID"]
    if "ScriptBlockText" in fields:
        fields["ExecutionProcessId"] = _attribute(system["Execution"], "ProcessID")
    log.add(
        system.get("Channel") or _attribute(system["Provider"], "Name") or "",
        code["#text"] if isinstance(code, dict) else code,
        _attribute(system["TimeCreated"], "SystemTime"),
        system.get("Computer"),
        system.get("EventRecordID"),
        fields,
    )


def _add_winlogbeat(log: Log, record: Record) -> None:
    # Before version 7 these fields were at the top.
    winlog = record.get("winlog", record)
    code = winlog.get("event_id") or _dotted(record, "event.code")
    moved = _FROM_ECS | ({"ProcessId": "process.parent.pid"} if str(code) == "4688" else {})
    fields = {name: _dotted(record, path) for name, path in moved.items()}
    fields |= {name: _dotted(winlog["event_data"], name) for name in winlog.get("event_data") or ()}
    if sha256 := _dotted(record, "process.hash.sha256"):
        fields["Hashes"] = f"SHA256={sha256}"
    fields["ExecutionProcessId"] = _dotted(winlog, "process.pid") or winlog.get("process_id")
    channel = _first(winlog, "channel", "log_name", "provider_name")
    host = winlog.get("computer_name") or _dotted(record, "host.name")
    log.add(channel, code, record["@timestamp"], host, _first(winlog, "record_id", "record_number"), fields)


def _payload(record: Record) -> Record:
    """EvtxECmd keeps an event's data as JSON inside a string, with XML's escapes still in the values."""
    data = (msgspec.json.decode(record["Payload"]).get("EventData") or {}).get("Data") or []
    items = data if isinstance(data, list) else [data]
    named = (item for item in items if isinstance(item, dict) and "@Name" in item)
    fields = {item["@Name"]: unescape(item.get("#text") or "", _QUOTES) for item in named}
    return fields | {"ExecutionProcessId": record.get("ProcessId")}


def _add_flat(log: Log, record: Record) -> None:
    time, zoned = _first(record, "UtcTime", "TimeCreated", "@timestamp"), True
    if time is None:
        # NXLog writes the machine's local time.
        moment = datetime.fromisoformat(record["EventTime"])
        zone = moment.tzinfo or (ZoneInfo(log.options.timezone) if log.options.timezone else None)
        time, zoned = moment.replace(tzinfo=zone).isoformat(), zone is not None
    event = log.add(
        _first(record, "Channel", "LogName", "ProviderName", "SourceName", "Provider"),
        _first(record, "EventID", "EventId"),
        time,
        _first(record, "Computer", "Hostname", "MachineName"),
        _first(record, "EventRecordId", "EventRecordID", "RecordId", "RecordNumber"),
        _payload(record) if "EventId" in record and "Payload" in record else record.get("EventData") or record,
    )
    if event:
        event.zoned = zoned


def _add_all(log: Log, records: Iterable[Any]) -> None:
    for given in records:
        try:
            record = msgspec.json.decode(given) if isinstance(given, str) else given
            # Exports from Elasticsearch wrap each record.
            record = record.get("_source", record)
            if "Event" in record or "System" in record:
                add_structured(log, record.get("Event", record))
            elif "winlog" in record or "log_name" in record:
                _add_winlogbeat(log, record)
            else:
                _add_flat(log, record)
        except MALFORMED:
            log.reject()


def _records_in(document: Any, depth: int = 0) -> Iterator[Any]:
    """Scripts and Elasticsearch wrap the records in objects and lists, beside totals and the like."""
    if isinstance(document, dict) and not _RECORD_KEYS.isdisjoint(document):
        yield document
    elif isinstance(document, list) and (not depth or any(any(_records_in(item, _DEEPEST)) for item in document)):
        yield from document
    elif isinstance(document, dict) and depth < _DEEPEST:
        for value in document.values():
            yield from _records_in(value, depth + 1)


def read(log: Log) -> None:
    if log.part.format == "json lines":
        _add_all(log, filter(str.strip, log.source.lines()))
        return
    try:
        # Not only one document: jq prints one after another.
        documents = msgspec.json.Decoder().decode_lines(log.source.read_text(_DOCUMENT_BYTES))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"the JSON is cut off or damaged ({error})") from error
    for document in documents:
        _add_all(log, _records_in(document))
