"""The device tables of Defender's advanced hunting, as the Sysmon and Security events that they correspond to."""

from typing import Any

from tocsin.detectors.events.reading.log import Header, Log

_BY_PROCESS = {"ProcessId": "InitiatingProcessId", "Image": "InitiatingProcessFolderPath"}
_START = {
    "ProcessId": "ProcessId",
    "CommandLine": "ProcessCommandLine",
    "OriginalFileName": "ProcessVersionInfoOriginalFileName",
    "Description": "ProcessVersionInfoFileDescription",
    "Product": "ProcessVersionInfoProductName",
    "Company": "ProcessVersionInfoCompanyName",
    "IntegrityLevel": "ProcessIntegrityLevel",
    "ParentProcessId": "InitiatingProcessId",
    "ParentImage": "InitiatingProcessFolderPath",
    "ParentCommandLine": "InitiatingProcessCommandLine",
}
_CONNECTION = _BY_PROCESS | {
    "DestinationIp": "RemoteIP",
    "DestinationPort": "RemotePort",
    "DestinationHostname": "RemoteUrl",
    "SourceIp": "LocalIP",
    "SourcePort": "LocalPort",
}
_LOGON = {
    "TargetUserName": "AccountName",
    "TargetDomainName": "AccountDomain",
    "TargetUserSid": "AccountSid",
    "TargetLogonId": "LogonId",
    "IpAddress": "RemoteIP",
    "WorkstationName": "RemoteDeviceName",
    "AuthenticationPackageName": "Protocol",
}
_VALUE = _BY_PROCESS | {"Details": "RegistryValueData"}
# For each action: the event id, its fields' columns, the field that takes the file or key, and its fixed fields.
_ACTIONS: dict[str, tuple[int, dict[str, str], str, dict[str, str]]] = {
    "ProcessCreated": (1, _START, "Image", {}),
    **dict.fromkeys(
        ("ConnectionSuccess", "ConnectionFailed", "ConnectionRequest"), (3, _CONNECTION, "", {"Initiated": "true"})
    ),
    "ImageLoaded": (7, _BY_PROCESS, "ImageLoaded", {}),
    **dict.fromkeys(("FileCreated", "FileModified", "FileRenamed"), (11, _BY_PROCESS, "TargetFilename", {})),
    "FileDeleted": (26, _BY_PROCESS, "TargetFilename", {}),
    "RegistryKeyCreated": (12, _BY_PROCESS, "TargetObject", {"EventType": "CreateKey"}),
    "RegistryKeyDeleted": (12, _BY_PROCESS, "TargetObject", {"EventType": "DeleteKey"}),
    "RegistryValueDeleted": (12, _BY_PROCESS, "TargetObject", {"EventType": "DeleteValue"}),
    "RegistryValueSet": (13, _VALUE, "TargetObject", {"EventType": "SetValue"}),
    "LogonSuccess": (4624, _LOGON, "", {}),
    "LogonFailed": (4625, _LOGON, "", {}),
}
_LOGON_TYPES = {
    "Interactive": 2,
    "Network": 3,
    "Batch": 4,
    "Service": 5,
    "Unlock": 7,
    "NetworkCleartext": 8,
    "NewCredentials": 9,
    "RemoteInteractive": 10,
    "CachedInteractive": 11,
}
COLUMNS = {
    *(column for _, columns, _, _ in _ACTIONS.values() for column in columns.values()),
    *("ActionType", "DeviceName", "ReportId", "FolderPath", "FileName", "LogonType", "SHA1", "SHA256", "MD5"),
    *("RegistryKey", "RegistryValueName", "PreviousRegistryKey", "PreviousRegistryValueName"),
    *("InitiatingProcessAccountName", "InitiatingProcessAccountDomain"),
}


def _object(row: dict[str, Any]) -> str:
    if key := row.get("RegistryKey") or row.get("PreviousRegistryKey"):
        key = key.replace("HKEY_LOCAL_MACHINE", "HKLM").replace("HKEY_CURRENT_USER", "HKU")
        return "\\".join(filter(None, (key, row.get("RegistryValueName") or row.get("PreviousRegistryValueName"))))
    # Some tables' folder has the file's name in it.
    folder, name = row.get("FolderPath") or "", row.get("FileName") or ""
    return folder if folder.lower().endswith(name.lower()) else f"{folder}\\{name}"


def add(log: Log, row: dict[str, Any]) -> None:
    time, host, action = row.get("Timestamp") or row["TimeGenerated"], row.get("DeviceName"), row["ActionType"]
    if action not in _ACTIONS:
        log.add(Header(f"Defender's hunting ({action})", 0, host), time, row.get("ReportId"), row)
        return
    code, columns, object_field, fixed = _ACTIONS[action]
    fields = {name: value for name, value in row.items() if name not in ("Timestamp", "TimeGenerated")}
    fields |= {name: row.get(column) for name, column in columns.items()} | fixed
    if object_field:
        fields[object_field] = _object(row)
    accounts = {"User": "", "ParentUser": "InitiatingProcess"} if code == 1 else {"User": "InitiatingProcess"}
    for field, whose in accounts.items():
        if name := row.get(f"{whose}AccountName"):
            fields[field] = f"{row.get(f'{whose}AccountDomain')}\\{name}"
    fields["Hashes"] = ",".join(f"{name}={row[name]}" for name in ("SHA1", "MD5", "SHA256") if row.get(name))
    if columns is _LOGON:
        fields["LogonType"] = _LOGON_TYPES.get(row.get("LogonType", ""), 0)
    log.add(Header("Security" if columns is _LOGON else "Sysmon", code, host), time, row.get("ReportId"), fields)
