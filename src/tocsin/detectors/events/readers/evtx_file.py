"""EVTX files, one chunk at a time, so that a damaged chunk loses only itself."""

import io
import struct
import warnings
from collections.abc import Iterator

import msgspec
from evtx import PyEvtxParser

from tocsin.detectors.events.readers.json_records import add_structured
from tocsin.detectors.events.readers.log import MALFORMED, Log
from tocsin.errors import InputError

_HEADER_BYTES = 4096
_CHUNK_BYTES = 65536
_SMALLEST_RECORD = 28
_RECORD_MARK = b"**\0\0"


def _records(header: bytes, chunk: bytes) -> Iterator[str]:
    try:
        parser = PyEvtxParser(io.BytesIO(header + chunk), number_of_threads=1, indent=False, skip_errors=True)
        for record in filter(None, parser.records_json()):
            yield record["data"]
    except (RuntimeError, OSError, ValueError):
        return  # the caller counts what is missing


def _read_chunk(log: Log, header: bytes, chunk: bytes) -> None:
    found = 0
    for text in _records(header, chunk):
        found += 1
        try:
            add_structured(log, msgspec.json.decode(text)["Event"])
        except MALFORMED:
            log.reject()
    first, last = struct.unpack_from("<QQ", chunk, 8)
    if first and found <= last - first < _CHUNK_BYTES // _SMALLEST_RECORD:
        log.reject(last - first + 1 - found)


def read(log: Log) -> None:
    coverage = log.part.coverage
    with log.source.open() as stream, warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        header = stream.read(_HEADER_BYTES)
        if len(header) < _HEADER_BYTES:
            raise InputError("the event log is cut off inside its header")
        (chunks_in_use,) = struct.unpack_from("<H", header, 42)
        # The parser needs a header before each chunk; a plain one keeps damage in the real one from spreading.
        plain_header = struct.pack("<8s24xIHHHH", header[:8], 128, 1, 3, _HEADER_BYTES, 1).ljust(_HEADER_BYTES, b"\0")
        count = lost = unused = 0
        while chunk := stream.read(_CHUNK_BYTES):
            count += 1
            if chunk.startswith(b"ElfChnk\0"):
                _read_chunk(log, plain_header, chunk.ljust(_CHUNK_BYTES, b"\0"))
                lost, unused = lost + unused, 0
            elif count <= chunks_in_use or chunk.count(_RECORD_MARK) > 1:
                lost += 1
            else:
                # Windows grows a log ahead of need, so this is a loss only if a used chunk follows.
                unused += 1
            if len(chunk) < _CHUNK_BYTES:
                coverage.fall_short("the event log is cut off")
    if count < chunks_in_use:
        coverage.fall_short("the event log is cut off")
    if lost:
        coverage.fall_short(f"{lost} of its {count} chunks are damaged or zero-filled, and their events are lost")
