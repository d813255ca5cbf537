"""Any table could be anything, so this kind is never guessed."""

import re

from tocsin.intake.source import Source

_ARFF = re.compile(r"^\s*@relation\b", re.IGNORECASE | re.MULTILINE)


def recognise(source: Source, forced: bool) -> str | None:
    if not forced:
        return None
    if source.head.startswith(b"PAR1"):
        return "parquet"
    if source.head.startswith(b"\x93NUMPY"):
        return "npy"
    if not source.head_text.strip():
        return None
    return "arff" if _ARFF.search(source.head_text) else "csv"


def group(source: Source, format: str) -> str | None:
    """An npz file arrives as a zip archive of arrays, which are the columns of one table."""
    return source.folder if format == "npy" and source.folder.endswith("!") else None
