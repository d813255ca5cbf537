"""Reading a link as a browser does, and cutting it into the parts that are judged."""

import re
from functools import cache, lru_cache
from pathlib import Path

from ada_url import normalize_url
from msgspec import Struct
from msgspec.structs import replace
from publicsuffixlist import PSLFILE, PublicSuffixList

from tocsin.links.counters import counts_clicks
from tocsin.links.platforms import PLATFORMS, TENANT_SUFFIXES, Platform
from tocsin.links.refang import refang
from tocsin.links.unwrap import WRAPPER_NAMES, RivalTargetsError, Wrapped, unwrap

LONGEST = 65_536
_MOST_WRAPPERS = 8
_WEB_SCHEME = re.compile(r"(https?|ftp|wss?):", re.IGNORECASE)
_BARE_HOST = re.compile(r"(//)?([^\s/\\?#@:,;=]+\.[^\s/\\?#@:,;=]+|\[[0-9a-fA-F:.]+\])(:\d+)?([/\\?#].*)?")
# In a normalised link: scheme, user, host, port and the rest. A host with other characters may be a defanged one.
_PARTS = re.compile(r"(?:https?|ftp|wss?)://(?:([^/@]*)@)?(?:([\w.-]+)|(\[[^/]*\]|[^/:]+))(?::(\d+))?(/.*)")
# Most links are already as the standard would write them, and matching that takes a third of the time of parsing.
_NORMAL = re.compile(r"https?://([a-z0-9.-]++)((?:/(?![.%])[a-zA-Z0-9_.?=&%#+,:;@~!$*()-]*+)*+)")
_LOCAL_SUFFIXES = frozenset({"", "localhost", "local", "internal", "lan", "corp", "home.arpa"})
_LOCAL_ADDRESS = re.compile(r"(10|127|192\.168|172\.(1[6-9]|2\d|3[01]))\.|\[(::1\]|f[cd]\w\w:)")
_RESERVED = frozenset({"example", "test", "invalid", "localhost", "local", "internal"})


class NotALinkError(ValueError):
    """The message says what the text is instead."""


class Link(Struct, gc=False, frozen=True):
    """`url` and `host` are where a browser ends up. For `a.b.example.co.uk`, `subdomain` is `a.b`, `name` is `example`
    and `suffix` is `co.uk`; a tenant of a hosting platform is the `name`, and the platform the `suffix`.
    """

    given: str
    url: str
    host: str
    subdomain: str
    name: str
    suffix: str
    rest: str
    user: str | None
    port: str | None
    platform: Platform
    wrappers: tuple[str, ...] = ()
    shown: str | None = None
    """The site that the link's text names, if that is another one."""
    only_host_known: bool = False
    """Its wrapper keeps the target to itself, and names only the domain."""

    @property
    def is_address(self) -> bool:
        return self.suffix == ""

    @property
    def is_local(self) -> bool:
        """On a private network."""
        return self.suffix in _LOCAL_SUFFIXES and bool(self.suffix or _LOCAL_ADDRESS.match(self.host))

    @property
    def counts_clicks(self) -> bool:
        return counts_clicks(self.name, self.subdomain, self.rest)

    @property
    def site(self) -> str:
        """What one owner controls."""
        return f"{self.name}.{self.suffix}" if self.name and self.suffix else self.host


@cache
def _list(only_registries: bool, in_punycode: bool) -> PublicSuffixList:
    """Encoding the international rules takes most of the time of loading, so it waits for a host that needs them."""
    return PublicSuffixList(
        only_icann=only_registries, accept_unknown=not only_registries, accept_encoded_idn=in_punycode
    )


def _suffixes(host: str) -> PublicSuffixList:
    return _list(False, "xn--" in host.lower())


def _registries(host: str) -> PublicSuffixList:
    return _list(True, "xn--" in host)


@cache
def _needing_look_up() -> frozenset[str]:
    """The last two labels of every longer rule and platform, and the last alone where the other is a wildcard.

    Any other host's suffix is simply its last label.
    """
    rules = [line for line in Path(PSLFILE).read_text(encoding="utf-8").split("\n") if "." in line and line[0] != "/"]
    return frozenset(".".join(rule.strip("! ").split(".")[-2:]).removeprefix("*.") for rule in (*rules, *PLATFORMS))


def registrable_domain(host: str) -> str:
    """By the public suffix list alone, private suffixes included."""
    return host if host[-1:].isdigit() or host[0] == "[" else _suffixes(host).privatesuffix(host) or host


