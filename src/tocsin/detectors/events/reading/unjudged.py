"""Of the events that no rule reads, which could show an attack, and what to call them."""

import re

_NAMED = {
    "Security": {
        "changes to accounts and groups": (*range(4720, 4765), 4767, 4780),
        "directory operations": (5138, 5139, 4928, 4929, 4932, 4933),
        "changes to scheduled tasks": (4700, 4701),
        "network connections": (5152, 5154, 5157),
        "requests for certificates": tuple(range(4868, 4901)),
    },
    "Defender": {"changes to Defender's protection": (1122, 5004)},
}
_NAMES = {(channel, code): what for channel, named in _NAMED.items() for what, codes in named.items() for code in codes}
# All else in these channels counts. These only echo another event, or tell of Windows' own housekeeping.
_ROUTINE = {
    "Security": {
        *(1100, 1101, 1105, 4608, 4627, 4634, 4647, 4658, 4672, 4690, 4696, 4770, 4779, 4800, 4801, 4802, 4803),
        *(4902, 4907, 5024, 5033, 5058, 5059, 5061, 5158, 5379),
    },
    "Sysmon": {4},
    "System": {6005, 6006, 6009, 6013},
    "Application": set(),
}
# Of Windows' hundreds of other channels, these bear on security. So may any channel that is not Windows' own.
_OWN_CHANNEL = re.compile(r"microsoft-|(setup|hardwareevents|internet explorer|key management service)$")
_TELLING_CHANNEL = re.compile(
    r"applocker|bits-client|codeintegrity|dns-?server|dns-client|firewall|ntlm|printservice|rdpcore|terminalservices"
    r"|security-mitigations|smb(client|server)|taskscheduler|winrm|wmi-activity|ldap|kerberos|authentication|lsa\b"
    r"|certificat|sense|exchange|iis|winsock|shell-core|application-experience|\brpc\b"
)
# All that matters in these is named above, or read by a rule.
_UNDERSTOOD = ("Defender", "PowerShell", "windows powershell")


def unjudged_type(channel: str, full_name: str, code: int) -> str | None:
    if what := _NAMES.get((channel, code)):
        return what
    if channel in _ROUTINE:
        return None if code in _ROUTINE[channel] else f"other {channel} events"
    name = full_name.strip().lower()
    if channel not in _UNDERSTOOD and (_TELLING_CHANNEL.search(name) or not _OWN_CHANNEL.match(name)):
        return f"events of {full_name[:100] or 'an unnamed channel'}"
    return None
