"""Which records could show an attack although nothing judges them, and what to call them."""

import re
from functools import lru_cache

from tocsin.detectors.events.event import Fields

_NAMED = {
    "Security": {
        "clearings of a log": (104, 1102),
        "failed logons": (4625, 4740, 4771),
        "remote logons": (4624, 4778, 4825),
        "logons with other credentials": (4648,),
        "Kerberos and NTLM requests": (4768, 4769, 4770, 4776),
        "changes to computer accounts": (4741, 4742, 4743),
        "changes to accounts and groups": (*range(4720, 4739), *range(4754, 4759), 4765, 4766, 4781, 4794),
        "directory operations": (4662, 5136, 5137, 5139, 5141),
        "changes to audit policy": (4719, 4906, 4912),
        "installed services": (4697,),
        "changes to scheduled tasks": tuple(range(4698, 4703)),
        "uses of shares": (5140, 5142, 5143, 5144, 5145),
        "requests for objects": (4656, 4661, 4663),
        "network connections": (5156, 5157),
    },
    "Sysmon": {
        "loaded drivers and libraries": (6, 7),
        "accesses to other processes": (8, 10, 25),
        "named pipes": (17, 18),
        "WMI subscriptions": (19, 20, 21),
    },
    "System": {
        "clearings of a log": (104,),
        "installed services": (7045,),
        "Netlogon failures": (5722, 5723, 5805, *range(5827, 5832)),
    },
    "PowerShell": {"PowerShell commands": (4103,)},
    "Defender": {
        "Defender detections": (1006, 1007, 1008, 1015, 1116, 1117, 1118, 1119, 1121, 1122),
        "changes to Defender's protection": (5001, 5004, 5007, 5010, 5012, 5013),
    },
}
_NAMES = {(channel, code): what for channel, named in _NAMED.items() for what, codes in named.items() for code in codes}
# All else in these channels counts. These only echo another event, or tell of Windows' own housekeeping.
_ROUTINE = {
    "Security": {
        *(1100, 1101, 1105, 4608, 4627, 4634, 4647, 4658, 4672, 4690, 4696, 4779, 4800, 4801, 4802, 4803),
        *(4826, 4902, 4907, 5024, 5033, 5058, 5059, 5061, 5158, 5379),
    },
    "Sysmon": set(),
    "System": {6005, 6006, 6009, 6013},
    "Application": set(),
}
# Of Windows' hundreds of other channels, these bear on security. So may any channel that is not Windows' own.
_TELLING_CHANNEL = re.compile(
    r"^(?!microsoft-|setup$|hardwareevents$|internet explorer$|key management service$)"
    r"|applocker|bits-client|codeintegrity|dns-?server|dns-client|firewall|ntlm|printservice|rdpcore|terminalservices"
    r"|security-mitigations|smb(client|server)|taskscheduler|winrm|wmi-activity|ldap|kerberos|authentication|lsa\b"
    r"|certificat|sense|exchange|iis|winsock|shell-core|application-experience|\brpc\b"
)
# From the network, with a password in clear, with new credentials, and by Remote Desktop.
_REMOTE_LOGON_TYPES = ("3", "8", "9", "10", "12")


def unjudged_type(channel: str, channel_name: str, code: int, fields: Fields) -> str | None:
    """For a record that belongs to no process tree. `channel` is the short name, if it has one."""
    if (channel, code) == ("Security", 4624) and str(fields.get("LogonType")) not in _REMOTE_LOGON_TYPES:
        return None
    if (channel, code) == ("Security", 4663) and fields.get("ObjectType") in (None, "File", "Key"):
        return None
    return _type_of(channel, channel_name, code)


@lru_cache(maxsize=4096)
def _type_of(channel: str, channel_name: str, code: int) -> str | None:
    if what := _NAMES.get((channel, code)):
        return what
    if channel in _ROUTINE:
        return None if code in _ROUTINE[channel] else f"other {channel} events"
    if not channel and _TELLING_CHANNEL.search(channel_name.strip().lower()):
        return f"events of {channel_name[:100] or 'an unnamed channel'}"
    return None