def parse(given: str) -> Link:
    """Refang, parse by the WHATWG standard, and unwrap."""
    link = _parse(given, given)
    while link.name in WRAPPER_NAMES and (found := _wrapped_in(link)):
        try:
            inner = _parse(given, found.target)
        except NotALinkError:
            if found.by_gateway:
                raise NotALinkError(f"a link that {found.wrapper} has wrapped, whose target cannot be read") from None
            break
        only_host_known = link.only_host_known or not found.target.lower().startswith(("http", "ftp"))
        link = replace(inner, wrappers=(*link.wrappers, found.wrapper), only_host_known=only_host_known)
    return link


def _wrapped_in(link: Link) -> Wrapped | None:
    """A wrapper that cannot be undone is refused, or it would pass on its own good name."""
    try:
        found = unwrap(link.host, link.rest)
    except RivalTargetsError:
        raise NotALinkError("a redirect with rival targets") from None
    if found and len(link.wrappers) == _MOST_WRAPPERS:
        raise NotALinkError(f"wrapped more than the limit of {_MOST_WRAPPERS} times")
    return found


def parse_or_none(given: str) -> Link | None:
    try:
        return parse(given)
    except NotALinkError:
        return None


def _parse(given: str, text: str) -> Link:
    if len(text) > LONGEST:
        raise NotALinkError(f"longer than the limit of {LONGEST:,} characters")
    host, rest = normal.groups() if (normal := _NORMAL.fullmatch(text)) else ("", "")
    left, _, suffix = host.rpartition(".")
    if left and suffix.isalpha() and "xn--" not in host:
        url, user, port = text if rest else text + "/", None, None
        rest = rest or "/"
    else:
        url, user, host, port, rest = _normalised(text)
        left, _, suffix = host.rpartition(".")
        if host[0] == "[" or suffix.isdigit():
            return Link(given, url, host, "", host, "", rest, user, port, Platform.NONE)
    subdomain, _, name = left.rpartition(".")
    special = _needing_look_up()
    if name and f"{name}.{suffix}" not in special and suffix not in special and "xn--" not in host:
        return Link(given, url, host, subdomain, name, suffix, rest, user, port, Platform.NONE)
    suffix = _suffixes(host).publicsuffix(host) or suffix or host
    subdomain, _, name = host[: -len(suffix) - 1].rpartition(".")
    site = f"{name}.{suffix}"
    if site in TENANT_SUFFIXES and subdomain not in ("", "www"):
        suffix, (subdomain, _, name) = site, subdomain.rpartition(".")
    platform = _suffix_platform(suffix) or PLATFORMS.get(host) or PLATFORMS.get(site, Platform.NONE)
    if site in TENANT_SUFFIXES and site != suffix:
        platform = Platform.NONE
    return Link(given, url, host, subdomain, name, suffix, rest, user, port, platform)


def _normalised(text: str) -> tuple[str, str | None, str, str | None, str]:
    """The whole link, and its user, host, port and rest."""
    try:
        parts = _PARTS.fullmatch(normalize_url(text))
    except ValueError:
        parts = None
    # What a browser can open as it stands is never refanged: that could move it to a host that the browser avoids.
    if parts is None or "." not in (parts[2] or ""):
        parts = _mended(text)
    user, plain_host, odd_host, port, rest = parts.groups()
    host = plain_host or odd_host
    return parts[0], user, host.rstrip(".") or host, port, rest


@lru_cache(maxsize=4096)
def _suffix_platform(suffix: str) -> Platform:
    if "." not in suffix:
        return Platform.NONE
    return PLATFORMS.get(suffix) or (Platform.NONE if _registries(suffix).is_public(suffix) else Platform.HOSTING)


def _mended(text: str) -> re.Match[str]:
    """The slow way, for defanged, quoted and bare links."""
    text = refang(text.strip().strip("<>\"'\u200b\ufeff").removeprefix("blob:").removeprefix("view-source:"))
    bare = None if _WEB_SCHEME.match(text) else _BARE_HOST.fullmatch(text)
    if not bare and not _WEB_SCHEME.match(text):
        scheme = re.match(r"(data|javascript|file|mailto|tel):|(\w[\w+.-]*)://", text, re.IGNORECASE)
        raise NotALinkError(
            f"a {scheme[1] or scheme[2]}: link, which has no web site to judge" if scheme else "not a link"
        )
    try:
        parts = _PARTS.fullmatch(normalize_url(f"http://{text.lstrip('/')}" if bare else text))
    except ValueError:
        parts = None
    if parts is None:
        raise NotALinkError("not a link that a browser can open")
    if bare and not _could_be_host(bare[2], parts[2] or parts[3]):
        raise NotALinkError("not a link")
    return parts


def _could_be_host(written: str, host: str) -> bool:
    """Without a scheme, `notes.txt` and `3.14` are a file and a number."""
    ending = host.rstrip(".").rpartition(".")[2]
    if ending.isdigit():
        return written.count(".") == 3
    return host[0] == "[" or ending in _RESERVED or _registries(host).publicsuffix(host) is not None
