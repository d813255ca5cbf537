"""Which Windows events each of Sigma's log sources stands for, and under which names their fields appear.

A category has Sysmon's field names, so the Security log's events are translated into those.
"""

import html
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from tocsin.rules.sigma.compiled import field_key

_CHANNELS = {
    "Sysmon": ("sysmon",),
    "Security": ("security", "security-auditing", "eventlog"),
    "System": ("system", "service control manager"),
    "PowerShell": ("powershell", "powershellcore"),
    "Application": ("application",),
    "Defender": ("windows defender",),
}
_SHORT_NAMES = {name: channel for channel, names in _CHANNELS.items() for name in names}


@lru_cache(maxsize=1024)
def channel_of(name: str) -> str:
    """One short name for a channel and for its provider."""
    stem = name.strip().lower().removeprefix("microsoft-windows-").removesuffix("/operational")
    return _SHORT_NAMES.get(stem, stem)


class Made(NamedTuple):
    """A field that is computed from others. It is missing where the first of them is."""

    function: Callable[..., str | None]
    fields: tuple[str, ...]


class Feed(NamedTuple):
    """Events that belong to a source. With `only`, just those for which it gives a value."""

    channel: str
    codes: tuple[int, ...]
    fields: Mapping[str, Made]
    only: Made | None


def made(function: Callable[..., str | None], *fields: str) -> Made:
    return Made(function, tuple(map(field_key, fields)))


def _feed(channel: str, *codes: int, only: Made | None = None, **fields: str | Made) -> Feed:
    named = {field_key(name): made(str, how) if isinstance(how, str) else how for name, how in fields.items()}
    return Feed(channel, codes, named, only)


def _found(pattern: str, field: str) -> Made:
    search = re.compile(pattern).search
    return made(lambda text: match[match.lastindex or 0] if (match := search(text)) else None, field)


def _sysmon_key(key: str, value: str | None = None) -> str:
    key = re.sub(r"(?i)^\\registry\\machine", "HKLM", re.sub(r"(?i)^\\registry\\user", "HKU", key))
    key = re.sub(r"(?i)\\controlset\d{3}", r"\\CurrentControlSet", key)
    return f"{key}\\{value}" if value else key


def _sysmon_value(value: str, kind: str | None) -> str:
    return f"DWORD (0x{int(value):08x})" if kind == "%%1876" and value.isdecimal() and len(value) < 11 else value


def _task_command(task: str) -> str:
    return html.unescape(" ".join(re.findall(r"<(?:Command|Arguments)>([^<]*)", task)))


def _access(bits: int, *, to_key: bool) -> Made:
    def allows(mask: str, name: str | None, kind: str | None) -> str | None:
        fits = kind in (None, "File", "Key") and (name or "").upper().startswith("\\REGISTRY\\") == to_key
        return mask if fits and re.fullmatch(r"0x[\da-fA-F]+", mask) and int(mask, 16) & bits else None

    return made(allows, "AccessMask", "ObjectName", "ObjectType")


def _user(subject: str, domain: str | None, target: str | None = None, target_domain: str | None = None) -> str:
    if target not in (None, "", "-"):
        subject, domain = target, target_domain
    return "NT AUTHORITY\\SYSTEM" if subject.endswith("$") else f"{domain}\\{subject}"


_INTEGRITY = {"S-1-16-4096": "Low", "S-1-16-8192": "Medium", "S-1-16-12288": "High", "S-1-16-16384": "System"}
_USER = made(_user, "SubjectUserName", "SubjectDomainName")


def _on_file(bits: int, name: str = "TargetFilename") -> Feed:
    only = _access(bits, to_key=False)
    return _feed("Security", 4663, only=only, Image="ProcessName", User=_USER, **{name: "ObjectName"})


def _on_key(code: int, event_type: str, only: Made) -> Feed:
    return _feed(
        "Security",
        code,
        only=only,
        Image="ProcessName",
        User=_USER,
        TargetObject=made(_sysmon_key, "ObjectName", "ObjectValueName"),
        Details=made(_sysmon_value, "NewValue", "NewValueType"),
        EventType=made(lambda _: event_type, "ObjectName"),
    )


