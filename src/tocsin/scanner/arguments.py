"""Telling links from paths among a scan's inputs."""

import os
import re
from collections.abc import Iterable

import msgspec

from tocsin.detectors import KIND_OF_LINKS
from tocsin.detectors.base import Part, Recording
from tocsin.findings import Coverage
from tocsin.intake.source import Source
from tocsin.intake.walk import Input, is_store

_SCHEME = re.compile(r"\s*<?([a-z][a-z0-9+.-]+://|(https?|hxxps?|data|javascript|blob|mailto):)", re.IGNORECASE)
_DEFANGED = re.compile(r"[\[({] ?(\.|dot|:|://) ?[\])}]", re.IGNORECASE)
_HOST = re.compile(r"www\.|([\w-]+\.)+([a-z]{2,}/|(com|net|org)$)", re.IGNORECASE)


def is_link(given: Input, kind: str | None) -> bool:
    """A link has a scheme, is defanged, or comes with the kind `url` and is no file."""
    if not isinstance(given, str) or given == "-" or is_store(given):
        return False
    if _SCHEME.match(given):
        return True
    return bool(kind == KIND_OF_LINKS.name or _DEFANGED.search(given)) and not os.path.lexists(given)


def may_be_a_link(given: str) -> bool:
    """It was taken for a missing file, and starts as a host name does."""
    return bool(_HOST.match(given)) and not is_link(given, None) and not os.path.lexists(given.partition("/")[0])


def link_recording(links: Iterable[str], name: str = "<arguments>") -> Recording:
    """Links given as text. They travel as a JSON array, so that none can be split or taken for a header."""
    content = msgspec.json.encode([link.encode(errors="backslashreplace").decode() for link in links])
    kind = KIND_OF_LINKS.name
    return Recording(kind, [Part(Source(name, content), "arguments", Coverage(kind=kind, source=name))])
