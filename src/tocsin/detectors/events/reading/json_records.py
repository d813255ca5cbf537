"""JSON Lines, and JSON documents that hold lists of events."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from tocsin.detectors.events.reading.exports import MARKS, add_record
from tocsin.detectors.events.reading.log import MALFORMED, Log
from tocsin.errors import InputError
from tocsin.intake import limits

_DOCUMENT_BYTES = 256 * limits.MIB
_DEEPEST = 4


def _add_all(log: Log, records: Iterable[Any]) -> None:
    for given in records:
        try:
            add_record(log, msgspec.json.decode(given) if isinstance(given, str) else given)
        except MALFORMED:
            log.reject()


def _records_in(document: Any, depth: int = 0) -> Iterator[Any]:
    """Scripts and Elasticsearch wrap the records in objects and lists, beside totals and the like."""
    if isinstance(document, dict) and not MARKS.isdisjoint(document):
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
