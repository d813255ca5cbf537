"""XML from wevtutil or Event Viewer, with or without a root element."""

import re
from xml.etree import ElementTree

from tocsin.detectors.events.readers.log import MALFORMED, Log
from tocsin.errors import InputError
from tocsin.intake import limits

_EVENT_START = re.compile(r"(?=<Event[\s>])")
# Windows writes these into strings, though XML forbids them.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x0*1?[\da-fA-F]|0*[12]?\d);")


def _add(log: Log, text: str) -> None:
    try:
        # Each event is parsed alone, so no document type or entity can be declared.
        event = ElementTree.fromstring(_CONTROL.sub(" ", text[: text.rindex("</Event>")]) + "</Event>")
        elements = [(element.tag.rpartition("}")[2], element) for element in event.iter()]
        system = dict(reversed(elements))
        fields = {element.get("Name", ""): element.text for tag, element in elements if tag == "Data"}
        if "Execution" in system:
            fields["ExecutionProcessId"] = system["Execution"].get("ProcessID")
        channel, host, record = (
            (system[tag].text or "").strip() if tag in system else ""
            for tag in ("Channel", "Computer", "EventRecordID")
        )
        time = system["TimeCreated"].attrib["SystemTime"]
        log.add(channel or system["Provider"].attrib["Name"], system["EventID"].text, time, host, record, fields)
    except (ElementTree.ParseError, *MALFORMED):
        log.reject()


def read(log: Log) -> None:
    pending = ""
    # Not by lines: Event Viewer writes the whole export as one.
    with log.source.open_text() as stream:
        while block := stream.read(limits.MIB):
            _, *events = _EVENT_START.split(text := pending + block)
            pending = events.pop() if events else text[-len("<Event ") :]
            for event in events:
                _add(log, event)
            if len(pending) > limits.LINE_BYTES:
                raise InputError(f"an event is longer than the limit of {limits.size_text(limits.LINE_BYTES)}")
    if _EVENT_START.match(pending):
        _add(log, pending)
