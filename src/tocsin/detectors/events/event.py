"""The one form that every log format is turned into, and the meaning of each event id."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from sys import intern
from typing import Any, Literal

from msgspec import Struct

Action = Literal[
    "start", "exit", "write", "delete", "execute", "backdate", "permissions", "key", "set", "unset",
    "connect", "lookup", "script", "cleared", "service", "logon", "failed logon",
]  # fmt: skip
Fields = Mapping[str, Any]

FILE_ACTIONS = frozenset({"write", "delete", "execute", "backdate", "permissions"})
REGISTRY_ACTIONS = frozenset({"key", "set", "unset"})
NETWORK_ACTIONS = frozenset({"connect", "lookup"})
# These name no process, so they can only back up what a process tree shows.
HOST_ACTIONS = frozenset({"cleared", "service", "logon", "failed logon"})

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PLAIN_EPOCH = _EPOCH.replace(tzinfo=None)
_MICROSECOND = timedelta(microseconds=1)


class Event(Struct, gc=False):
    """`time` is in microseconds since 1970. `text` is a command line, a script or a registry value; -1 is no pid."""

    action: Action
    pid: int = -1
    image: str = ""
    target: str = ""
    text: str = ""
    parent_pid: int = -1
    parent_image: str = ""
    sha256: str = ""
    time: int = 0
    zoned: bool = True
    host: str = ""
    channel: str = ""
    code: int = 0
    record: int = 0
    source: str = ""
    recording: str = ""
    label: str = ""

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


def number(value: Any) -> int:
    """An id or a mask, which Security writes in hexadecimal and Sysmon in decimal."""
    if value in (None, "", "-"):
        return -1
    if not isinstance(value, int):
        # Through a float, as spreadsheets and JSON tools write 4688.0 and 4.688E3.
        value = int(value, 16) if str(value)[:2].lower() == "0x" else int(float(value))
    if not -(1 << 63) <= value < 1 << 64:
        raise ValueError("the number is out of range")
    return int(value)


def _text(fields: Fields, name: str) -> str:
    value = fields.get(name)
    return "" if value is None or value in ("-", "?") else intern(str(value))


def _sysmon(action: Action, target: str = "", text: str = "") -> Callable[[Fields], Event]:
    return lambda fields: Event(
        action, number(fields.get("ProcessId")), _text(fields, "Image"), _text(fields, target), _text(fields, text)
    )


@lru_cache(maxsize=4096)
def _sha256(hashes: str) -> str:
    return hashes.partition("SHA256=")[2][:64].lower()


def _start(pid: str, image: str, parent_pid: str, parent_image: str) -> Callable[[Fields], Event]:
    return lambda fields: Event(
        "start",
        number(fields[pid]),
        intern(fields[image]),
        "",
        _text(fields, "CommandLine"),
        number(fields.get(parent_pid)),
        _text(fields, parent_image),
        _sha256(fields.get("Hashes") or ""),
    )


def _sysmon_key(fields: Fields) -> Event:
    return (_KEY_DELETED if _text(fields, "EventType").startswith("Delete") else _KEY_CREATED)(fields)


def _security(action: Action, fields: Fields) -> Event:
    return Event(action, number(fields.get("ProcessId")), _text(fields, "ProcessName"), _text(fields, "ObjectName"))


def _object_access(fields: Fields) -> Event | None:
    """What an access mask allows beyond reading. The low bits mean different things for keys and files."""
    mask, name = max(number(fields.get("AccessMask")), 0), _text(fields, "ObjectName")
    in_registry = name.upper().startswith("\\REGISTRY\\")
    if fields.get("ObjectType") not in (None, "File", "Key") or name.startswith("\\Device\\"):
        return None
    action = next((action for bits, action in (_KEY_RIGHTS if in_registry else _FILE_RIGHTS) if mask & bits), None)
    return _security(action, fields) if action else None


def _value_change(fields: Fields) -> Event:
    event = _security("unset" if fields.get("OperationType") == "%%1906" else "set", fields)
    if value_name := _text(fields, "ObjectValueName"):
        event.target = intern(f"{event.target}\\{value_name}")
    event.text = _text(fields, "NewValue")
    return event


def _logon(action: Action) -> Callable[[Fields], Event]:
    return lambda fields: Event(action, target=_text(fields, "IpAddress"), text=_text(fields, "LogonType"))


_KEY_CREATED, _KEY_DELETED = _sysmon("key", "TargetObject"), _sysmon("unset", "TargetObject")
_KEY_RIGHTS: tuple[tuple[int, Action], ...] = ((0x10000, "unset"), (0xC0000, "permissions"), (2, "set"), (4, "key"))
_FILE_RIGHTS: tuple[tuple[int, Action], ...] = (
    (0x10040, "delete"),
    (0xC0000, "permissions"),
    (6, "write"),
    (32, "execute"),
)

MEANINGS: dict[tuple[str, int], Callable[[Fields], Event | None]] = {
    ("Sysmon", 1): _start("ProcessId", "Image", "ParentProcessId", "ParentImage"),
    ("Sysmon", 2): _sysmon("backdate", "TargetFilename"),
    ("Sysmon", 3): _sysmon("connect", "DestinationIp", "DestinationPort"),
    ("Sysmon", 5): _sysmon("exit"),
    ("Sysmon", 11): _sysmon("write", "TargetFilename"),
    ("Sysmon", 12): _sysmon_key,
    ("Sysmon", 13): _sysmon("set", "TargetObject", "Details"),
    ("Sysmon", 14): _sysmon("set", "TargetObject", "NewName"),
    ("Sysmon", 15): _sysmon("write", "TargetFilename"),
    ("Sysmon", 22): _sysmon("lookup", "QueryName"),
    ("Sysmon", 23): _sysmon("delete", "TargetFilename"),
    ("Sysmon", 26): _sysmon("delete", "TargetFilename"),
    ("Security", 4688): _start("NewProcessId", "NewProcessName", "ProcessId", "ParentProcessName"),
    ("Security", 4689): lambda fields: _security("exit", fields),
    ("Security", 4663): _object_access,
    ("Security", 4657): _value_change,
    ("Security", 4660): lambda fields: _security("delete", fields),
    ("Security", 4670): lambda fields: _security("permissions", fields),
    ("Security", 4624): _logon("logon"),
    ("Security", 4625): _logon("failed logon"),
    ("Security", 1102): lambda _: Event("cleared"),
    ("System", 7045): lambda fields: Event("service", -1, "", _text(fields, "ServiceName"), _text(fields, "ImagePath")),
    ("PowerShell", 4104): lambda fields: Event(
        "script", number(fields.get("ExecutionProcessId")), text=_text(fields, "ScriptBlockText")
    ),
}
