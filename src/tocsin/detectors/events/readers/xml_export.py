"""XML from wevtutil or Event Viewer, with or without a root element."""

import re
from xml.etree import ElementTree

from tocsin.detectors.events.readers.log import MALFORMED, Log
from tocsin.intake import limits

_EVENT_START = re.compile(r"(?=<Event[\s>])")
# Windows writes these into strings, though XML forbids them.
_CONTROL = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x0*1?[\da-fA-F]|0*[12]?\d);")
# What may stand between events: a root element, a declaration, comments.
_MARKUP = re.compile(r"<[^<>]*>|\s+")


def _check_between(log: Log, text: str) -> None:
    if _MARKUP.sub("", text):
        log.reject()


def _add(log: Log, text: str) -> None:
    text, end, after = text.partition("</Event>")
    _check_between(log, after)
    try:
        # Each event is parsed alone, so no document type or entity can be declared.
        event = ElementTree.fromstring(_CONTROL.sub(" ", text) + end)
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
    pending, lacks_root_end = "", False
    # Not by lines: Event Viewer writes the whole export as one.
    with log.source.open_text() as stream:
        while block := stream.read(limits.MIB):
            before, *events = _EVENT_START.split(pending + block)
            if events:
                _check_between(log, before)
                lacks_root_end |= "<Events>" in before
            pending = events.pop() if events else before
            for event in events:
                _add(log, event)
            if len(pending) > limits.LINE_BYTES:
                # The search for the next event goes on after it.
                _add(log, pending)
                pending = pending[-len("<Event ") :]
    if _EVENT_START.match(pending):
        _add(log, pending)
    if lacks_root_end and "</Events>" not in pending:
        log.part.coverage.fall_short("the export is cut off")
