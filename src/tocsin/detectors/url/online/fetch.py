"""Requests to hostile servers: only to public addresses, and bounded in time and size."""

import http.client
import ipaddress
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.message import Message

from ada_url import URL, join_url

from tocsin import __version__

SECONDS = 15.0
LARGEST_BODY = 2 << 20
MOST_HOPS = 8
_AGENT = f"Mozilla/5.0 (compatible; tocsin/{__version__})"
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class FetchError(Exception):
    """The message is a phrase for the coverage notes."""


class NoSuchHostError(FetchError):
    """DNS says that the name does not exist, which is an answer and not a failure."""


@dataclass
class Reply:
    """`trusted` is None for plain HTTP."""

    url: str
    status: int
    headers: Message
    body: bytes
    trusted: bool | None


def _resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def is_public(address: str) -> bool:
    """An IPv6 address that carries an IPv4 one is judged by that."""
    parsed = ipaddress.ip_address(address)
    if isinstance(parsed, ipaddress.IPv6Address):
        carried = ipaddress.IPv4Address(int(parsed) & 0xFFFFFFFF) if parsed in _NAT64 else None
        if carried := carried or parsed.ipv4_mapped or parsed.sixtofour:
            return is_public(str(carried))
        if parsed.is_site_local or parsed.is_reserved:
            return False
    return parsed.is_global and not parsed.is_multicast


@dataclass
class Fetcher:
    """Tests replace `resolve`, `connect` and `trust`. Proxies are not used: they would resolve the name again."""

    resolve: Callable[[str], list[str]] = _resolve
    connect: Callable[[tuple[str, int], float], socket.socket] = socket.create_connection
    trust: ssl.SSLContext = field(default_factory=ssl.create_default_context)
    seconds: float = SECONDS

    def follow(self, url: str, hops: list[str] | None = None, accept: str = "*/*") -> Reply:
        """The reply at the end of the redirects. Each target is added to `hops`, also if it then fails."""
        deadline = time.monotonic() + self.seconds
        for _ in range(MOST_HOPS + 1):
            reply = self._get(URL(url), accept, deadline)
            if reply.status not in (301, 302, 303, 307, 308) or not (location := reply.headers["Location"]):
                return reply
            try:
                url = join_url(url, str(location))
            except ValueError:
                raise FetchError("it redirects to something that is not a link") from None
            if hops is not None:
                hops.append(url)
        raise FetchError(f"it redirects more than the limit of {MOST_HOPS} times")

    def _addresses(self, host: str) -> list[str]:
        try:
            addresses = [str(ipaddress.ip_address(host))]
        except ValueError:
            try:
                addresses = self.resolve(host)
            except (OSError, UnicodeError) as error:
                if getattr(error, "errno", None) == socket.EAI_NONAME:
                    raise NoSuchHostError(f"{host} has no DNS record") from error
                raise FetchError(f"{host} could not be looked up") from error
        if private := [address for address in addresses if not is_public(address)]:
            raise FetchError(f"{host} is at {private[0]}, which is not a public address, so it was not contacted")
        return sorted(addresses, key=lambda address: ":" in address)

    def _get(self, url: URL, accept: str, deadline: float) -> Reply:
        if url.protocol not in ("http:", "https:"):
            raise FetchError(f"it leads to a {url.protocol} link, which is not followed")
        address, is_secure = self._addresses(url.hostname.strip("[]"))[0], url.protocol == "https:"
        try:
            try:
                return self._request(url, accept, address, deadline, self.trust if is_secure else None)
            except ssl.SSLCertVerificationError:
                # A bad certificate is evidence, and the page behind it is still wanted. Nothing secret is sent.
                careless = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                careless.check_hostname, careless.verify_mode = False, ssl.CERT_NONE
                return self._request(url, accept, address, deadline, careless)
        except (OSError, http.client.HTTPException, ValueError) as error:
            late = time.monotonic() >= deadline
            cause = f"took longer than the limit of {self.seconds:g} s" if late else f"did not answer ({error})"
            raise FetchError(f"{url.hostname} {cause}") from error

    def _request(self, url: URL, accept: str, address: str, deadline: float, tls: ssl.SSLContext | None) -> Reply:
        host, port = url.hostname.strip("[]"), int(url.port or (443 if tls else 80))
        with self.connect((address, port), max(deadline - time.monotonic(), 0.001)) as plain, plain.dup() as handle:
            # A socket's own timeout starts again with every byte, so a server could drip for ever.
            timer = threading.Timer(deadline - time.monotonic(), _cut, [handle])
            timer.start()
            try:
                with closing(http.client.HTTPConnection(host, port)) as connection:
                    connection.sock = tls.wrap_socket(plain, server_hostname=host) if tls else plain
                    headers = {"Host": url.host, "User-Agent": _AGENT, "Accept": accept}
                    connection.request("GET", url.pathname + url.search, headers=headers)
                    with connection.getresponse() as response:
                        body = response.read(LARGEST_BODY)
            finally:
                timer.cancel()
        if time.monotonic() >= deadline:
            raise TimeoutError
        return Reply(url.href, response.status, response.headers, body, tls is self.trust if tls else None)


def _cut(handle: socket.socket) -> None:
    with suppress(OSError):
        handle.shutdown(socket.SHUT_RDWR)
