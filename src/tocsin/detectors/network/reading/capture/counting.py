"""Counting decoded packets into two-way flows."""

import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.network.reading.capture.decoding import (
    DATAGRAM,
    DECODED,
    DST_HIGH,
    DST_LOW,
    DST_PORT,
    FIRST_OF_TUNNEL,
    FLAGS,
    FRAGMENT,
    IP_BYTES,
    LATER_FRAGMENT,
    OUTCOME,
    PROTO,
    SRC_HIGH,
    SRC_LOW,
    SRC_PORT,
    WHOLE,
)
from tocsin.detectors.network.reading.capture.framing import MICROS, Ints
from tocsin.detectors.network.reading.community_id import ICMP_ANSWERS
from tocsin.detectors.network.reading.tables import ACK, FIN, ICMP, ICMP6, RST, SYN, TCP
from tocsin.kernels import kernel

Slots = NDArray[np.int32]

# A flow's row begins as a packet's does. Each of the last three has a column for either direction, the opener's first.
FIRST, LAST, SEEN_FLAGS, PACKETS, BYTES = 7, 8, 9, 11, 13
_COLUMNS = 15

_OPEN_TCP_IDLE = 3600 * 10**6
_OTHER_IDLE = 60 * 10**6
_FRAGMENT_SLOTS = 4093
_WELL_KNOWN = 1024
_IGNORE = -1


class FlowCounter:
    """Holds the flows that may still get packets, so that memory follows the open flows and not the file."""

    def __init__(self) -> None:
        self._flows = np.empty((0, _COLUMNS), np.int64)
        self._count = 0
        self._slots = np.empty(0, np.int32)
        # For each datagram in pieces: its identity, and the ports that only its first piece has.
        self._fragments = np.zeros((_FRAGMENT_SLOTS, 3), np.int64)

    def add(self, packets: Ints, frames: Ints) -> Ints:
        """Count the packets in, and give any flows that were put aside to make room."""
        ended = self._flows[:0]
        if self._count + len(packets) > len(self._flows):
            ended = self._make_room(len(packets), int(frames[:, MICROS].min()))
        _attribute_fragments(packets, self._fragments)
        self._count = _count(packets, frames, self._flows, self._count, self._slots, ICMP_ANSWERS)
        return ended

    def rest(self) -> Ints:
        return self._flows[: self._count]

    def _make_room(self, wanted: int, now: int) -> Ints:
        flows = self.rest()
        over = _are_over(flows, now)
        ended, going_on = flows[over], flows[~over]
        self._count = len(going_on)
        capacity = 1 << (2 * (self._count + wanted)).bit_length()
        self._flows = np.empty((capacity, _COLUMNS), np.int64)
        self._flows[: self._count] = going_on
        self._slots = np.full(2 * capacity, -1, np.int32)
        _reindex(self._flows, self._count, self._slots)
        return ended


@kernel
def _attribute_fragments(packets: Ints, fragments: Ints) -> None:
    for index in range(len(packets)):
        packet = packets[index]
        if packet[OUTCOME] != DECODED or packet[FRAGMENT] == WHOLE:
            continue
        known = fragments[packet[DATAGRAM] % len(fragments)]
        if packet[FRAGMENT] != LATER_FRAGMENT:
            # A tunnelled packet's own header has already given its whole length.
            known[0], known[2] = packet[DATAGRAM], packet[DST_PORT]
            known[1] = _IGNORE if packet[FRAGMENT] == FIRST_OF_TUNNEL else packet[SRC_PORT]
        elif known[0] == packet[DATAGRAM]:
            packet[SRC_PORT], packet[DST_PORT] = known[1], known[2]
        else:
            packet[FRAGMENT] = WHOLE


@kernel
def _idle_limit(flows: Ints, flow: int) -> int:
    closing = (flows[flow, SEEN_FLAGS] | flows[flow, SEEN_FLAGS + 1]) & RST
    closed = flows[flow, SEEN_FLAGS] & flows[flow, SEEN_FLAGS + 1] & FIN
    is_open = flows[flow, PROTO] == TCP and flows[flow, PACKETS + 1] and not closing and not closed
    return _OPEN_TCP_IDLE if is_open else _OTHER_IDLE


@kernel
def _are_over(flows: Ints, now: int) -> NDArray[np.bool_]:
    over = np.empty(len(flows), np.bool_)
    for flow in range(len(flows)):
        over[flow] = now - flows[flow, LAST] > _idle_limit(flows, flow)
    return over


