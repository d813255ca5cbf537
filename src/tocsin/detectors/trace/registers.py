"""Register traces: JSON Lines with one API call a line, as docs/trace.md describes them."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from tocsin.detectors.trace.trace import REGISTERS, Trace
from tocsin.findings import Coverage


class _Call(Struct, gc=False):
    api: str
    before: dict[str, int | str] = {}
    after: dict[str, int | str] = {}


_DECODER = msgspec.json.Decoder(_Call)


def _values(api: str, moment: str, registers: dict[str, int | str]) -> list[str]:
    """Of a 64-bit register, the low half counts."""
    return [
        f"{api}:{register}:{moment}={(value if isinstance(value, int) else int(value, 16)) & 0xFFFFFFFF:#x}"
        for name, value in registers.items()
        if (register := "e" + name.lower()[1:]) in REGISTERS
    ]


def read_registers(name: str, lines: Iterable[str], coverage: Coverage) -> Trace:
    calls: list[str] = []
    values: set[str] = set()
    for line in filter(str.strip, lines):
        try:
            call = _DECODER.decode(line)
            api = "_".join(call.api.split())
            values.update(_values(api, "before", call.before), _values(api, "after", call.after))
        except ValueError, RecursionError:
            coverage.skip(1, "some lines are not API calls with registers")
        else:
            calls.append(api)
    return Trace(name, calls, sorted(values))
