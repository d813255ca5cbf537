"""JSON Lines, written as the scan goes."""

from collections.abc import Iterable
from typing import IO

import msgspec

from tocsin.findings import Record
from tocsin.render.inert import UNPRINTABLE

_ENCODER = msgspec.json.Encoder()


def json_line(value: object) -> str:
    """JSON that is also safe on a terminal, where the format would allow some controls unescaped."""
    line = _ENCODER.encode(value).decode()
    if not line.isascii():
        line = UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)
    return line + "\n"


def write(records: Iterable[Record], out: IO[str]) -> None:
    out.writelines(map(json_line, records))
