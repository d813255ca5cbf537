"""The one form that every log format is turned into."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from tocsin.rules.sigma.compiled import field_key

Action = Literal[
    "start", "exit", "write", "delete", "execute", "backdate", "permissions", "key", "set", "unset",
    "connect", "lookup", "script", "other",
]  # fmt: skip

FILE_ACTIONS = frozenset({"write", "delete", "execute", "backdate", "permissions"})
REGISTRY_ACTIONS = frozenset({"key", "set", "unset"})
NETWORK_ACTIONS = frozenset({"connect", "lookup"})

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PLAIN_EPOCH = _EPOCH.replace(tzinfo=None)
_MICROSECOND = timedelta(microseconds=1)


class Shape(Struct, eq=False, gc=False):
    """What many events of one file share: their type, their machine and the names of their fields."""

    source: str
    channel: str
    """The short name, from `channel_of`."""
    code: int
    host: str
    names: tuple[str, ...]
    positions: dict[str, int]
    shared: dict[str, str]
    """The fields of the record's header. These and `positions` are by `field_key`."""
    has_only_a_message: bool = False

    @property
    def full_channel(self) -> str:
        return self.shared.get("channel") or self.shared.get("providername", "")


class Event(Struct, eq=False, gc=False):
    """A record with all its `values`, which end in one empty text to stand for any field that it lacks.

    `time` is in microseconds since 1970. The fields from `action` to `parent_image` say what a process did, alike for
    Sysmon and Security. `text` is a command line, a script or a registry value; -1 is no pid.
    """

    shape: Shape
    values: tuple[str, ...]
    time: int
    record: int
    action: Action = "other"
    pid: int = -1
    image: str = ""
    target: str = ""
    text: str = ""
    parent_pid: int = -1
    parent_image: str = ""
    zoned: bool = True
    recording: str = ""
    label: str = ""

    def __getitem__(self, name: str) -> str:
        """Empty where the field is missing or holds Windows' dash."""
        value = self.values[self.shape.positions.get(field_key(name), -1)]
        return "" if value == "-" else value

    def first_of(self, names: Iterable[str]) -> str:
        return next(filter(None, map(self.__getitem__, names)), "")

    @property
    def moment(self) -> datetime:
        moment = _EPOCH + self.time * _MICROSECOND
        return moment if self.zoned else moment.replace(tzinfo=None)


def microseconds(text: str) -> int:
    """Windows writes event times in UTC, with or without saying so."""
    moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    if not 1600 < moment.year < 9999:
        raise ValueError("the time is out of range")
    return (moment - (_EPOCH if moment.tzinfo else _PLAIN_EPOCH)) // _MICROSECOND


@lru_cache(maxsize=1 << 14)
def number(value: str | float | None) -> int:
    """An id or a mask, which Security writes in hexadecimal and Sysmon in decimal."""
    if value is None or value in ("", "-"):
        return -1
    if not isinstance(value, int):
        # Through a float, as spreadsheets and JSON tools write 4688.0 and 4.688E3.
        value = int(str(value), 16) if str(value)[:2].lower() == "0x" else int(float(value))
    if not -(1 << 63) <= value < 1 << 64:
        raise ValueError("the number is out of range")
    return value
