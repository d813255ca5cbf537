"""Addresses as small numbers, and which of them are local."""

import ipaddress
import socket
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.private_networks import PRIVATE_NETWORKS

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
Mask = NDArray[np.bool_]

_MAPPED = bytes(10) + b"\xff\xff"
_ONE_WORD = (1 << 64) - 1
_ON_LINK = "127.0.0.0/8 169.254.0.0/16 0.0.0.0/32 fe80::/10 ::/127"
_MULTICAST = "224.0.0.0/4 255.255.255.255/32 ff00::/8"
_MOST_GUESSES = 16


def parse_networks(texts: Iterable[str]) -> list[Network]:
    try:
        return [ipaddress.ip_network(word, strict=False) for text in texts for word in text.replace(",", " ").split()]
    except ValueError as error:
        raise TocsinError(f"--local: {error}; write it as 10.0.0.0/8") from None


def _packed(text: str) -> bytes | None:
    """Sixteen bytes, with IPv4 mapped into IPv6; None for what is no address."""
    try:
        if ":" in text:
            return socket.inet_pton(socket.AF_INET6, text.partition("%")[0])
        return _MAPPED + socket.inet_pton(socket.AF_INET, text)
    except OSError, ValueError:
        return None


@dataclass(frozen=True)
class Addresses:
    """A capture's distinct addresses in numerical order. An address's code is its position."""

    words: NDArray[np.uint64]

    @classmethod
    def code(cls, texts: pl.Series) -> tuple[Addresses, pl.Series]:
        """The addresses among `texts`, and each text's code, or null."""
        raw = [_packed(text) for text in texts.cast(pl.String)]
        words = np.frombuffer(b"".join(filter(None, raw)), ">u8").reshape(-1, 2).astype(np.uint64)
        order = np.lexsort(words.T[::-1])
        ordered = words[order]
        is_new = np.ones(len(words), bool)
        is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
        codes = np.full(len(raw), -1)
        codes[np.flatnonzero([item is not None for item in raw])[order]] = is_new.cumsum() - 1
        return cls(ordered[is_new]), pl.Series(codes).cast(pl.UInt32, strict=False)

    def __len__(self) -> int:
        return len(self.words)

    def octets(self, codes: NDArray[np.int64]) -> NDArray[np.uint8]:
        """Sixteen for each code. An IPv4 address is the last four."""
        return self.words[codes].astype(">u8").view(np.uint8)

    def is_ipv4(self, codes: NDArray[np.int64]) -> Mask:
        high, low = self.words[codes].T
        return np.asarray((high == 0) & (low >> np.uint64(32) == 0xFFFF))

    def text(self, code: int) -> str:
        raw = self.words[code].astype(">u8").tobytes().removeprefix(_MAPPED)
        return socket.inet_ntop(socket.AF_INET if len(raw) == 4 else socket.AF_INET6, raw)

    def texts(self) -> pl.Series:
        return pl.Series([self.text(code) for code in range(len(self))], dtype=pl.String)

    def within(self, networks: Iterable[Network]) -> Mask:
        inside = np.zeros(len(self), bool)
        for network in networks:
            mapped = 0xFFFF << 32 if network.version == 4 else 0
            base, varying = int(network.network_address) | mapped, int(network.hostmask)
            fixed = np.array([~varying >> 64 & _ONE_WORD, ~varying & _ONE_WORD], np.uint64)
            inside |= (self.words & fixed == np.array([base >> 64, base & _ONE_WORD], np.uint64)).all(axis=1)
        return inside

    def subnets(self) -> NDArray[np.int64]:
        """A number for each /24 or /64."""
        high, low = self.words.T
        prefix = np.where(high == 0, low >> np.uint64(8), 0)
        return np.cumsum(np.r_[False, (high[1:] != high[:-1]) | (prefix[1:] != prefix[:-1])])[: len(self)]

    def multicast(self) -> Mask:
        return self.within(parse_networks([_MULTICAST]))


def local_addresses(addresses: Addresses, pairs: pl.DataFrame, given: list[Network]) -> tuple[Mask, str]:
    """Which addresses are local, and a note that says so. `pairs` are as in an `Outline`, with codes."""
    local = addresses.within(parse_networks([_ON_LINK]))
    if given:
        return local | addresses.within(given), f"local networks: {', '.join(map(str, given))}"
    networks = [network for network in parse_networks(PRIVATE_NETWORKS) if addresses.within([network]).any()]
    local |= addresses.within(networks)
    # Zeek marks addresses as local where its site has told it which are.
    marked = np.zeros(len(addresses), bool)
    for side in ("src", "dst"):
        marked[pairs[side].filter(pairs[f"{side}_local"]).unique().to_numpy()] = True
    marked &= ~local & ~addresses.multicast()
    networks += _covering(addresses, marked)
    local |= marked
    for guess in _monitored(addresses, pairs, local | addresses.multicast()):
        networks += _covering(addresses, guess)
        local |= guess
    listed = ", ".join(map(str, networks[:_MOST_GUESSES])) + (", …" if len(networks) > _MOST_GUESSES else "")
    return local, f"local networks assumed: {listed or 'none'}"


def _monitored(addresses: Addresses, pairs: pl.DataFrame, placed: Mask) -> Iterable[Mask]:
    """Every flow that a sensor sees has an end on its network, so the few subnets that account for the rest are it."""
    src, dst, count = (pairs[name].to_numpy() for name in ("src", "dst", "flows"))
    total, unplaced = count.sum(), ~(placed[src] | placed[dst])
    src, dst, count = src[unplaced], dst[unplaced], count[unplaced]
    subnet = addresses.subnets()
    for _ in range(_MOST_GUESSES):
        if count.sum() <= total / 10:
            return
        # By peers first, so that a much-called server is not taken for the site. A tie goes to the caller.
        weight = 1 + count / (count.sum() + 1)
        share = np.bincount(subnet[np.r_[src, dst]], np.r_[weight * 1.001, weight])
        guess = subnet == share.round(6).argmax()
        yield guess & ~placed
        src, dst, count = (column[~(guess[src] | guess[dst])] for column in (src, dst, count))


def _covering(addresses: Addresses, chosen: Mask) -> list[Network]:
    """The subnets of the chosen addresses, or the address itself where it is alone in its subnet."""
    codes = np.flatnonzero(chosen)
    _, firsts, counts = np.unique(addresses.subnets()[codes], return_index=True, return_counts=True)
    hosts = [ipaddress.ip_network(addresses.text(code)) for code in codes[firsts[: _MOST_GUESSES + 1]]]
    return [
        host if count == 1 else host.supernet(8 if host.version == 4 else 64)
        for host, count in zip(hosts, counts, strict=False)
    ]
