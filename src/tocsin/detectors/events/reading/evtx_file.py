"""EVTX files, one chunk at a time, so that a damaged chunk loses only itself."""

import io
import struct
import warnings
import zlib
from collections.abc import Iterator
from typing import IO

import msgspec
from evtx import PyEvtxParser

from tocsin.detectors.events.reading.exports import add_structured
from tocsin.detectors.events.reading.log import MALFORMED, Log
from tocsin.errors import InputError
from tocsin.phrases import counted

_HEADER_BYTES = 4096
_CHUNK_BYTES = 65536
_CHUNK_HEADER_BYTES = 512
_SMALLEST_RECORD = 28
_MOST_RECORDS = 1 << 32
_FILE_MARK = b"ElfFile\0"
_CHUNK_MARK = b"ElfChnk\0"
_RECORD_MARK = b"**\0\0"
_UNUSED_CHUNK = bytes(_CHUNK_BYTES)
# The parser needs a header before each chunk; a plain one keeps damage in the real one from spreading.
_PLAIN_HEADER = struct.pack("<8s24xIHHHH", _FILE_MARK, 128, 1, 3, _HEADER_BYTES, 1).ljust(_HEADER_BYTES, b"\0")


def _records(chunk: bytes) -> Iterator[str]:
    try:
        parser = PyEvtxParser(io.BytesIO(_PLAIN_HEADER + chunk), number_of_threads=1, indent=False, skip_errors=True)
        for record in filter(None, parser.records_json()):
            yield record["data"]
    except RuntimeError, OSError, ValueError:
        return  # the caller counts what is missing


def _bridged(chunk: bytes) -> bytes:
    """The parser stops at the first broken record. With the record before stretched over the damage, it goes on."""
    mended = bytearray(chunk)
    previous = end = _CHUNK_HEADER_BYTES
    while (at := chunk.find(_RECORD_MARK, end)) >= 0:
        size = int.from_bytes(chunk[at + 4 : at + 8], "little")
        # A whole record ends with a copy of its size.
        if size < _SMALLEST_RECORD or chunk[at + size - 4 : at + size] != chunk[at + 4 : at + 8]:
            end = at + 1
            continue
        if at > previous:
            struct.pack_into("<4sI", mended, previous, _RECORD_MARK, at - previous)
        previous, end = at, at + size
    return bytes(mended)


def _read_chunk(log: Log, chunk: bytes) -> range:
    """Gives the ids of the records that the chunk says it holds."""
    first, last, _, last_id = struct.unpack_from("<4Q", chunk, 8)
    promised = last - first + 1 if first and 0 <= last - first < _CHUNK_BYTES // _SMALLEST_RECORD else 0
    texts = list(_records(chunk))
    if len(texts) < promised:
        texts = max(texts, list(_records(_bridged(chunk))), key=len)
    for text in texts:
        try:
            add_structured(log, msgspec.json.decode(text)["Event"])
        except MALFORMED:
            log.reject()
    log.reject(max(0, promised - len(texts)))
    # Damage inside a value leaves its record readable.
    records_end, checksum = struct.unpack_from("<II", chunk, 48)
    if zlib.crc32(chunk[_CHUNK_HEADER_BYTES:records_end]) != checksum:
        log.part.coverage.fall_short("some records were damaged or altered: their checksum is wrong")
    return range(last_id - promised + 1, last_id + 1)


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Chunks, and what lies between them. Where bytes were added or lost, the next chunk is found by its mark."""
    window = stream.read(2 * _CHUNK_BYTES)
    while window:
        size = _CHUNK_BYTES
        if not window.startswith(_CHUNK_MARK, size):
            shifted = window.find(_CHUNK_MARK, 1, size + len(_CHUNK_MARK))
            size = shifted if shifted > 0 else size
        yield window[:size]
        window = window[size:] + stream.read(size)


def _count_missing(log: Log, held: list[range], next_id: int) -> None:
    """Ids run without a gap up to the header's next one. An unclosed log's header lags, but is never ahead."""
    held = sorted(filter(None, held), key=lambda ids: ids.start)
    missing, expected = 0, held[0].start if held else 1
    for ids in (*held, range(next_id, next_id)):
        missing, expected = missing + max(0, ids.start - expected), max(expected, ids.stop)
    if missing > _MOST_RECORDS:
        log.part.coverage.fall_short("its headers are damaged")
    else:
        log.part.coverage.skip(missing, f"it has {counted(missing, 'record')} fewer than its headers promise")


def read(log: Log) -> None:
    coverage = log.part.coverage
    with log.source.open() as stream, warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        header = stream.read(_HEADER_BYTES)
        if len(header) < _HEADER_BYTES:
            raise InputError("the event log is cut off inside its header")
        next_id, chunks_in_use = struct.unpack_from("<24xQ10xH", header)
        if not header.startswith(_FILE_MARK):
            coverage.fall_short("its header is wiped or damaged")
            next_id = chunks_in_use = 0
        held, count, lost, unused = [], 0, 0, 0
        for block in _blocks(stream):
            count += 1
            if block.startswith(_CHUNK_MARK):
                held.append(_read_chunk(log, block.ljust(_CHUNK_BYTES, b"\0")))
                lost, unused = lost + unused, 0
            elif count <= chunks_in_use or (block != _UNUSED_CHUNK and block.count(_RECORD_MARK) > 1):
                lost += 1
            else:
                # Windows grows a log ahead of need, so this is a loss only if a used chunk follows.
                unused += 1
            if len(block) < _CHUNK_BYTES:
                coverage.fall_short("the event log is cut off")
    if count < chunks_in_use:
        coverage.fall_short("the event log is cut off")
    if lost:
        coverage.fall_short(f"{lost} of its {count} chunks are damaged or zero-filled, and their events are lost")
    _count_missing(log, held, next_id)
