"""Reading names from packets: DNS (RFC 1035), the opening of TLS (RFC 5246), and HTTP's heads (RFC 9112).

Only the first `_MOST_BYTES` of a message are put together, from segments that arrive in order. Each reader takes a
message and the output, and says what came of it: a record's type, `_NOTHING`, or that it needs `_MORE`.
"""

import numpy as np

from tocsin.detectors.network.reading.capture.decoding import (
    DECODED,
    DST_LOW,
    DST_PORT,
    OUTCOME,
    PAYLOAD,
    PAYLOAD_END,
    PROTO,
    SEQUENCE,
    SRC_LOW,
    SRC_PORT,
    short,
)
from tocsin.detectors.network.reading.capture.framing import OFFSET, Bytes, Ints, byte
from tocsin.detectors.network.reading.tables import TCP
from tocsin.kernels import kernel

QUESTION, ANSWER, NO_SUCH_NAME, HELLO, CERTIFICATE, REQUEST, PROGRAM, _NOTHING, _MORE = range(9)
FIELDS = 4
"""A record is a line of text with at most so many fields between tabs."""

_MOST_BYTES = 4096
_SLOTS = 2039
_LONGEST_FIELD = 512
_LONGEST_RECORD = 4 * 1024
_TEXT_BYTES = 4 << 20
_MOST_ADDRESSES = 32
_DNS_PORT = 53
_TAB, _NEWLINE, _RETURN, _SPACE, _DOT, _QUERY_MARK = b"\t\n\r .?"
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_HOST, _AGENT, _RESPONSE, _VERSION, _ELF = (
    np.frombuffer(text, np.uint8) for text in (b"\nhost:", b"\nuser-agent:", b"http/1.", b" http/1.", b"\x7felf")
)
_METHODS = np.frombuffer(b"GET POSTPUT HEADCONNOPTIDELEPATC", ">u4").astype(np.int64)
# A slot's row: whose message it holds, the sequence number of the next segment, and the bytes so far.
_OWNER, _EXPECTED, _FILLED = range(3)


class NameReader:
    def __init__(self) -> None:
        self._messages = np.empty((_SLOTS, _MOST_BYTES), np.uint8)
        self._slots = np.zeros((_SLOTS, 3), np.int64)
        self._text = np.empty(_TEXT_BYTES, np.uint8)

    def read(self, data: Bytes, frames: Ints, packets: Ints) -> tuple[Ints, bytes]:
        """For each record, its packet's number and its type; and the records' lines."""
        records, texts, done, count = np.empty((len(packets), 2), np.int64), [], 0, 0
        while done < len(packets):
            done, count, size = _read(
                data, frames, packets, done, self._messages, self._slots, records, count, self._text
            )
            texts.append(self._text[:size].tobytes())
        return records[:count], b"".join(texts)


@kernel
def _read(
    data: Bytes,
    frames: Ints,
    packets: Ints,
    first: int,
    messages: Bytes,
    slots: Ints,
    records: Ints,
    count: int,
    text: Bytes,
) -> tuple[int, int, int]:
    """Goes on until `text` is full. Gives the packets done, the records so far, and the bytes of text."""
    size = 0
    for index in range(first, len(packets)):
        if packets[index, OUTCOME] != DECODED or packets[index, PAYLOAD] >= packets[index, PAYLOAD_END]:
            continue
        if size + _LONGEST_RECORD > len(text):
            return index, count, size
        begin, end = (
            frames[index, OFFSET] + packets[index, PAYLOAD],
            frames[index, OFFSET] + packets[index, PAYLOAD_END],
        )
        is_dns = packets[index, SRC_PORT] == _DNS_PORT or packets[index, DST_PORT] == _DNS_PORT
        if packets[index, PROTO] != TCP:
            if not is_dns:
                continue
            found, after = _dns(data[begin:end], text, size)
        else:
            owner = (packets[index, SRC_LOW] & 0xFFFFFFF) << 32 ^ (packets[index, DST_LOW] & 0xFFFFFFF) << 20
            owner ^= packets[index, SRC_PORT] << 16 ^ packets[index, DST_PORT]
            slot = owner % _SLOTS
            goes_on = slots[slot, _OWNER] == owner and slots[slot, _EXPECTED] == packets[index, SEQUENCE]
            filled = slots[slot, _FILLED] if goes_on else 0
            if not filled and not is_dns and not _may_begin(data, begin, end):
                continue
            taken = min(end - begin, _MOST_BYTES - filled)
            if filled:
                _append(messages[slot], filled, data[begin : begin + taken])
            message = messages[slot, : filled + taken] if filled else data[begin : begin + taken]
            found, after = _over_tcp(message, is_dns, text, size)
            if found == _MORE and filled + taken < _MOST_BYTES:
                if not filled:
                    _append(messages[slot], 0, message)
                slots[slot, _OWNER], slots[slot, _FILLED] = owner, filled + taken
                slots[slot, _EXPECTED] = (packets[index, SEQUENCE] + taken) & 0xFFFFFFFF
            elif filled:
                slots[slot, _FILLED] = 0
        if found < _NOTHING:
            records[count, 0], records[count, 1], text[after] = index, found, _NEWLINE
            count, size = count + 1, after + 1
    return len(packets), count, size


