"""Community ID version 1, with the seed 0 (github.com/corelight/community-id-spec)."""

import hashlib
from itertools import product

import numpy as np
import polars as pl

from tocsin.detectors.network.reading.addresses import Addresses
from tocsin.detectors.network.reading.tables import ICMP, ICMP6, SCTP, TCP, UDP

_FLOWS_AT_ONCE = 50_000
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


def community_ids(flows: pl.DataFrame, addresses: Addresses) -> pl.Series:
    """`flows` has codes of `addresses` in `src` and `dst`. For ICMP the ports are the type and the code."""
    ends = flows.select("proto", "src", "src_port", "dst", "dst_port")
    pieces = (_identify(piece, addresses) for piece in ends.iter_slices(_FLOWS_AT_ONCE))
    return pl.concat([pl.Series(dtype=pl.String), *pieces])


def _identify(ends: pl.DataFrame, addresses: Addresses) -> pl.Series:
    proto, src, src_port, dst, dst_port = (column.to_numpy().astype(np.int64) for column in ends)
    is_ipv6 = ~(addresses.is_ipv4(src) & addresses.is_ipv4(dst))
    is_icmp = np.isin(proto, (ICMP, ICMP6))
    # Zeek calls both versions "icmp".
    proto = np.where(is_icmp, np.where(is_ipv6, ICMP6, ICMP), proto)
    answer = np.where(is_icmp, ICMP_ANSWERS[is_ipv6.astype(np.intp), src_port & 255], dst_port)
    first, second = src << 16 | src_port, dst << 16 | np.where(answer < 0, dst_port, answer)
    # Codes are in the order of their addresses.
    first, second = np.where((answer >= 0) & (first > second), (second, first), (first, second))
    messages = np.zeros((len(ends), 40), np.uint8)
    messages[:, 2:18], messages[:, 18:34] = addresses.octets(first >> 16), addresses.octets(second >> 16)
    messages[:, 34] = proto
    messages[:, 36:] = np.column_stack([first, second]).astype(">u2").view(np.uint8)
    has_ports = np.isin(proto, (ICMP, ICMP6, TCP, UDP, SCTP))
    digests = np.empty(len(ends), object)
    for long, ported in product((False, True), repeat=2):
        rows = (is_ipv6 == long) & (has_ports == ported)
        columns = np.r_[:2, 2 if long else 14 : 18, 18 if long else 30 : 40 if ported else 36]
        texts = messages[np.ix_(rows, columns)].view(f"V{len(columns)}").ravel().tolist()
        digests[rows] = np.fromiter((hashlib.sha1(text, usedforsecurity=False).digest() for text in texts), object)
    return "1:" + pl.Series(digests.tolist(), dtype=pl.Binary).bin.encode("base64")
