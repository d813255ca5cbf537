"""The targets of links that mail gateways and large sites have wrapped. A wrapper is known by its host alone."""

import base64
import binascii
import re
import string
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qs, parse_qsl, unquote

_PROOFPOINT_3 = re.compile(r"/v3/__(.+?)__;([\w-]*)!")
_RUN_LENGTHS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"
_IN_PATH = re.compile(r"/(https?(?::|%3A).+)", re.IGNORECASE)
_CHECK_POINT = re.compile(r"/v\d/(?:r\d+/)?___(.+)___\.")
# "http" in base64.
_ENCODED_LINK = re.compile(r"aHR0c[\w+/-]+")


class Wrapped(NamedTuple):
    """`target` is empty where a gateway holds none, and a bare domain where it names only that."""

    wrapper: str
    target: str
    by_gateway: bool


class RivalTargetsError(Exception):
    """Nobody outside knows which of them the wrapper follows."""


def unwrap(host: str, rest: str) -> Wrapped | None:
    """`rest` is the path, query and fragment. A gateway's host serves only to wrap; a site has pages of its own too."""
    for name in _wrappers_at(host):
        is_gateway = name in _GATEWAYS
        if (target := _WRAPPERS[name][1](rest)) or (is_gateway and rest != "/"):
            return Wrapped(name, target or "", is_gateway)
    return None


@lru_cache(maxsize=256)
def _wrappers_at(host: str) -> list[str]:
    return [name for name, (pattern, _) in _WRAPPERS.items() if re.fullmatch(pattern, host)]


def _held(rest: str) -> str | None:
    """The link in the path or in any parameter, as it is or in base64. Failing that, the domain that is named."""
    if in_path := _IN_PATH.search(rest.partition("?")[0]) and _IN_PATH.search(rest):
        return unquote(in_path[1]) if in_path[1][4:6].upper() in ("%3", "S%") else in_path[1]
    values = [value for _, value in parse_qsl(rest.partition("#")[0].partition("?")[2].replace("&amp;", "&"))]
    targets = {link for value in values if (link := _decoded(value)).lower().startswith(("http:", "https:"))}
    if len(targets) > 1:
        raise RivalTargetsError
    return targets.pop() if targets else _parameter(rest, "domain", "d", starts=("",))


def _decoded(value: str) -> str:
    if not (encoded := _ENCODED_LINK.match(value.replace(" ", "+"))):
        return value
    try:
        return base64.urlsafe_b64decode(encoded[0] + "==").decode(errors="replace")
    except binascii.Error:
        return value


def _check_point(rest: str) -> str | None:
    return found[1] if (found := _CHECK_POINT.match(rest)) else None


def _at(path: str, *names: str) -> Callable[[str], str | None]:
    return lambda rest: _parameter(rest, *names) if rest.startswith(path) else None


def _bing(rest: str) -> str | None:
    return _decoded((_parameter(rest, "u", starts=("a1",)) or "")[2:]) if rest.startswith("/ck/a?") else None


def _parameter(rest: str, *names: str, starts: tuple[str, ...] = ("http",)) -> str | None:
    # A link that was copied from a page's source still has its escapes.
    parameters = parse_qs(rest.partition("#")[0].partition("?")[2].replace("&amp;", "&"))
    values = {value for name in names for value in parameters.get(name, ()) if value.lower().startswith(starts)}
    if len(values) > 1:
        raise RivalTargetsError
    return values.pop() if values else None


def _google(rest: str) -> str | None:
    if rest.startswith("/url?"):
        # The target may also be Google's own path for AMP pages, which leads on to any site.
        target = _parameter(rest, "q", "url", starts=("http", "amp/", "/amp/"))
        return _google("/" + target.lstrip("/")) if target and target[0] in "a/" else target
    amp = re.match(r"/amp/(s/)?(.+)", rest)
    return f"http{'s' if amp[1] else ''}://{unquote(amp[2])}" if amp else None


def _proofpoint(rest: str) -> str | None:
    if rest.startswith("/v1/"):
        return _parameter(rest, "u")
    if rest.startswith("/v2/"):
        return unquote((_parameter(rest, "u") or "").replace("-", "%").replace("_", "/"))
    if not (found := _PROOFPOINT_3.match(rest)) or len(found[2]) % 4 == 1:
        return None
    # Each * stands for the next of the characters that follow in base64, and **A, **B, ... for 2, 3, ... bytes.
    hidden = bytearray(base64.urlsafe_b64decode(found[2] + "=="))

    def restore(mark: re.Match[bytes]) -> bytes:
        first_length = len(hidden[:4].decode(errors="ignore")[:1].encode())
        length = _RUN_LENGTHS.index(mark[1].decode()) + 2 if mark[1] else first_length
        restored = bytes(hidden[:length])
        del hidden[:length]
        return restored

    return re.sub(rb"\*(?:\*([\w-]))?", restore, found[1].encode()).decode(errors="replace")


