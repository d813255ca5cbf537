"""The user's files: allow and block lists, and a ranking of domains."""

import hashlib
import ipaddress
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from tocsin.errors import TocsinError
from tocsin.findings import Finding, Reason
from tocsin.intake.layout import Layout, find_layout, key
from tocsin.intake.source import Source, cause_of
from tocsin.links.link import Link, NotALinkError, parse
from tocsin.links.options import ListOptions
from tocsin.links.refang import refang
from tocsin.links.tables import HEADINGS, link_column
from tocsin.options import ScanOptions

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_ALGORITHMS = {32: "md5", 40: "sha1", 64: "sha256"}
_DIGEST = r"([0-9a-f]{64}|[0-9a-f]{40}|[0-9a-f]{32})"
# As sha256sum, its --tag and tables write them. Hex within a link or a domain is no hash.
_HASH = re.compile(rf"(?:^\\?|[\s,;\"']|^\w+[:=]){_DIGEST}(?=$|[\s,;\"'])", re.IGNORECASE | re.MULTILINE)
_NETWORK = re.compile(r"([\d.]+|[0-9a-f.]*:[0-9a-f:.]*:[0-9a-f.]*)(/\d+)?", re.IGNORECASE)
_DECORATION = re.compile(r"^\*?\.|\s+[#;].*")
# The addresses that hosts files block with, and those of their usual first lines.
_HOSTS_LINE = re.compile(r"(?:0\.0\.0\.0|127\.[\d.]+|255\.[\d.]+|::1?|f[ef]\w\w::\S*)\s+(.+)")
_SIGNER = re.compile(r"signer:\s*(.+)", re.IGNORECASE)
_HEADINGS = HEADINGS | {"ip", "ips", "address", "addresses", "network", "networks", "cidr", "hash", "hashes"}


class Listing(NamedTuple):
    blocked: bool
    entry: str

    @property
    def reason(self) -> str:
        return f"{self.entry} is on the {'--block' if self.blocked else '--allow'} list"

    def condemn(self, finding: Finding, title: str) -> None:
        """Make `finding` malicious by the user's word, which has no measured rate of false alarms."""
        finding.reasons = [Reason(self.reason, 1.0), *(finding.reasons if finding.flagged else ())]
        finding.verdict, finding.title, finding.false_alarms = "malicious", title, None


class Signer(NamedTuple):
    name: str


class Lists:
    """A domain covers its subdomains, a link the paths below it, and a network its addresses.

    The closest entry wins; at a tie, the block.
    """

    def __init__(self, allow: Iterable[str], block: Iterable[str]) -> None:
        self._links: dict[str, list[tuple[str, Listing]]] = {}
        self._hashes: dict[str, Listing] = {}
        self._signers: dict[str, Listing] = {}
        # By IP version and number of host bits, and then by prefix.
        self._networks: dict[tuple[int, int], dict[int, Listing]] = {}
        for blocked, paths in ((False, allow), (True, block)):
            for path in paths:
                for entry in _entries(path):
                    self._add(entry, blocked)
        self._networks = dict(sorted(self._networks.items()))
        self._algorithms = sorted({_ALGORITHMS[len(digest)] for digest in self._hashes})

    @classmethod
    def of(cls, options: ScanOptions) -> Self:
        return cls(options.of(ListOptions).allow, options.of(ListOptions).block)

    def _add(self, entry: Link | Network | Signer | str, blocked: bool) -> None:
        if isinstance(entry, Signer):
            self._signers[entry.name] = Listing(blocked, f"The signer {entry.name}")
        elif isinstance(entry, str):
            self._hashes[entry] = Listing(blocked, entry)
        elif not isinstance(entry, Link):
            bits = entry.max_prefixlen - entry.prefixlen
            listing = Listing(blocked, str(entry if bits else entry.network_address))
            self._networks.setdefault((entry.version, bits), {})[int(entry.network_address) >> bits] = listing
        elif entry.is_address and entry.rest == "/":
            self._add(ipaddress.ip_network(entry.host.strip("[]")), blocked)
        else:
            entries = self._links.setdefault(entry.host.removeprefix("www."), [])
            entries.append((entry.rest.rstrip("/"), Listing(blocked, entry.given)))

    def __bool__(self) -> bool:
        return bool(self._links or self._hashes or self._networks)

    def find(self, link: Link) -> Listing | None:
        return self.find_name(link.host, link.rest)

    def find_name(self, name: str, rest: str = "/") -> Listing | None:
        """For a host name or an address. Without the `rest` of a link, entries with a path do not count."""
        host = name = name.lower().rstrip(".")
        is_address = name[-1:].isdigit() or ":" in name
        while host:
            found = [
                (len(path), listing)
                for path, listing in self._links.get(host, ())
                if rest.startswith(path) and rest[len(path) : len(path) + 1] in "/?#&"
            ]
            if found:
                return max(found)[1]
            host = "" if is_address else host.partition(".")[2]
        return self.find_address(name) if is_address else None

    def find_address(self, text: str) -> Listing | None:
        if not self._networks:
            return None
        try:
            address = ipaddress.ip_address(text.strip("[]"))
        except ValueError:
            return None
        address = getattr(address, "ipv4_mapped", None) or address
        for (version, bits), prefixes in self._networks.items():
            if version == address.version and (listing := prefixes.get(int(address) >> bits)):
                return listing
        return None

    def find_hash(self, *digests: str) -> Listing | None:
        """For the hashes of one thing, in hex."""
        return max(filter(None, (self._hashes.get(digest.lower()) for digest in digests)), default=None)

    @property
    def names_signers(self) -> bool:
        return bool(self._signers)

    def find_signer(self, name: str) -> Listing | None:
        return self._signers.get(name)

    def find_content(self, data: bytes) -> Listing | None:
        """Hashes `data` only in the ways that the lists use. MD5 and SHA-1 can be forged, and so only block."""
        digests = [hashlib.new(name, data, usedforsecurity=False).hexdigest() for name in self._algorithms]
        listing = self.find_hash(*digests)
        return listing if listing and listing.blocked else self.find_hash(*(one for one in digests if len(one) == 64))


