"""Who sent a message to whom and when, and what the receiving server made of that. Nothing is looked up."""

import ipaddress
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import NamedTuple

from tocsin.detectors.mail.reading.message import Message, shown
from tocsin.links.link import Link, parse_or_none

ADDRESS = re.compile(r"(?<![\w.+=-])[\w.+=%'-]{1,200}@([\w-]{1,63}(?:\.[\w-]{1,63}){1,20})")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"|\([^()]*\)')
_COMMENT = re.compile(r"\([^()]*\)")
_RESULT = re.compile(r"(?:^|;)\s*(spf|dkim|dmarc)\s*=\s*(\w+)([^;]*)", re.IGNORECASE)
_CHECKED_DOMAIN = re.compile(r"(?:smtp\.mailfrom|header\.[di])\s*=\s*(?:\S*@)?([\w.-]+)", re.IGNORECASE)
_CLIENT = re.compile(r"(?:sender IP is|designates?|client-ip=|smtp\.remote-ip=)\s*\"?([\da-f:.]{7,45})", re.IGNORECASE)
_HOP = re.compile(r"\s*(?:from\s+(\S+)(.*?))?\bby\s+([\w.:-]+)", re.IGNORECASE | re.DOTALL)
_IN_BRACKETS = re.compile(r"[\[(](?:IPv6:)?([\da-f:.]{7,45})[\])]", re.IGNORECASE)
_ONE_PROVIDER = {"office365.com": "outlook.com", "exchangelabs.com": "outlook.com", "gmail.com": "google.com"}
_FREE_MAILBOX = re.compile(
    r"(gmail|googlemail|outlook|hotmail|live|msn|yahoo|ymail|aol|icloud|me|proton|protonmail|gmx|mail|yandex|zoho"
    r"|web|qq|163|126|naver|libero|tutanota|rediffmail|inbox|usa|consultant)\.(com|net|me|[a-z]{2}|com?\.[a-z]{2})"
)
_PROVIDERS_OWN = ("postmaster@", "mailer-daemon@")
_MOST_RECIPIENTS = 20


class Mailbox(NamedTuple):
    name: str
    address: str
    domain: Link | None

    @property
    def site(self) -> str:
        return self.domain.site if self.domain else ""

    @property
    def is_free(self) -> bool:
        """Anyone can have such a mailbox, so its domain says nothing of who writes."""
        is_open = self.domain is not None and bool(_FREE_MAILBOX.fullmatch(self.domain.host))
        return is_open and not self.address.startswith(_PROVIDERS_OWN)


@dataclass
class Authentication:
    """`results` by method, and the sites that SPF or DKIM proved to have sent it."""

    results: dict[str, str] = field(default_factory=dict)
    proven: set[str] = field(default_factory=set)
    client: str | None = None


@dataclass
class Envelope:
    sender: Mailbox
    reply_to: Mailbox
    is_sender_a_list: bool
    recipients: list[str]
    subject: str
    time: datetime | None
    authentication: Authentication

    @classmethod
    def of(cls, message: Message) -> Envelope:
        senders = [value for name, value in message.fields if name == "from"]
        named = ", ".join(message.raw(name) for name in ("to", "cc", "delivered-to"))
        arrival = message.raw("received").rpartition(";")[2]
        return cls(
            _mailbox(message.raw("from")),
            _mailbox(message.raw("reply-to")),
            len(set(senders)) > 1 or "," in _QUOTED.sub("", message.raw("from")),
            list(dict.fromkeys(found[0].lower() for found in ADDRESS.finditer(named)))[:_MOST_RECIPIENTS],
            message.header("subject"),
            parsed_time(arrival) or parsed_time(message.raw("date")),
            _authentication(message),
        )

    @property
    def is_aligned(self) -> bool:
        """The sender's own domain is proven."""
        return self.sender.site in self.authentication.proven or self.authentication.results.get("dmarc") == "pass"


def parsed_time(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text.strip())
        # RFC 5322 writes UTC from an unknown place as -0000, which Python reads as having no zone.
        moment = moment.replace(tzinfo=UTC) if "-0000" in text else moment
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except ValueError, TypeError, OverflowError, IndexError:
        return None


@lru_cache(maxsize=4096)
def _domain(host: str) -> Link | None:
    return parse_or_none(f"http://{host}/")


def _site(host: str) -> str:
    site = link.site if (link := _domain(host.lower())) else host.lower()
    return _ONE_PROVIDER.get(site, site)


def _mailbox(raw: str) -> Mailbox:
    """The last address, as mail programs show it. `email.utils` gives up on exactly the malformed ones that matter."""
    name, bracket, rest = raw.rpartition("<")
    if not (
        found := [*ADDRESS.finditer(rest if bracket else _COMMENT.sub("", raw))] or [*ADDRESS.finditer(shown(raw))]
    ):
        return Mailbox(shown(raw), "", None)
    return Mailbox(shown(name).replace('"', "").strip(" ,_"), found[-1][0].lower(), _domain(found[-1][1].lower()))


def _authentication(message: Message) -> Authentication:
    """Fields are added at the top, so those below the hop that brought the message in are the sender's own words.

    Some servers put their results just below that hop, and are then known by their name.
    """
    found, own_sites, has_arrived = Authentication(), set(), False
    server = None
    for name, value in message.fields:
        if name == "received" and (hop := _HOP.match(value[:1000])):
            if has_arrived:
                break
            own_sites.add(_site(hop[3]))
            client = next(filter(_is_public, _IN_BRACKETS.findall(f"{hop[1]} {hop[2]}")), None)
            has_arrived = client is not None and _site(hop[1]) not in own_sites
            found.client = found.client or (client if has_arrived else None)
        elif name == "authentication-results":
            # Microsoft's has no name.
            its_server = "" if "=" in (first := value.partition(";")[0].strip()) else _site(first.partition(" ")[0])
            if server in (None, its_server) and (not has_arrived or its_server in own_sites):
                server = its_server
                _add_results(value[:8192], found)
    return found


def _add_results(text: str, found: Authentication) -> None:
    if (client := _CLIENT.search(text)) and _is_public(client[1]) and "spf" not in found.results:
        found.client = client[1]
    earlier = set(found.results) - {"dkim"}
    for method, result, rest in _RESULT.findall(_COMMENT.sub("", _COMMENT.sub("", text)).lower()):
        if method in earlier:
            continue
        # A message can have several signatures, of which one valid one is enough.
        if method not in found.results or (method, result) == ("dkim", "pass"):
            found.results[method] = result
        if result == "pass" and (domain := _CHECKED_DOMAIN.search(rest)) and (link := _domain(domain[1])):
            found.proven.add(link.site)


def _is_public(address: str) -> bool:
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return False
    # Python counts the ranges for documentation as private too, so the private ones are named here.
    return not any(parsed in network for network in _INSIDE)


_INSIDE = [
    ipaddress.ip_network(network)
    for network in ("10.0.0.0/8", "127.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1", "fc00::/7", "fe80::/10")
]
