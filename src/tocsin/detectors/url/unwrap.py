"""The targets of links that mail filters and search engines have wrapped. A wrapper is known by its host alone."""

import base64
import re
import string
from collections.abc import Callable
from urllib.parse import parse_qs, unquote

_GOOGLE = re.compile(r"(www\.)?google\.(com|(com?\.)?[a-z]{2})")
_SAFE_LINKS = re.compile(r"([a-z0-9-]+\.)?safelinks\.protection\.(outlook\.(com|cn)|office365\.us|apps\.mil)")
_PROOFPOINT = re.compile(r"urldefense\.(proofpoint\.com|com|us)")
_PROOFPOINT_3 = re.compile(r"/v3/__(.+?)__;([\w-]*)!")
_RUN_LENGTHS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"

WRAPPER_NAMES = frozenset({"google", "outlook", "office365", "apps", "proofpoint", "urldefense"})
"""The names of the wrappers' domains, so that other links cost only one look-up."""


class RivalTargetsError(Exception):
    """Nobody outside knows which of them the wrapper follows."""


def unwrap(host: str, rest: str) -> tuple[str, str] | None:
    """The wrapper's name and the link inside it. `rest` is the path, query and fragment."""
    for name, pattern, target_of in _WRAPPERS:
        if pattern.fullmatch(host) and (target := target_of(rest)):
            return name, target
    return None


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


_WRAPPERS: tuple[tuple[str, re.Pattern[str], Callable[[str], str | None]], ...] = (
    ("Safe Links", _SAFE_LINKS, lambda rest: _parameter(rest, "url")),
    ("Proofpoint", _PROOFPOINT, _proofpoint),
    ("Google", _GOOGLE, _google),
)
