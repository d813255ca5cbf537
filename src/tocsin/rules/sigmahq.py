"""SigmaHQ's rules at one commit. They are their authors' work under the Detection Rule License, and do not ship."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import msgspec
import platformdirs

from tocsin.errors import TocsinError
from tocsin.intake import limits
from tocsin.intake.output import replacing

COMMIT = "8eaafff1f2845a696050e05e72ba1140ee190698"
# Of the rules, not of the archive: GitHub does not promise that an archive's bytes stay the same.
DIGEST = "a4b9fea08e89949e4a2cbb780a1c4e859775c244ca164b1ddff7b77e971664d4"
URL = f"https://codeload.github.com/SigmaHQ/sigma/tar.gz/{COMMIT}"
LICENCE = "Detection Rule License 1.1"

_RULE = re.compile(r"(?:[^/]+/)??(rules(?:-emerging-threats|-threat-hunting)?/.+\.yml)")
_MOST_BYTES = limits.GIB
_MOST_RULE_BYTES = 64 * limits.MIB


def location() -> Path:
    return platformdirs.user_data_path("tocsin", appauthor=False) / "rules" / f"sigmahq-{DIGEST[:16]}.msgpack"


def digest_of(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, content in sorted(files.items()):
        digest.update(b"%s\0%d\0%s" % (name.encode(errors="replace"), len(content), content))
    return digest.hexdigest()


def stored() -> dict[str, bytes]:
    try:
        files = msgspec.msgpack.decode(location().read_bytes(), type=dict[str, bytes])
    except OSError, msgspec.DecodeError:
        files = {}
    if digest_of(files) != DIGEST:
        raise TocsinError(f"{location()} is damaged: run `tocsin rules pull` again, or delete it")
    return files


def rules_in(stream: IO[bytes]) -> dict[str, bytes]:
    """Those in a tar archive of the repository."""
    import tarfile

    files, size = {}, 0
    with tarfile.open(fileobj=stream, mode="r|*") as archive:
        for entry in archive:
            rule = _RULE.fullmatch(entry.name) if entry.isfile() else None
            size += entry.size if rule else 0
            if entry.offset_data + entry.size > _MOST_BYTES or size > _MOST_RULE_BYTES:
                raise tarfile.TarError("it is far larger than the rules are")
            if rule and (content := archive.extractfile(entry)):
                files[rule[1]] = content.read()
    return files


def pull(origin: str = URL) -> Path:
    """From a URL, or from a copy of the archive on disk. What was there before stays unless all is well."""
    import tarfile
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(origin, timeout=60) if re.match("https?://", origin) else Path(origin).open("rb") as stream:
            files = rules_in(stream)
    except (OSError, EOFError, ValueError, HTTPException, tarfile.TarError) as error:
        raise TocsinError(f"cannot fetch {origin}: {getattr(error, 'reason', error)}") from error
    if digest_of(files) != DIGEST:
        raise TocsinError(f"{origin} does not hold SigmaHQ's rules of commit {COMMIT[:12]}: their digest differs")
    location().parent.mkdir(parents=True, exist_ok=True)
    with replacing(location()) as draft:
        draft.write_bytes(msgspec.msgpack.encode(files))
    return location()
