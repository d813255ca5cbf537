"""The user's files: allow and block lists, and a ranking of domains."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tocsin.errors import TocsinError
from tocsin.intake.layout import find_layout, key
from tocsin.intake.source import Source, cause_of
from tocsin.links.link import Link, NotALinkError, parse
from tocsin.links.tables import HEADINGS, link_column

# `--allow` also takes the hashes of programs, which may share a file with links.
_HASH_LINE = re.compile(r"\\?[0-9a-f]{64}\b", re.IGNORECASE)
_DECORATION = re.compile(r"^\*?\.|\s+#.*")
# The addresses that hosts files block with, and those of their usual first lines.
_HOSTS_LINE = re.compile(r"(?:0\.0\.0\.0|127\.[\d.]+|255\.[\d.]+|::1?|f[ef]\w\w::\S*)\s+(.+)")


class Listing(NamedTuple):
    blocked: bool
    entry: str


class Lists:
    """A domain covers its subdomains, and a link the paths below it. The closest entry wins; at a tie, the block."""

    def __init__(self, allow: Iterable[str], block: Iterable[str]) -> None:
        self._entries: dict[str, list[tuple[str, Listing]]] = {}
        for blocked, paths in ((False, allow), (True, block)):
            for path in paths:
                for link in _entries(path):
                    entries = self._entries.setdefault(link.host.removeprefix("www."), [])
                    entries.append((link.rest.rstrip("/"), Listing(blocked, link.given)))

    def __bool__(self) -> bool:
        return bool(self._entries)

    def find(self, link: Link) -> Listing | None:
        host = link.host
        while host:
            found = [
                (len(path), listing)
                for path, listing in self._entries.get(host, ())
                if link.rest.startswith(path) and link.rest[len(path) : len(path) + 1] in "/?#&"
            ]
            if found:
                return max(found)[1]
            host = "" if link.is_address else host.partition(".")[2]
        return None


def _entries(path: str) -> Iterator[Link]:
    source = Source(path, Path(path))
    try:
        has_hashes = any(map(_HASH_LINE.match, re.split(r"[\n,;\t\"]", source.head_text)))
        for number, line in enumerate(map(str.strip, _lines(source)), 1):
            try:
                if line and line[0] != "#" and key(line) not in HEADINGS and not _HASH_LINE.match(line):
                    yield from map(parse, _names(_DECORATION.sub("", line)))
            except NotALinkError as error:
                if not has_hashes:
                    raise TocsinError(f"line {number} is {error}: {line[:80]}") from error
    except (OSError, TocsinError) as error:
        raise TocsinError(f"{path}: {cause_of(error)}") from error


def _lines(source: Source) -> Iterable[str]:
    """Of a table, only the cells of the column that holds links."""
    if not (found := link_column(source)):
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
    def read(cls, path: str) -> "Ranking":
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