@kernel
def _append(message: Bytes, filled: int, segment: Bytes) -> None:
    for at in range(len(segment)):
        message[filled + at] = segment[at]


@kernel
def _may_begin(data: Bytes, at: int, end: int) -> bool:
    """A quick look, since nearly every segment is the middle of something."""
    if end - at < 6:
        return False
    word = short(data, at) << 16 | short(data, at + 2)
    if word >> 16 == 0x1603 or word == 0x48545450:  # A TLS handshake, or "HTTP"
        return True
    for method in _METHODS:  # noqa: SIM110 (numba has no generator expressions)
        if word == method:
            return True
    return False


@kernel
def _over_tcp(message: Bytes, is_dns: bool, text: Bytes, size: int) -> tuple[int, int]:
    if not _may_begin(message, 0, len(message)):
        if is_dns and (len(message) < 2 or len(message) < min(2 + short(message, 0), _MOST_BYTES)):
            return _MORE, size
        return _dns(message[2:], text, size)
    if message[0] == 0x16:
        return _tls(message, text, size)
    return _response(message, size) if _has(message, 0, _RESPONSE) else _request(message, text, size)


@kernel
def _copy(message: Bytes, begin: int, end: int, text: Bytes, size: int) -> int:
    """Write what is there of the range, as printable ASCII."""
    for at in range(begin, min(end, len(message), begin + _LONGEST_FIELD)):
        text[size] = message[at] if _SPACE <= message[at] < 127 else _QUERY_MARK
        size += 1
    return size


@kernel
def _copy_as_hex(message: Bytes, begin: int, end: int, text: Bytes, size: int) -> int:
    for at in range(begin, min(end, begin + _LONGEST_FIELD)):
        text[size], text[size + 1] = _HEX[message[at] >> 4], _HEX[message[at] & 15]
        size += 2
    return size


@kernel
def _has(message: Bytes, at: int, word: Bytes) -> bool:
    """In either case."""
    if at + len(word) > len(message):
        return False
    for offset in range(len(word)):
        found = byte(message, at + offset)
        if (found | 32 if 65 <= found <= 90 else found) != word[offset]:
            return False
    return True


@kernel
def _dns(message: Bytes, text: Bytes, size: int) -> tuple[int, int]:
    """The name that was asked for, and the addresses in the answer, in hex."""
    if len(message) < 17 or message[2] & 0x78 or short(message, 4) != 1:
        return _NOTHING, size
    at = 12
    while message[at]:
        end = at + 1 + byte(message, at)
        if message[at] > 63 or end >= min(len(message), 12 + 255):
            return _NOTHING, size
        size = _copy(message, at + 1, end, text, size) + 1
        text[size - 1], at = _DOT, end
    if not message[2] & 0x80:
        return QUESTION, size
    text[size] = _TAB
    at, size = at + 5, size + 1
    for _ in range(min(short(message, 6), _MOST_ADDRESSES)):
        while at < len(message) and 0 < message[at] < 0xC0:
            at += 1 + byte(message, at)
        at += 2 if at < len(message) and message[at] else 1
        if at + 10 > len(message):
            break
        kind, length = short(message, at), short(message, at + 8)
        end = at + 10 + length
        if end <= len(message) and ((kind == 1 and length == 4) or (kind == 28 and length == 16)):
            size = _copy_as_hex(message, at + 10, end, text, size) + 1
            text[size - 1] = _SPACE
        at = end
    return NO_SUCH_NAME if message[3] & 15 == 3 else ANSWER, size


