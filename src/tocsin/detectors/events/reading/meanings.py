"""Which process each type of event is about, and what that process did."""

from collections.abc import Callable
from typing import NamedTuple

from tocsin.detectors.events.reading.event import Action, Event, number
from tocsin.rules.sigma.windows import VALUE_DELETED

LOGGER_PID = "ExecutionProcessId"
"""The process that wrote the record. PowerShell writes its own."""

_KEY_RIGHTS: tuple[tuple[int, Action], ...] = ((0x10000, "unset"), (0xC0000, "permissions"), (2, "set"), (4, "key"))
_FILE_RIGHTS: tuple[tuple[int, Action], ...] = (
    (0x10040, "delete"),
    (0xC0000, "permissions"),
    (6, "write"),
    (32, "execute"),
)


class Meaning(NamedTuple):
    """The names of the fields that fill an event's own. `refine` settles what depends on other values."""

    action: Action = "other"
    pid: str = ""
    image: str = ""
    target: str = ""
    text: str = ""
    parent_pid: str = ""
    parent_image: str = ""
    refine: Callable[[Event], None] | None = None


def _key_change(event: Event) -> None:
    event.action = "unset" if event["EventType"].startswith("Delete") else "key"


def _object_access(event: Event) -> None:
    """What an access mask allows beyond reading. The low bits mean different things for keys and files."""
    if event["ObjectType"] in ("", "File", "Key") and not event.target.startswith("\\Device\\"):
        mask = max(number(event["AccessMask"]), 0)
        rights = _KEY_RIGHTS if event.target.upper().startswith("\\REGISTRY\\") else _FILE_RIGHTS
        event.action = next((action for bits, action in rights if mask & bits), "other")


def _value_change(event: Event) -> None:
    event.action = "unset" if event["OperationType"] == VALUE_DELETED else "set"
    event.target = "\\".join(filter(None, (event.target, event["ObjectValueName"])))


def _sysmon(action: Action, target: str = "", text: str = "") -> Meaning:
    return Meaning(action, "ProcessId", "Image", target, text)


def _security(action: Action, text: str = "") -> Meaning:
    return Meaning(action, "ProcessId", "ProcessName", "ObjectName", text)


MEANINGS = {
    ("Sysmon", 1): Meaning("start", "ProcessId", "Image", "", "CommandLine", "ParentProcessId", "ParentImage"),
    ("Sysmon", 2): _sysmon("backdate", "TargetFilename"),
    ("Sysmon", 3): _sysmon("connect", "DestinationIp", "DestinationPort"),
    ("Sysmon", 5): _sysmon("exit"),
    ("Sysmon", 7): _sysmon("other", "ImageLoaded"),
    ("Sysmon", 11): _sysmon("write", "TargetFilename"),
    ("Sysmon", 12): _sysmon("key", "TargetObject")._replace(refine=_key_change),
    ("Sysmon", 13): _sysmon("set", "TargetObject", "Details"),
    ("Sysmon", 14): _sysmon("set", "TargetObject", "NewName"),
    ("Sysmon", 15): _sysmon("write", "TargetFilename"),
    ("Sysmon", 22): _sysmon("lookup", "QueryName"),
    **{("Sysmon", code): Meaning("other", "SourceProcessId", "SourceImage", "TargetImage") for code in (8, 10)},
    **{("Sysmon", code): _sysmon("other", "PipeName") for code in (17, 18)},
    **{("Sysmon", code): _sysmon("delete", "TargetFilename") for code in (23, 26)},
    **{("Sysmon", code): _sysmon("other", "TargetFilename") for code in (9, 24, 25, 27, 28, 29)},
    ("Security", 4688): Meaning(
        "start", "NewProcessId", "NewProcessName", "", "CommandLine", "ProcessId", "ParentProcessName"
    ),
    ("Security", 4689): _security("exit"),
    ("Security", 4663): _security("other")._replace(refine=_object_access),
    ("Security", 4657): _security("set", "NewValue")._replace(refine=_value_change),
    ("Security", 4660): _security("delete"),
    ("Security", 4670): _security("permissions"),
    **{("Security", code): _security("other") for code in (4656, 4673, 4703)},
    ("Security", 5156): Meaning("other", "ProcessId", "Application", "DestAddress"),
    ("PowerShell", 4103): Meaning("other", LOGGER_PID),
    ("PowerShell", 4104): Meaning("script", LOGGER_PID, text="ScriptBlockText"),
}
