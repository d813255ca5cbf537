"""Community ID version 1, with the seed 0 (github.com/corelight/community-id-spec)."""

import base64
import hashlib
import struct

import numpy as np

from tocsin.detectors.network.tables import ICMP, ICMP6, SCTP, TCP, UDP

# For ICMP and ICMPv6, the type that answers each type, or -1. It stands in for the other side's port.
ICMP_ANSWERS = np.full((2, 256), -1, np.int64)
for _version, _pairs in enumerate(
    (
        ((8, 0), (13, 14), (15, 16), (10, 9), (17, 18)),
        ((128, 129), (130, 131), (133, 134), (135, 136), (139, 140), (144, 145)),
    )
):
    for _question, _answer in _pairs:
        ICMP_ANSWERS[_version, [_question, _answer]] = _answer, _question


def community_id(proto: int, src: bytes, src_port: int, dst: bytes, dst_port: int) -> str:
    """Addresses are packed. For ICMP the ports are the type and the code."""
    two_way = True
    if proto in (ICMP, ICMP6):
        # Zeek calls both versions "icmp".
        proto = ICMP6 if len(src) == 16 else ICMP
        answer = int(ICMP_ANSWERS[int(proto == ICMP6), src_port & 255])
        two_way, dst_port = answer >= 0, dst_port if answer < 0 else answer
    if two_way and (src, src_port) > (dst, dst_port):
        src, src_port, dst, dst_port = dst, dst_port, src, src_port
    ports = struct.pack(">HH", src_port, dst_port) if proto in (ICMP, ICMP6, TCP, UDP, SCTP) else b""
    digest = hashlib.sha1(b"\0\0" + src + dst + bytes((proto, 0)) + ports, usedforsecurity=False).digest()
    return "1:" + base64.b64encode(digest).decode()