VALUE_DELETED = "%%1906"
"""The `OperationType` of an event 4657."""
_WAS_DELETED = made(lambda _, change: change if change == VALUE_DELETED else None, "ObjectName", "OperationType")
_WAS_SET = made(lambda key, change: None if change == VALUE_DELETED else key, "ObjectName", "OperationType")
_VALUE_SET, _VALUE_UNSET = _on_key(4657, "SetValue", _WAS_SET), _on_key(4657, "DeleteValue", _WAS_DELETED)
_CLASSIC = "windows powershell"
_HOST_APPLICATION = r"Host ?Application ?= ?([^\r\n]+)"
_SYSMON = {
    "file_change": (2,), "sysmon_status": (4, 16), "process_termination": (5,), "driver_load": (6,),
    "image_load": (7,), "create_remote_thread": (8,), "raw_access_thread": (9,), "process_access": (10,),
    "create_stream_hash": (15,), "registry_rename": (14,), "pipe_created": (17, 18), "wmi_event": (19, 20, 21),
    "dns_query": (22,), "clipboard_capture": (24,), "process_tampering": (25,), "file_delete_detected": (26,),
    "file_block_executable": (27,), "file_block_shredding": (28,), "file_executable_detected": (29,),
    "sysmon_error": (255,),
}  # fmt: skip

_CATEGORIES: dict[str, tuple[Feed, ...]] = {
    **{category: (_feed("Sysmon", *codes),) for category, codes in _SYSMON.items()},
    "process_creation": (
        _feed("Sysmon", 1),
        _feed(
            "Security",
            4688,
            Image="NewProcessName",
            ParentImage="ParentProcessName",
            ProcessId="NewProcessId",
            ParentProcessId="ProcessId",
            LogonId="SubjectLogonId",
            IntegrityLevel=made(_INTEGRITY.get, "MandatoryLabel"),
            User=made(_user, "SubjectUserName", "SubjectDomainName", "TargetUserName", "TargetDomainName"),
        ),
    ),
    "network_connection": (
        _feed("Sysmon", 3),
        _feed(
            "Security",
            5156,
            only=_found("%%14593", "Direction"),
            Image=made(lambda path: re.sub(r"(?i)^\\device\\harddiskvolume\d+", "C:", path), "Application"),
            Initiated=made(lambda _: "true", "Direction"),
            Protocol=made({"6": "tcp", "17": "udp"}.get, "Protocol"),
            SourceIp="SourceAddress",
            DestinationIp="DestAddress",
            DestinationPort="DestPort",
        ),
    ),
    "file_event": (_feed("Sysmon", 11), _on_file(0x6)),
    "file_delete": (_feed("Sysmon", 23, 26), _on_file(0x10040)),
    "file_access": (_on_file(0x1, "FileName"), _feed("kernel-file/analytic", 12)),
    "registry_add": (_feed("Sysmon", 12, only=_found("^Create", "EventType")),),
    "registry_delete": (_feed("Sysmon", 12, only=_found("^Delete", "EventType")), _VALUE_UNSET),
    "registry_set": (_feed("Sysmon", 13), _VALUE_SET),
    "registry_event": (_feed("Sysmon", 12, 13, 14), _VALUE_SET, _VALUE_UNSET),
    "ps_script": (_feed("PowerShell", 4104),),
    "ps_module": (_feed("PowerShell", 4103),),
    "ps_classic_start": (_feed(_CLASSIC, 400),),
    "ps_classic_provider_start": (_feed(_CLASSIC, 600),),
    "ps_classic_script": (_feed(_CLASSIC, 800),),
    "antivirus": (_feed("Defender", 1006, 1015, 1116, Signature="ThreatName", Filename="Path"),),
    # tocsin's own: whatever gives a command that ran or will run, as `CommandLine`.
    "command": (
        _feed("Sysmon", 1),
        _feed("Sysmon", 20, CommandLine="Destination"),
        _feed("Security", 4688, Image="NewProcessName"),
        _feed("Security", 4697, CommandLine="ServiceFileName"),
        _feed("Security", 4698, CommandLine=made(_task_command, "TaskContent")),
        _feed("Security", 4702, CommandLine=made(_task_command, "TaskContentNew")),
        _feed("System", 7045, CommandLine="ImagePath"),
        _feed("PowerShell", 4104, CommandLine="ScriptBlockText"),
        _feed("PowerShell", 4103, CommandLine=_found(_HOST_APPLICATION, "ContextInfo")),
        _feed(_CLASSIC, 400, CommandLine=_found(_HOST_APPLICATION, "Data")),
        _feed(_CLASSIC, 800, CommandLine=_found(r"(?s)^(.*?)\s*\tDetailSequence=", "Data")),
        _feed("wmi-activity", 5861, CommandLine="PossibleCause"),
    ),
    # tocsin's own: a new service or task, with what it runs as `CommandLine`.
    "service_creation": (
        _feed("System", 7045, CommandLine="ImagePath"),
        _feed("Security", 4697, CommandLine="ServiceFileName"),
    ),
    "task_creation": (
        _feed("Security", 4698, CommandLine=made(_task_command, "TaskContent")),
        _feed("Security", 4702, CommandLine=made(_task_command, "TaskContentNew"), TaskContent="TaskContentNew"),
    ),
}

