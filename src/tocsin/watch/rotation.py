"""Finding the files that a log was before it was rotated."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_PACKED = r"(\.(?:gz|bz2|xz|zst))?"
_HIGHEST_COUNTER = 999


class Neighbour(NamedTuple):
    """A file beside the log. They sort oldest first. If `is_rotated`, it has the log's name, numbered or dated."""

    modified: int
    order: int
    path: Path
    is_rotated: bool


def neighbours(log: Path, inode: int) -> list[Neighbour]:
    """The files whose names begin like the log's, and the one with the `inode` that was last read, oldest first."""
    name, stem, suffix = map(re.escape, (log.name, log.stem, log.suffix))
    rotated = re.compile(rf"(?:{name}[._-](\d[\d._:T-]*)|{stem}[._-](\d[\d._:T-]*){suffix}){_PACKED}")
    paths, found = [], []
    with suppress(OSError):
        paths = list(log.parent.iterdir())
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            if path == log or not path.is_file() or not (path.name.startswith(log.stem) or status.st_ino == inode):
                continue
            match = rotated.fullmatch(path.name)
            if match and match[3] and path.with_suffix("").exists():
                continue  # It is still being compressed.
            # Where the clock cannot tell two apart, a higher counter is older and a higher date is newer.
            number = int(re.sub(r"\D", "", match[1] or match[2])) if match else 0
            order = -number if number <= _HIGHEST_COUNTER else number
            found.append(Neighbour(status.st_mtime_ns, order, path, bool(match)))
    return sorted(found)