@kernel
def _direction(flows: Ints, flow: int, rows: Ints, row: int) -> int:
    """0 if the row runs as the flow does, 1 if against it, and -1 if it belongs to another."""
    if flows[flow, PROTO] != rows[row, PROTO]:
        return -1
    for side in range(2):
        if (
            flows[flow, SRC_PORT + side] == rows[row, SRC_PORT]
            and flows[flow, DST_PORT - side] == rows[row, DST_PORT]
            and flows[flow, SRC_LOW + 2 * side] == rows[row, SRC_LOW]
            and flows[flow, DST_LOW - 2 * side] == rows[row, DST_LOW]
            and flows[flow, SRC_HIGH + 2 * side] == rows[row, SRC_HIGH]
            and flows[flow, DST_HIGH - 2 * side] == rows[row, DST_HIGH]
        ):
            return side
    return -1


@kernel
def _mixed(high: int, low: int, port: int) -> int:
    """Kept within 63 bits at each step, so that it is the same with and without compiling."""
    value = (high ^ high >> 31) & 0x7FFFFFFF
    for part in ((low ^ low >> 31) & 0x7FFFFFFF, port):
        value = (value ^ part) * 0x5BD1E995
        value = (value ^ value >> 29) & 0x7FFFFFFF
    return value


@kernel
def _slot(flows: Ints, slots: Slots, rows: Ints, row: int) -> int:
    """Where the row's flow is, or would go. Both directions hash alike."""
    slot = _mixed(rows[row, SRC_HIGH], rows[row, SRC_LOW], rows[row, SRC_PORT])
    slot = (slot + _mixed(rows[row, DST_HIGH], rows[row, DST_LOW], rows[row, DST_PORT])) & (len(slots) - 1)
    while slots[slot] >= 0 and _direction(flows, int(slots[slot]), rows, row) < 0:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _reindex(flows: Ints, count: int, slots: Slots) -> None:
    for flow in range(count):
        slots[_slot(flows, slots, flows, flow)] = flow


@kernel
def _count(packets: Ints, frames: Ints, flows: Ints, count: int, slots: Slots, answers: Ints) -> int:
    for row in range(len(packets)):
        if packets[row, OUTCOME] != DECODED or packets[row, SRC_PORT] == _IGNORE:
            continue
        proto, flags, now = packets[row, PROTO], packets[row, FLAGS], frames[row, MICROS]
        if proto in (ICMP, ICMP6) and answers[int(proto == ICMP6), packets[row, SRC_PORT] & 255] >= 0:
            packets[row, DST_PORT] = answers[int(proto == ICMP6), packets[row, SRC_PORT] & 255]
        slot = _slot(flows, slots, packets, row)
        flow = int(slots[slot])
        if (
            flow < 0
            or now - flows[flow, LAST] > _idle_limit(flows, flow)
            or (flags & (SYN | ACK) == SYN and (flows[flow, SEEN_FLAGS] | flows[flow, SEEN_FLAGS + 1]) & (FIN | RST))
        ):
            flow, slots[slot], count = count, count, count + 1
            # A capture that begins in the middle of a connection may see the server first.
            from_server = packets[row, SRC_PORT] < _WELL_KNOWN <= packets[row, DST_PORT] and not flags & SYN
            side = int(proto == TCP and (flags & (SYN | ACK) == SYN | ACK or from_server))
            for column in range(4):
                flows[flow, column ^ 2 * side] = packets[row, column]
            flows[flow, SRC_PORT + side], flows[flow, DST_PORT - side] = packets[row, SRC_PORT], packets[row, DST_PORT]
            flows[flow, PROTO], flows[flow, FIRST], flows[flow, LAST] = proto, now, now
            for column in range(SEEN_FLAGS, _COLUMNS):
                flows[flow, column] = 0
        side = _direction(flows, flow, packets, row)
        flows[flow, FIRST], flows[flow, LAST] = min(flows[flow, FIRST], now), max(flows[flow, LAST], now)
        flows[flow, SEEN_FLAGS + side] |= flags
        flows[flow, PACKETS + side] += packets[row, FRAGMENT] != LATER_FRAGMENT
        flows[flow, BYTES + side] += packets[row, IP_BYTES]
    return count
