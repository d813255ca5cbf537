"""Peeling link layers and tunnels off packets, down to the innermost IP and transport headers.

Each `_layer` function takes the packet and a position, and gives the next layer's type and position.
"""

from tocsin.detectors.network.reading.capture.framing import LENGTH, LINK, OFFSET, Bytes, Ints, byte
from tocsin.detectors.network.reading.tables import ICMP, ICMP6, SCTP, TCP, UDP
from tocsin.kernels import kernel

# A decoded packet's row. Addresses take two words each, with IPv4 mapped into IPv6.
SRC_HIGH, SRC_LOW, DST_HIGH, DST_LOW, SRC_PORT, DST_PORT, PROTO, FLAGS, IP_BYTES, FRAGMENT, DATAGRAM = range(11)
# The payload of TCP or UDP is a range of the packet's bytes.
OUTCOME, PAYLOAD, PAYLOAD_END, SEQUENCE = range(11, 15)
COLUMNS = 15
OUTCOMES = DECODED, NOT_IP, TOO_SHORT, UNKNOWN_LINK, UNKNOWN_PROTOCOL = range(5)
WHOLE, FIRST_FRAGMENT, LATER_FRAGMENT, FIRST_OF_TUNNEL = range(4)

# Layers go by their EtherType. Those that have none get a number below the lowest.
_END, _CUT, _FOREIGN, _UNKNOWN, _ANY_IP, _WIFI = range(6)
_IPV4, _IPV6, _ETHERNET, _PPP, _PPPOE = 0x0800, 0x86DD, 0x6558, 0x880B, 0x8864
_MPLS, _MPLS_MULTICAST, _VLAN, _QINQ, _OLD_QINQ, _VNTAG = 0x8847, 0x8848, 0x8100, 0x88A8, 0x9100, 0x8926
_ERSPAN, _ERSPAN3 = 0x88BE, 0x22EB
_IP_IN_IP, _IPV6_IN_IP, _GRE, _FRAGMENT_HEADER, _AUTHENTICATION = 4, 41, 47, 44, 51
_VXLAN_PORT, _GENEVE_PORT, _GTP_PORT = 4789, 6081, 2152
_MOST_LAYERS = 24
# What keeps a link running: ARP, wake-on-LAN, RARP, flow control, LACP, PPPoE discovery, EAPOL, LLDP, PTP, loop tests.
_LINK_UPKEEP = (0x0806, 0x0842, 0x8035, 0x8808, 0x8809, 0x8863, 0x888E, 0x88CC, 0x88F7, 0x9000)


@kernel
def decode(data: Bytes, frames: Ints, rows: Ints) -> None:
    """Fill a row for each frame. Where what a tunnel carries is not IP, the tunnel itself stands."""
    for index in range(len(frames)):
        packet = data[frames[index, OFFSET] : frames[index, OFFSET] + frames[index, LENGTH]]
        row = rows[index]
        row[OUTCOME], row[FRAGMENT] = NOT_IP, WHOLE
        layer, at = _link_layer(packet, frames[index, LINK])
        for _ in range(_MOST_LAYERS):
            if layer <= _UNKNOWN:
                break
            if layer in (_IPV4, _IPV6, _ANY_IP):
                layer, at = _ip_layer(packet, at, row)
            else:
                layer, at = _middle_layer(packet, at, layer)
        if row[OUTCOME] == NOT_IP and layer != _END:
            row[OUTCOME] = UNKNOWN_LINK if layer == _UNKNOWN else TOO_SHORT if layer == _CUT else UNKNOWN_PROTOCOL


@kernel
def short(packet: Bytes, at: int) -> int:
    return byte(packet, at) << 8 | byte(packet, at + 1)


@kernel
def _word(packet: Bytes, at: int) -> int:
    """Eight bytes as a signed number."""
    return ((short(packet, at) ^ 0x8000) - 0x8000) << 48 | short(packet, at + 2) << 32 | _long(packet, at + 4)


@kernel
def _long(packet: Bytes, at: int) -> int:
    return short(packet, at) << 16 | short(packet, at + 2)


@kernel
def _link_layer(packet: Bytes, link: int) -> tuple[int, int]:
    """The numbers are the LINKTYPE values of tcpdump.org."""
    at = 0
    if link == 192:  # PPI, whose header gives its own length and the link type within
        if len(packet) < 8:
            return _CUT, 0
        link, at = byte(packet, 4) | byte(packet, 5) << 8, byte(packet, 2) | byte(packet, 3) << 8
    layer, length = _plain_link_layer(packet[at:], link)
    return layer, at + length


