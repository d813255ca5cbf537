"""Finding the packets in a pcap or pcapng stream (draft-ietf-opsawg-pcap and -pcapng)."""

from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import InputError
from tocsin.intake.limits import MIB
from tocsin.kernels import kernel

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]

# A packet's row.
OFFSET, LENGTH, LINK, MICROS = range(4)
# What the kernels carry from one call to the next.
# `_SEARCHING` is set from damage until the next sound record, and `_DAMAGED` stays set.
_POSITION, _BIG_ENDIAN, _INTERFACES, _DAMAGED, _SEARCHING, _AT_END, _LAST_TIME = range(7)
# An interface's row.
_LINK_TYPE, _TICKS_PER_SECOND, _SECONDS_AHEAD = range(3)

_BUFFER_BYTES = 8 * MIB
_LARGEST_RECORD = 4 * MIB
_PACKETS_AT_ONCE = 1 << 15
_MOST_INTERFACES = 4096
_PCAP_HEADER, _PCAP_RECORD = 24, 16
_SECTION, _INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 0x0A0D0D0A, 1, 2, 3, 6
_TIME_RESOLUTION, _TIME_OFFSET = 9, 14
_LAST_SECOND = 10**10
_NEAR_SECONDS = 86_400


def packets(stream: IO[bytes]) -> Iterator[tuple[Bytes, Ints]]:
    """A buffer and the rows of the packets in it, both reused. Damage is passed over, and is an error at the end."""
    buffer = np.empty(_BUFFER_BYTES, np.uint8)
    rows = np.empty((_PACKETS_AT_ONCE, 4), np.int64)
    state = np.zeros(7, np.int64)
    interfaces = np.zeros((_MOST_INTERFACES, 3), np.int64)
    filled = _fill(stream, buffer, 0)
    if filled < _PCAP_HEADER:
        raise InputError("the capture is cut off in its header")
    index = _index_pcapng if buffer[0] == 0x0A else _index_pcap
    if index is _index_pcap:
        state[_BIG_ENDIAN], state[_POSITION] = buffer[0] == 0xA1, _PCAP_HEADER
        magic, *_, link = buffer[:_PCAP_HEADER].view(">u4" if state[_BIG_ENDIAN] else "<u4").tolist()
        # The first packet has no neighbour before it, and so stands in for one.
        first_second = buffer[_PCAP_HEADER : _PCAP_HEADER + 4].view(">u4" if state[_BIG_ENDIAN] else "<u4")
        state[_LAST_TIME] = int(first_second[0]) * 10**6
        interfaces[0] = link & 0xFFFF, 10**9 if magic == 0xA1B23C4D else 10**6, 0
    while True:
        state[_AT_END] = filled < len(buffer)
        while count := index(buffer[:filled], state, interfaces, rows):
            yield buffer[:filled], rows[:count]
        left = filled - int(state[_POSITION])
        buffer[:left] = buffer[filled - left : filled]
        state[_POSITION] = 0
        if (filled := _fill(stream, buffer, left)) == left:
            if state[_DAMAGED]:
                raise InputError("the capture is damaged: some of it holds zeros or junk in place of packets")
            if left:
                raise InputError("the capture is cut off in the middle of a packet")
            return


def _fill(stream: IO[bytes], buffer: Bytes, start: int) -> int:
    return start + int(stream.readinto(buffer[start:].data))  # type: ignore[attr-defined]


@kernel
def byte(data: Bytes, at: int) -> int:
    """Signed, because numba makes a float of arithmetic that mixes signed and unsigned."""
    return int(np.int64(data[at]))


@kernel
def _number(data: Bytes, at: int, size: int, big_endian: int) -> int:
    value = 0
    for index in range(size):
        value = value << 8 | byte(data, at + (index if big_endian else size - 1 - index))
    return value


@kernel
def _is_record_header(data: Bytes, at: int, big_endian: int, ticks_per_second: int) -> bool:
    """Stricter than some writers are, so it is asked only where there is already doubt."""
    kept, on_the_wire = _number(data, at + 8, 4, big_endian), _number(data, at + 12, 4, big_endian)
    return 0 < kept <= on_the_wire <= _LARGEST_RECORD and _number(data, at + 4, 4, big_endian) < ticks_per_second