@kernel
def _tls(message: Bytes, text: Bytes, size: int) -> tuple[int, int]:
    """A client's hello, or the first certificate, which only TLS 1.2 and earlier show."""
    record = 0
    while record + 9 <= len(message):
        if short(message, record) != 0x1603:
            return _NOTHING, size
        at, record = record + 5, record + 5 + short(message, record + 3)
        while at < record:
            if at + 4 > len(message):
                return _MORE, size
            if message[at + 1] or message[at] not in (1, 2, 11):
                return _NOTHING, size
            end = at + 4 + short(message, at + 2)
            if message[at] == 1:
                return _hello(message, at + 4, end, text, size)
            if message[at] == 11:
                return _certificate(message, at + 10, text, size)
            at = end
    # A server's hello may end its segment. The certificate then begins a segment, and is read from there.
    return _NOTHING if record == len(message) else _MORE, size


@kernel
def _hello(message: Bytes, at: int, end: int, text: Bytes, size: int) -> tuple[int, int]:
    """The server name, or no text if the hello has none."""
    at += 34
    for width in (1, 2, 1):  # The session, the ciphers and the compressions
        if at + 2 > len(message):
            return _MORE, size
        at += width + (byte(message, at) if width == 1 else short(message, at))
    at += 2
    while at + 4 <= end:
        if at + 4 > len(message):
            return _MORE, size
        after = at + 4 + short(message, at + 2)
        if not short(message, at):
            return (HELLO, _copy(message, at + 9, after, text, size)) if after <= len(message) else (_MORE, size)
        at = after
    return HELLO, size


@kernel
def _der_value(message: Bytes, at: int) -> tuple[int, int]:
    """Where the content of the element at `at` begins and ends; beyond the message if it is cut off."""
    if at + 4 > len(message):
        return len(message) + 1, len(message) + 1
    length = byte(message, at + 1)
    if length < 0x80:
        return at + 2, at + 2 + length
    return (at + 3, at + 3 + byte(message, at + 2)) if length == 0x81 else (at + 4, at + 4 + short(message, at + 2))


@kernel
def _certificate(message: Bytes, at: int, text: Bytes, size: int) -> tuple[int, int]:
    """The issuer and the subject, as DER in hex (RFC 5280, section 4.1)."""
    at = _der_value(message, _der_value(message, at)[0])[0]
    if at < len(message) and message[at] == 0xA0:  # The version
        at = _der_value(message, at)[1]
    for field in range(5):  # The serial, the algorithm, the issuer, the validity and the subject
        end = _der_value(message, at)[1]
        if end > len(message):
            return _MORE, size
        if field == 2 or field == 4:
            size = _copy_as_hex(message, at, end, text, size) + 1
            text[size - 1] = _TAB
        at = end
    return CERTIFICATE, size - 1


@kernel
def _end_of_head(message: Bytes) -> int:
    """Where the body begins, or 0."""
    for at in range(2, len(message)):
        if message[at] == _NEWLINE and (message[at - 1] == _NEWLINE or message[at - 2] == _NEWLINE):
            return at + 1
    return 0


@kernel
def _response(message: Bytes, size: int) -> tuple[int, int]:
    if len(message) >= 12 and message[9] != ord("2"):
        return _NOTHING, size
    body = _end_of_head(message)
    if not body or body + 4 > len(message):
        return _MORE, size
    return PROGRAM if short(message, body) == 0x4D5A or _has(message, body, _ELF) else _NOTHING, size


@kernel
def _request(message: Bytes, text: Bytes, size: int) -> tuple[int, int]:
    """The method, the target, the host and the user agent."""
    head = _end_of_head(message)
    if not head and len(message) < _MOST_BYTES:
        return _MORE, size
    message = message[: head or len(message)]
    target = _find(message, 0, _SPACE) + 1
    version = _find(message, target, _SPACE)
    if not _has(message, version, _VERSION):
        return _NOTHING, size
    size = _copy(message, 0, target - 1, text, size)
    text[size] = _TAB
    size = _copy(message, target, version, text, size + 1)
    return REQUEST, _header(message, _AGENT, text, _header(message, _HOST, text, size))


@kernel
def _header(message: Bytes, name: Bytes, text: Bytes, size: int) -> int:
    text[size] = _TAB
    for at in range(len(message)):
        if message[at] == _NEWLINE and _has(message, at, name):
            end = _find(message, at + 1, _NEWLINE)
            at += len(name)
            at += at < end and message[at] == _SPACE
            return _copy(message, at, end - (message[end - 1] == _RETURN), text, size + 1)
    return size + 1


@kernel
def _find(message: Bytes, at: int, wanted: int) -> int:
    while at < len(message) and message[at] != wanted:
        at += 1
    return at
