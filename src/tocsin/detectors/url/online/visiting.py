"""What `--online` learns about a link: where it ends up, its page and certificate, and its domain's registration."""

import hashlib
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from itertools import repeat
from pathlib import Path

import msgspec
import platformdirs

from tocsin.detectors.url.online.fetch import LARGEST_BODY, Fetcher, FetchError, NoSuchHostError
from tocsin.errors import InputError, TocsinError
from tocsin.intake.output import replacing
from tocsin.intake.source import Source
from tocsin.links.link import Link, parse_or_none
from tocsin.links.page import Page

RDAP_DIRECTORY = "https://data.iana.org/rdap/dns.json"
_CACHE_SECONDS = 24 * 3600
_AT_ONCE = 8
_RDAP_TYPES = "application/rdap+json, application/json"  # RFC 7480


class _Directory(msgspec.Struct):
    """RFC 9224: each service is a list of top-level domains and a list of base URLs."""

    services: list[tuple[list[str], list[str]]]


class _Event(msgspec.Struct, rename="camel"):
    event_action: str
    event_date: str = ""


class _Domain(msgspec.Struct):
    """RFC 9083."""

    events: list[_Event] = []


@dataclass
class Visit:
    """None is always "could not be learned"; `problems` says why."""

    final: Link
    hops: list[str] = field(default_factory=list)
    answered: bool = False
    resolves: bool | None = None
    trusted: bool | None = None
    page: Page | None = None
    registered: datetime | None = None
    expires: datetime | None = None
    problems: list[str] = field(default_factory=list)


def _read_page(visit: Visit, body: bytes, encoding: str) -> None:
    page = Page(body.decode(encoding, errors="replace"), visit.final)
    try:
        page.check_nesting()
        visit.page = page
    except InputError as error:
        visit.problems.append(f"{visit.final.host}'s page was not read: {error}")
    if len(body) == LARGEST_BODY:
        visit.problems.append(f"only the first {LARGEST_BODY >> 20} MiB of {visit.final.host}'s page were read")


class Visitor:
    """Visits are remembered in memory, and registrations on disk for a day."""

    def __init__(self, fetcher: Fetcher | None = None, directory: str = RDAP_DIRECTORY) -> None:
        self._fetcher, self._directory = fetcher or Fetcher(), directory
        self._cache = Path(platformdirs.user_cache_dir("tocsin", appauthor=False), "rdap")
        self._remembered = lru_cache(maxsize=128)(self._visit)

    def visit(self, links: Sequence[Link]) -> list[Visit]:
        distinct, day = {link.url: link for link in links}, time.time() // _CACHE_SECONDS
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            visits = dict(zip(distinct, pool.map(self._remembered, distinct.values(), repeat(day)), strict=True))
        return [visits[link.url] for link in links]

    def _visit(self, link: Link, day: float) -> Visit:
        visit, reply = Visit(link), None
        try:
            reply = self._fetcher.follow(link.url, visit.hops)
        except NoSuchHostError:
            visit.resolves = False
        except FetchError as error:
            visit.problems.append(str(error))
        visit.final = next(filter(None, map(parse_or_none, reversed(visit.hops))), link)
        if reply is not None:
            visit.answered, visit.resolves, visit.trusted = True, True, reply.trusted
            if reply.status >= 400:
                visit.problems.append(f"{visit.final.host} answered with status {reply.status}")
            elif "html" in reply.headers.get_content_type() and (body := Source(link.url, reply.body)).encoding:
                _read_page(visit, reply.body, body.encoding)
        # A tenant's age is not its platform's.
        if not visit.final.is_address and not visit.final.platform:
            with suppress(FetchError, ValueError):
                self._read_registration(visit)
        return visit

    def _read_registration(self, visit: Visit) -> None:
        ending = visit.final.suffix.rpartition(".")[2]
        services = self._document(self._directory, _Directory).services
        if bases := next((bases for endings, bases in services if ending in endings), None):
            secure_first = max(bases, key=lambda base: base.startswith("https:"))
            for event in self._document(f"{secure_first}domain/{visit.final.site}", _Domain).events:
                if name := {"registration": "registered", "expiration": "expires"}.get(event.event_action):
                    moment = datetime.fromisoformat(event.event_date)
                    setattr(visit, name, moment.replace(tzinfo=moment.tzinfo or UTC))

    def _document[Document](self, url: str, form: type[Document]) -> Document:
        cached = self._cache / hashlib.sha256(url.encode()).hexdigest()
        with suppress(OSError, msgspec.DecodeError):
            if time.time() - cached.stat().st_mtime < _CACHE_SECONDS:
                return msgspec.json.decode(cached.read_bytes(), type=form)
        reply = self._fetcher.follow(url, accept=_RDAP_TYPES)
        if reply.status != 200 or reply.trusted is False:
            raise FetchError(f"{url} gave no registration data")
        document = msgspec.json.decode(reply.body, type=form)
        with suppress(OSError, TocsinError):
            self._cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(cached) as draft:
                draft.write_bytes(msgspec.json.encode(document))
        return document
