"""An event's fields from its rendered message, in any language: values are told apart by order and form, not label."""

import re
from functools import cache
from typing import Any

from tocsin.rules.sigma.windows import VALUE_DELETED

_LABEL = r"[^:：\n]{1,80}[:：]"
# A command line can run over several lines, up to the next label or an empty line.
_SYSMON_FIELD = re.compile(r"^([A-Z][A-Za-z]+): ?(.*(?:\n(?![A-Z][A-Za-z]+:(?: |$)).*)*)", re.MULTILINE)
_VALUE = re.compile(rf"^{_LABEL}(?: ?\t+| {{2,}})(.*(?:\n(?!{_LABEL}(?: ?\t| {{2}}|$)).+)*)", re.MULTILINE)
_HEX = re.compile(r"0x[0-9a-fA-F]+")
_SUBJECT = "SubjectUserSid SubjectUserName SubjectDomainName SubjectLogonId"
_ACCOUNT = f"{_SUBJECT} TargetSid TargetUserName TargetDomainName"
_LOGON_END = (
    "ProcessId ProcessName WorkstationName IpAddress IpPort LogonProcessName AuthenticationPackageName "
    "TransmittedServices LmPackageName KeyLength"
)
# The values that every version of Windows has in the same place. Those after "..." count from the end.
_ORDER = {
    **dict.fromkeys((104, 1006, 1007, 1008, 1015, 1116, 1117, 1118, 1119, 4104, 5001, 5010, 5012), ""),
    1102: _SUBJECT,
    4624: f"{_SUBJECT} LogonType ... {_LOGON_END}",
    4625: f"{_SUBJECT} LogonType TargetUserSid TargetUserName TargetDomainName - Status SubStatus ... {_LOGON_END}",
    4648: f"{_SUBJECT} - TargetUserName TargetDomainName - TargetServerName - ProcessId ProcessName IpAddress",
    4657: f"{_SUBJECT} ObjectName ObjectValueName - - ProcessId ProcessName - - NewValueType NewValue",
    4660: f"{_SUBJECT} - - ProcessId ProcessName",
    4663: f"{_SUBJECT} - - ObjectName ... ProcessId ProcessName - AccessMask",
    4670: f"{_SUBJECT} - - ObjectName - ProcessId ProcessName",
    4688: _SUBJECT,
    4689: f"{_SUBJECT} ProcessId ProcessName",
    4697: f"{_SUBJECT} ServiceName ServiceFileName",
    4698: f"{_SUBJECT} TaskName TaskContent",
    4699: f"{_SUBJECT} TaskName",
    **dict.fromkeys((4720, 4722, 4723, 4724, 4726, 4743), _ACCOUNT),
    **dict.fromkeys(
        (4728, 4729, 4732, 4733, 4756, 4757),
        f"{_SUBJECT} MemberSid MemberName TargetSid TargetUserName TargetDomainName",
    ),
    4740: f"{_SUBJECT} TargetSid TargetUserName",
    4771: "TargetSid TargetUserName ServiceName IpAddress IpPort TicketOptions Status PreAuthType",
    4776: "PackageName TargetUserName Workstation Status",
    5140: f"{_SUBJECT} ObjectType IpAddress IpPort ShareName ShareLocalPath AccessMask",
    5145: f"{_SUBJECT} ObjectType IpAddress IpPort ShareName ShareLocalPath RelativeTargetName AccessMask",
    7045: "ServiceName ImagePath",
}
_CHANNELS = ("Security", "System", "PowerShell", "Defender")
_SYSTEM_SESSION = "0x3e7"


def _process_start(own: list[str]) -> dict[str, str]:
    # Newer versions have a second subject, a mandatory label and the parent's name.
    own = own if _HEX.fullmatch(own[0]) else own[4:]
    parent = 3 if _HEX.fullmatch(own[3]) else 4
    rest = dict(zip(("ParentProcessName", "CommandLine")[4 - parent :], own[parent + 1 :], strict=False))
    return {"NewProcessId": own[0], "NewProcessName": own[1], "ProcessId": own[parent], **rest}


def _new_logon(own: list[str]) -> dict[str, str]:
    last = [bool(_HEX.fullmatch(value)) for value in own].index(True)
    names = ("TargetUserSid", "TargetUserName", "TargetDomainName", "TargetLogonId")
    return dict(zip(names, own[last - 3 : last + 1], strict=True))


def fields_in(message: str, channel: str, code: int) -> dict[str, Any]:
    """Only `Message` for the types of event whose order is not known."""
    message = message.replace("\r\n", "\n")
    if channel == "Sysmon":
        # The first of each, so that a line inside a command cannot replace a field before it.
        return {name: value.strip() for name, value in reversed(_SYSMON_FIELD.findall(message))} or {"Message": message}
    if channel not in _CHANNELS or code not in _ORDER:
        return {"Message": message}
    if not _ORDER[code]:
        return {"ScriptBlockText": message.partition("\n")[2]} if code == 4104 else {"Description": message}
    values = [value.strip() for value in _VALUE.findall(message)]
    # In these a heading ends in a tab, and so looks like a label without a value.
    if code in (5140, 5145) and not values[4]:
        del values[4]
    first, _, last = (names.split() for names in _ORDER[code].partition("..."))
    fields = dict(zip(first, values[: len(first)], strict=True)) | dict(zip(last[::-1], values[::-1], strict=False))
    fields.pop("-", None)
    if code in (4688, 4624):
        fields |= (_process_start if code == 4688 else _new_logon)(values[4:])
    # The operation is worded in the machine's language. A value that is left without a type was deleted.
    if fields.get("NewValueType") in ("", "-"):
        fields["OperationType"] = VALUE_DELETED
    # A message may give a name in the machine's language where the record has a SID.
    if fields.get("SubjectLogonId", "").lower() == _SYSTEM_SESSION:
        fields["SubjectUserSid"] = "S-1-5-18"
    return fields


@cache
def telltale_fields(channel: str, code: int) -> frozenset[str]:
    """An export that lacks one of these has left fields in the message."""
    if channel == "Sysmon":
        return frozenset({"SourceProcessId" if code in (8, 10) else "ProcessId"})
    names = _ORDER.get(code, "").split() if channel in _CHANNELS else []
    own = {4104: ["ScriptBlockText"], 4688: ["NewProcessId", "ProcessId"]}.get(code, names[-1:])
    return frozenset([*own, *(name for name in names if name == "ProcessId")])
