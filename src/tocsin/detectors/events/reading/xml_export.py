"""XML from wevtutil, Event Viewer or evtx_dump, with or without a root element."""

import re
from typing import Any
from xml.etree import ElementTree

from tocsin.detectors.events.reading.log import MALFORMED, Header, Log
from tocsin.detectors.events.reading.meanings import LOGGER_PID
from tocsin.intake import limits

_EVENT_START = re.compile(r"(?=<Event[\s>])")
# Windows writes these into strings, though XML forbids them.
_CONTROL = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x0*1?[\da-fA-F]|0*[12]?\d);")
# What may stand between events: a root element, a declaration, comments, and evtx_dump's numbering.
_MARKUP = re.compile(r"<[^<>]*>|Record \d+|\s+")
_DECLARATION = re.compile(r"^\s*<\?xml[^>]*>")
Record = dict[str, Any]


def _elements(text: str) -> list[tuple[str, ElementTree.Element]]:
    try:
        # Each event is parsed alone, so no document type or entity can be declared.
        root = ElementTree.fromstring(f"<root>{_CONTROL.sub(' ', _DECLARATION.sub('', text))}</root>")
    except ElementTree.ParseError as error:
        raise ValueError(error) from error
    return [(element.tag.rpartition("}")[2], element) for element in root.iter()]


def _fields(elements: list[tuple[str, ElementTree.Element]]) -> Record:
    """Those of `EventData`, where values without a name are one field, and those of `UserData`."""
    fields: Record = {}
    for tag, element in elements:
        if tag == "Data" and "Name" in element.attrib:
            fields[element.attrib["Name"]] = element.text
        elif tag in ("Data", "Binary"):
            fields.setdefault(tag, []).append(element.text)
        elif tag == "UserData":
            fields |= {leaf.tag.rpartition("}")[2]: leaf.text for leaf in element.iter() if not len(leaf)}
    return fields


def fields_in_xml(text: str) -> Record:
    return _fields(_elements(text))


def add_xml(log: Log, text: str) -> None:
    """One `Event` element."""
    elements = _elements(text)
    system, fields = dict(reversed(elements)), _fields(elements)
    channel, code, host, level, keywords, record = (
        (system[tag].text or "").strip() if tag in system else None
        for tag in ("Channel", "EventID", "Computer", "Level", "Keywords", "EventRecordID")
    )
    if "Execution" in system:
        fields[LOGGER_PID] = system["Execution"].get("ProcessID")
    provider = system["Provider"].get("Name") if "Provider" in system else None
    header = Header(channel, code, host, provider, level, keywords)
    log.add(header, system["TimeCreated"].attrib["SystemTime"], record, fields)


def _check_between(log: Log, text: str) -> None:
    if _MARKUP.sub("", text):
        log.reject()


def _add(log: Log, text: str) -> None:
    text, end, after = text.partition("</Event>")
    _check_between(log, after)
    try:
        add_xml(log, text + end)
    except MALFORMED:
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