@kernel
def _is_record(data: Bytes, at: int, state: Ints, ticks_per_second: int) -> bool:
    """pcap has no mark between records, so one is known by its lengths, and by its time beside its neighbours'."""
    big_endian = state[_BIG_ENDIAN]
    seconds, length = _number(data, at, 4, big_endian), _number(data, at + 8, 4, big_endian)
    follows_on = abs(seconds - state[_LAST_TIME] // 10**6) < _NEAR_SECONDS
    if not state[_SEARCHING] and follows_on:
        # No capture holds an empty record, but a run of zeros seems to.
        return length <= _LARGEST_RECORD and length + _number(data, at + 12, 4, big_endian) > 0
    if not _is_record_header(data, at, big_endian, ticks_per_second):
        return False
    if not state[_SEARCHING] or (follows_on and seconds > _NEAR_SECONDS):
        return True
    after = at + _PCAP_RECORD + length
    if after + _PCAP_RECORD > len(data) or not _is_record_header(data, after, big_endian, ticks_per_second):
        return False
    return abs(_number(data, after, 4, big_endian) - seconds) < _NEAR_SECONDS


@kernel
def _index_pcap(data: Bytes, state: Ints, interfaces: Ints, rows: Ints) -> int:
    at, big_endian, count = state[_POSITION], state[_BIG_ENDIAN], 0
    ticks_per_micro = interfaces[0, _TICKS_PER_SECOND] // 10**6
    while count < len(rows) and at + _PCAP_RECORD <= len(data):
        if not _is_record(data, at, state, interfaces[0, _TICKS_PER_SECOND]):
            state[_DAMAGED] = state[_SEARCHING] = 1
            at += 1
            continue
        length = _number(data, at + 8, 4, big_endian)
        if at + _PCAP_RECORD + length > len(data):
            break
        seconds, ticks = _number(data, at, 4, big_endian), _number(data, at + 4, 4, big_endian)
        rows[count, OFFSET], rows[count, LENGTH] = at + _PCAP_RECORD, length
        rows[count, LINK], rows[count, MICROS] = interfaces[0, _LINK_TYPE], seconds * 10**6 + ticks // ticks_per_micro
        state[_SEARCHING], state[_LAST_TIME] = 0, rows[count, MICROS]
        at += _PCAP_RECORD + length
        count += 1
    state[_POSITION] = at
    return count


@kernel
def _index_pcapng(data: Bytes, state: Ints, interfaces: Ints, rows: Ints) -> int:
    at, count = state[_POSITION], 0
    while count < len(rows) and at + 12 <= len(data):
        block = _number(data, at, 4, state[_BIG_ENDIAN])
        big_endian = int(data[at + 8] == 0x1A) if block == _SECTION else state[_BIG_ENDIAN]
        size = _number(data, at + 4, 4, big_endian)
        is_block = 12 <= size <= _LARGEST_RECORD and size % 4 == 0
        if state[_SEARCHING] and block not in (_SECTION, _INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET):
            is_block = False
        if is_block and at + size > len(data) and not (state[_SEARCHING] and state[_AT_END]):
            break
        # A block ends with its length again.
        if not is_block or at + size > len(data) or _number(data, at + size - 4, 4, big_endian) != size:
            state[_DAMAGED] = state[_SEARCHING] = 1
            at += 1
            continue
        state[_SEARCHING] = 0
        if block == _SECTION:
            state[_BIG_ENDIAN], state[_INTERFACES] = big_endian, 0
        elif block == _INTERFACE and size >= 20 and state[_INTERFACES] < len(interfaces):
            _describe_interface(data[at : at + size], big_endian, interfaces[state[_INTERFACES]])
            state[_INTERFACES] += 1
        elif block == _SIMPLE_PACKET and size >= 16 and state[_INTERFACES]:
            rows[count, OFFSET], rows[count, LENGTH] = at + 12, min(size - 16, _number(data, at + 8, 4, big_endian))
            rows[count, LINK], rows[count, MICROS] = interfaces[0, _LINK_TYPE], state[_LAST_TIME]
            count += 1
        elif block in (_PACKET, _OLD_PACKET) and size >= 32:
            interface = _number(data, at + 8, 4 if block == _PACKET else 2, big_endian)
            length = _number(data, at + 20, 4, big_endian)
            if interface >= state[_INTERFACES] or length > size - 32:
                state[_DAMAGED] = 1
                at += size
                continue
            ticks = (_number(data, at + 12, 4, big_endian) & 0x7FFFFFFF) << 32 | _number(data, at + 16, 4, big_endian)
            per_second = interfaces[interface, _TICKS_PER_SECOND]
            seconds = min(ticks // per_second, 4 * _LAST_SECOND) + interfaces[interface, _SECONDS_AHEAD]
            seconds = max(0, min(seconds, _LAST_SECOND))
            state[_LAST_TIME] = seconds * 10**6 + int(ticks % per_second / (per_second / 1e6))
            rows[count, OFFSET], rows[count, LENGTH] = at + 28, length
            rows[count, LINK], rows[count, MICROS] = interfaces[interface, _LINK_TYPE], state[_LAST_TIME]
            count += 1
        elif block in (_INTERFACE, _SIMPLE_PACKET, _PACKET, _OLD_PACKET):
            state[_DAMAGED] = 1
        at += size
    state[_POSITION] = at
    return count


@kernel
def _describe_interface(block: Bytes, big_endian: int, interface: Ints) -> None:
    interface[_LINK_TYPE] = _number(block, 8, 2, big_endian)
    interface[_TICKS_PER_SECOND], interface[_SECONDS_AHEAD] = 10**6, 0
    at = 16
    while at + 8 <= len(block):
        code, size = _number(block, at, 2, big_endian), _number(block, at + 2, 2, big_endian)
        if code == _TIME_RESOLUTION and size == 1:
            power = byte(block, at + 4)
            interface[_TICKS_PER_SECOND] = 1 << min(power & 0x7F, 62) if power & 0x80 else 10 ** min(power, 18)
        elif code == _TIME_OFFSET and size == 8 and at + 12 <= len(block):
            # A signed number of eight bytes. The upper half is bounded, so that sums cannot overflow.
            low = _number(block, at + (8 if big_endian else 4), 4, big_endian)
            high = (_number(block, at + (4 if big_endian else 8), 4, big_endian) ^ 1 << 31) - (1 << 31)
            interface[_SECONDS_AHEAD] = max(-16, min(high, 16)) * 2**32 + low
        at += 4 + (size + 3) // 4 * 4