@kernel
def _plain_link_layer(packet: Bytes, link: int) -> tuple[int, int]:
    if link == 1:
        return _ETHERNET, 0
    if link in (12, 14, 101, 228, 229):
        return _ANY_IP, 0
    if link == 0 or link == 108:  # BSD loopback
        return _ANY_IP, 4
    if link == 9 or link == 50:
        return _PPP, 0
    if link == 105:
        return _WIFI, 0
    if link not in (113, 276, 127, 239):
        return _UNKNOWN, 0
    if len(packet) < 20:
        return _CUT, 0
    if link == 113:  # Linux cooked
        return _ether_type(packet, 14), 16
    if link == 276:  # Linux cooked, version 2
        return _ether_type(packet, 0), 20
    if link == 127:  # Radiotap
        return _WIFI, byte(packet, 2) | byte(packet, 3) << 8
    at = 4  # NFLOG, whose attributes are in the byte order of the capturing host
    while at + 4 <= len(packet):
        little = packet[at + 3] == 0
        size = byte(packet, at) | byte(packet, at + 1) << 8 if little else short(packet, at)
        if packet[at + (2 if little else 3)] == 9:
            return _ANY_IP, at + 4
        at += max(4, (size + 3) // 4 * 4)
    return _END, 0


@kernel
def _ether_type(packet: Bytes, at: int) -> int:
    value = short(packet, at)
    # A lower value is the length of an LLC frame, as of spanning tree, or Linux's number for such frames.
    return value if value >= 0x600 else _END if value >= 4 else _FOREIGN


@kernel
def _middle_layer(packet: Bytes, at: int, layer: int) -> tuple[int, int]:
    left = len(packet) - at
    if layer == _ETHERNET:
        return (_ether_type(packet, at + 12), at + 14) if left >= 14 else (_CUT, 0)
    if layer == _WIFI:
        return _wifi_layer(packet, at)
    if layer not in (_VLAN, _QINQ, _OLD_QINQ, _VNTAG, _MPLS, _MPLS_MULTICAST, _PPPOE, _PPP):
        return _END if layer in _LINK_UPKEEP else _FOREIGN, 0
    if left < 6:
        return _CUT, 0
    if layer == _VNTAG:
        return _ether_type(packet, at + 4), at + 6
    if layer == _PPPOE:
        return _PPP, at + 6
    if layer == _PPP:
        at += 2 if packet[at] == 0xFF else 0
        at += 0 if packet[at] else 1
        return _ANY_IP if packet[at] == 0x21 or packet[at] == 0x57 else _END, at + 1
    if layer in (_MPLS, _MPLS_MULTICAST):
        if not packet[at + 2] & 1:
            return _MPLS, at + 4
        # A first nibble of zero is the control word of an Ethernet pseudowire.
        return (_ANY_IP, at + 4) if packet[at + 4] >> 4 else (_ETHERNET, at + 8)
    return _ether_type(packet, at + 2), at + 4


@kernel
def _wifi_layer(packet: Bytes, at: int) -> tuple[int, int]:
    if len(packet) < at + 2:
        return _CUT, 0
    kind, flags = byte(packet, at), byte(packet, at + 1)
    if kind & 0x0C != 0x08 or kind & 0x40:
        return _END, 0
    if flags & 0x40:  # Encrypted
        return _CUT, 0
    at += 24 + (6 if flags & 3 == 3 else 0) + (2 if kind & 0x80 else 0) + (4 if kind & 0x80 and flags & 0x80 else 0)
    # Some drivers pad the header to four bytes.
    for start in (at, at + 2):
        if start + 8 <= len(packet) and short(packet, start) == 0xAAAA:
            return _ether_type(packet, start + 6), start + 8
    return _CUT, 0


@kernel
def _ip_layer(packet: Bytes, at: int, row: Ints) -> tuple[int, int]:
    left = len(packet) - at
    version = packet[at] >> 4 if left >= 20 else 0
    if version == 4 and packet[at] & 15 >= 5:
        src_high, src_low = 0, 0xFFFF << 32 | _long(packet, at + 12)
        dst_high, dst_low = 0, 0xFFFF << 32 | _long(packet, at + 16)
        # The length is zero where the network card is left to cut the segment up.
        proto, size, body = byte(packet, at + 9), short(packet, at + 2) or left, at + 4 * (byte(packet, at) & 15)
        datagram, offset, more = short(packet, at + 4), short(packet, at + 6) & 0x1FFF, byte(packet, at + 6) & 0x20
    elif version == 6 and left >= 40:
        src_high, src_low = _word(packet, at + 8), _word(packet, at + 16)
        dst_high, dst_low = _word(packet, at + 24), _word(packet, at + 32)
        proto, size, body = byte(packet, at + 6), 40 + short(packet, at + 4), at + 40
        datagram, offset, more = 0, 0, 0
        while proto in (0, 43, 60, _FRAGMENT_HEADER, _AUTHENTICATION) and body + 8 <= len(packet) and not offset:
            step = 4 * byte(packet, body + 1) + 8 if proto == _AUTHENTICATION else 8 * byte(packet, body + 1) + 8
            if proto == _FRAGMENT_HEADER:
                datagram, offset, more = (
                    _long(packet, body + 4),
                    short(packet, body + 2) >> 3,
                    byte(packet, body + 3) & 1,
                )
                step = 8
            proto, body = byte(packet, body), body + step
    else:
        return _CUT, 0
    if not offset and proto in (TCP, UDP, SCTP) and body + (14 if proto == TCP else 4) > len(packet):
        return _CUT, 0
    if row[FRAGMENT] == FIRST_FRAGMENT:
        row[FRAGMENT] = FIRST_OF_TUNNEL
    elif (offset or more) and row[FRAGMENT] == WHOLE:
        row[FRAGMENT] = LATER_FRAGMENT if offset else FIRST_FRAGMENT
        row[DATAGRAM] = (src_low & 0x3FFFFFFF) << 32 ^ (dst_low & 0xFFFFFFFF) << 16 ^ datagram ^ proto << 54
    row[SRC_HIGH], row[SRC_LOW], row[DST_HIGH], row[DST_LOW] = src_high, src_low, dst_high, dst_low
    row[SRC_PORT], row[DST_PORT], row[PROTO], row[FLAGS], row[OUTCOME] = 0, 0, proto, 0, DECODED
    row[IP_BYTES] = max(0, size - (body - at)) if offset else size
    row[PAYLOAD] = row[PAYLOAD_END] = min(at + size, len(packet))
    if offset:
        return _END, 0
    return _transport_layer(packet, body, row)


@kernel
def _transport_layer(packet: Bytes, at: int, row: Ints) -> tuple[int, int]:
    proto, left = row[PROTO], len(packet) - at
    if proto in (TCP, UDP, SCTP):
        row[SRC_PORT], row[DST_PORT] = short(packet, at), short(packet, at + 2)
        if proto == TCP:
            row[FLAGS], row[SEQUENCE] = packet[at + 13], _long(packet, at + 4)
            row[PAYLOAD] = at + 4 * max(5, byte(packet, at + 12) >> 4)
        elif proto == UDP and left >= 20:
            row[PAYLOAD] = at + 8
            return _udp_payload(packet, at + 8, row)
    elif proto in (ICMP, ICMP6) and left >= 2:
        row[SRC_PORT], row[DST_PORT] = packet[at], packet[at + 1]
    elif proto in (_IP_IN_IP, _IPV6_IN_IP):
        return _ANY_IP, at
    elif proto == _GRE and left >= 4:
        flags, carried = short(packet, at), _ether_type(packet, at + 2)
        at += 4 + 4 * ((flags >> 15) + (flags >> 13 & 1) + (flags >> 12 & 1) + (flags >> 7 & 1))
        if carried == _ERSPAN:
            return _ETHERNET, at + (8 if flags & 0x1000 else 0)
        if carried == _ERSPAN3 and at + 12 <= len(packet):
            return _ETHERNET, at + (20 if packet[at + 11] & 1 else 12)
        return carried, at
    return _END, 0


@kernel
def _udp_payload(packet: Bytes, at: int, row: Ints) -> tuple[int, int]:
    """At least 12 bytes follow `at`."""
    first = byte(packet, at)
    if row[DST_PORT] == _VXLAN_PORT and first & 8:
        return _ETHERNET, at + 8
    if row[DST_PORT] == _GENEVE_PORT and first < 64:
        return _ether_type(packet, at + 2), at + 8 + 4 * first
    if _GTP_PORT in (row[SRC_PORT], row[DST_PORT]) and first >> 4 == 3 and packet[at + 1] == 0xFF:
        at += 12 if first & 7 else 8
        while first & 4 and at < len(packet) and packet[at - 1] and packet[at]:
            at += 4 * byte(packet, at)
        return _ANY_IP, at
    return _END, 0