def _entries(path: str) -> Iterator[Link | Network | Signer | str]:
    """A string is a hash, in lower case."""
    source = Source(path, Path(path))
    try:
        # Lists of hashes come with headings, file names and comments of every sort.
        is_loose = bool(_HASH.search(source.head_text)) and not _indicator_layout(source)
        for number, line in enumerate(map(str.strip, _lines(source)), 1):
            if not line or line[0] in "#;" or key(line) in _HEADINGS:
                continue
            if signer := _SIGNER.fullmatch(line):
                yield Signer(signer[1])
                continue
            line = _DECORATION.sub("", line)
            try:
                yield from _HASH.findall(line.lower()) or map(_entry, _names(line))
            except NotALinkError as error:
                if not is_loose:
                    raise TocsinError(f"line {number} is {error}: {line[:80]}") from error
    except (OSError, TocsinError) as error:
        raise TocsinError(f"{path}: {cause_of(error)}") from error


def _entry(text: str) -> Link | Network:
    if not _NETWORK.fullmatch(plain := refang(text) if "[" in text or "(" in text else text):
        return parse(text)
    try:
        return ipaddress.ip_network(plain, strict=False)
    except ValueError:
        raise NotALinkError("not an address or a network") from None


def _indicator_layout(source: Source) -> Layout | None:
    return find_layout(source, lambda cells: {"type", "value"} <= set(map(key, cells)))


def _lines(source: Source) -> Iterable[str]:
    """Of a table, only the cells of the column that holds indicators or links."""
    layout = _indicator_layout(source)
    if not (found := (layout, layout.find("value") or "") if layout else link_column(source)):
        return source.lines() if source.head else ()
    from tocsin.intake.tables import read_table

    return read_table(source, found[0], columns=[found[1]]).to_series().fill_null("").to_list()


def _names(line: str) -> list[str]:
    """A line of a hosts file can have several, and the machine's own names are no entries."""
    hosts = _HOSTS_LINE.fullmatch(line)
    names = [name for name in hosts[1].split() if "." in name] if hosts else [line]
    return [name for name in names if name not in ("localhost", "localhost.localdomain")]


@dataclass
class Ranking:
    """Each measure by domain; one that the file lacks is None."""

    ranks: dict[str, float]
    page_ranks: dict[str, float] | None = None
    inbound_links: dict[str, float] | None = None

    @classmethod
    def read(cls, path: str) -> Ranking:
        """Domains in order, or a table such as Tranco's, Majestic's or Open PageRank's."""
        from tocsin.intake.tables import numbers, read_table

        source = Source(path, Path(path))
        try:
            if (layout := find_layout(source)) is None:
                raise TocsinError("it holds no ranking")
            table = read_table(source, layout)
        except (OSError, TocsinError) as error:
            raise TocsinError(f"{path}: {cause_of(error)}") from error
        column = layout.find("domain", "origin", "site", "host") or layout.names[-1]
        domains = table[column].str.to_lowercase().str.replace(r"^(\w+://)?(www\.)?", "").to_list()
        if len(layout.names) == 1:
            first = [column.lower()] if "." in column else []
            return cls({domain: rank for rank, domain in reversed(list(enumerate([*first, *domains], 1)))})

        def measure(*spellings: str) -> dict[str, float] | None:
            name = layout.find(*spellings)
            values = numbers(table[name], layout.separator).fill_null(0).to_list() if name else None
            return None if values is None else dict(zip(reversed(domains), reversed(values), strict=True))

        if (ranks := measure("rank", "global rank", "column_1")) is None:
            raise TocsinError(f"{path}: it needs the columns rank and domain")
        return cls(ranks, measure("page rank", "open page rank"), measure("inbound links", "links", "RefSubNets"))