# Each service's channels, or the start of their names before a slash.
_SERVICES = {
    **{name.lower(): (name,) for name in ("Security", "System", "Application", "Sysmon", "PowerShell")},
    **{
        name: (name,)
        for name in (
            "applocker", "appmodel-runtime", "bits-client", "capi2", "certificateservicesclient-lifecycle-system",
            "diagnosis-scripted", "dns-client", "iis-configuration", "ntlm", "openssh", "security-mitigations",
            "shell-core", "taskscheduler", "terminalservices-localsessionmanager", "winrm", "sense",
            "terminalservices-remoteconnectionmanager", "remotedesktopservices-rdpcorets", "hyper-v-worker",
            "application-experience", "winsock-ws2help",
        )
    },
    "appxdeployment-server": ("appxdeploymentserver",),
    "appxpackaging-om": ("appxpackaging",),
    "bitlocker": ("bitlocker",),
    "codeintegrity-operational": ("codeintegrity",),
    "dhcp": ("dhcp-server",),
    "dns-server": ("dns server",),
    "dns-server-analytic": ("dns-server/analytical", "dnsserver/analytical"),
    "dns-server-audit": ("dns-server/audit", "dnsserver/audit"),
    "driver-framework": ("driverframeworks-usermode",),
    "firewall-as": ("windows firewall with advanced security",),
    "kernel-shimengine": ("kernel-shimengine",),
    "ldap": ("ldap-client",),
    "lsa-server": ("lsa",),
    "microsoft-servicebus-client": ("microsoft-servicebus-client",),
    "msexchange-management": ("msexchange management",),
    "powershell-classic": (_CLASSIC,),
    "printservice-admin": ("printservice/admin",),
    "printservice-operational": ("printservice",),
    "smbclient-connectivity": ("smbclient/connectivity",),
    "smbclient-security": ("smbclient/security",),
    "smbserver-connectivity": ("smbserver/connectivity",),
    "vhdmp": ("vhdmp",),
    "windefend": ("Defender",),
    "wmi": ("wmi-activity",),
}  # fmt: skip
_AS_IT_IS = _feed("")


def is_foreign(product: str, category: str, service: str) -> bool:
    return product != "windows" and (bool(product) or not (category or service) or not is_known(category, service))


def is_known(category: str, service: str) -> bool:
    return category in _CATEGORIES if category else not service or service in _SERVICES


@lru_cache(maxsize=1 << 16)
def feeds_of(category: str, service: str, channel: str, code: int) -> list[Feed]:
    """How such events belong to the source, if they do. A source with neither name takes every event."""
    if category:
        return [feed for feed in _CATEGORIES[category] if feed.channel == channel and code in feed.codes]
    belongs = not service or not {channel, channel.partition("/")[0]}.isdisjoint(_SERVICES[service])
    return [_AS_IT_IS] if belongs else []