_Wrappers = dict[str, tuple[str, Callable[[str], str | None]]]
_UNDER = r"(?:[\w-]+\.)+"
_GATEWAYS: _Wrappers = {
    "Safe Links": (
        r"(?:[\w-]+\.)?safelinks\.protection\.(outlook\.(com|cn)|office365\.us|apps\.mil)",
        lambda rest: _parameter(rest, "url"),
    ),
    "Proofpoint": (r"urldefense\.(proofpoint\.com|com|us)", _proofpoint),
    "Proofpoint Isolation": (r"(?:[\w-]+\.)*urlisolation\.com", _held),
    "Barracuda": (r"linkprotect\.(?:[\w-]+\.)?cudasvc\.com", _held),
    "Check Point": (r"protect\.checkpoint\.com|url\.avanan\.click|checkpoint\.url-protection\.com", _check_point),
    "Cisco": (r"secure-web\.cisco\.com", _held),
    "Cloudflare": (r"(?:[\w-]+\.)*linkscan\.io", _held),
    "Egress": (r"links\.(?:[\w-]+\.)?defend\.egress\.com", _held),
    "Forcepoint": (r"webdefence\.global\.blackspider\.com", _held),
    "Fortinet": (_UNDER + r"fortimailcloud\.com", _held),
    "Hornetsecurity": (r"(atpscan|securelinks)\.(?:[\w-]+\.)?(hornetsecurity\.com|cloud-security\.net)", _held),
    "INKY": (r"shared\.outlook\.inky\.com", _held),
    "Intermedia": (r"url\.emailprotection\.link", _held),
    "Libraesva": (r"urlsand\.esvalabs\.com", _held),
    "Mimecast": (rf"protect(-\w+)?\.mimecast(-offshore)?\.com|{_UNDER}mimecastprotect\.com", _held),
    "Sophos": (_UNDER + r"protection\.sophos\.com", _held),
    "Symantec": (r"clicktime\.symantec\.com", _held),
    "TitanHQ": (r"linklock\.titanhq\.com", _held),
    "Trellix": (r"protect\d*(\.\w+)?\.fireeye(gov)?\.com", _held),
    "Trend Micro": (r"[\w-]*(ctp|urlprotect)\.trendmicro\.com", _held),
    "Trustwave": (r"scanmail\.trustwave\.com", _held),
    "Vade": (r"(antiphishing|m365\.\w+)\.vadesecure\.com", _held),
    "Zix": (r"link\.edgepilot\.com", _held),
}
_SITES: _Wrappers = {
    "Google": (r"(www\.)?google\.(com|(com?\.)?[a-z]{2})", _google),
    "Google Translate": (r"translate\.google\.(com|(com?\.)?[a-z]{2})", _at("/", "u")),
    "Teams Safe Links": (r"statics\.(\w+\.)?teams\.(cdn\.office\.net|microsoft\.us)", _at("/evergreen-assets/", "url")),
    "Bing": (r"(www\.)?bing\.com", _bing),
    "Facebook": (r"(lm?|www)\.facebook\.com", _at("/l.php?", "u")),
    "Instagram": (r"l\.instagram\.com", _at("/?", "u")),
    "LinkedIn": (r"www\.linkedin\.com", _at("/redir/", "url")),
    "Slack": (r"slack-redir\.net", _at("/link?", "url")),
    "YouTube": (r"(www\.|m\.)?youtube\.com", _at("/redirect?", "q")),
}
_WRAPPERS = _GATEWAYS | _SITES

WRAPPER_NAMES = frozenset(
    """outlook office365 apps proofpoint urldefense urlisolation cudasvc checkpoint avanan url-protection cisco linkscan
    egress blackspider fortimailcloud hornetsecurity cloud-security inky emailprotection esvalabs mimecast
    mimecast-offshore mimecastprotect sophos symantec titanhq fireeye fireeyegov trendmicro trustwave vadesecure
    edgepilot google office microsoft bing facebook instagram linkedin slack-redir youtube""".split()  # noqa: SIM905
)
"""The names of the wrappers' domains, so that other links cost only one look-up."""
