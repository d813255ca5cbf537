"""Who an event is about, from where, and what it says in a few words."""

from functools import lru_cache

from tocsin.detectors.events.reading.event import Event, number

# In these the account that matters is the one logging on. In all others it is the one that acts.
_LOGONS = frozenset({4624, 4625, 4740, 4768, 4769, 4770, 4771, 4776})
_ACTING = ("SubjectUserName", "User", "SourceUser", "AccountName", "UserName")
_SOURCES = ("IpAddress", "ClientAddress", "Address", "IPString")
_NO_PERSON = ("", "system", "local service", "network service", "localsystem", "localservice", "networkservice")
_LAST_SERVICE_SESSION = 0x3E7
_TELLING = (
    *("TargetUserName", "OldTargetUserName", "NewTargetUserName", "MemberName", "MemberSid", "IpAddress", "LogonType"),
    *("WorkstationName", "Workstation", "Address", "Param3", "ServiceName", "ServiceFileName", "ImagePath"),
    *("TicketEncryptionType", "TaskName", "ShareName", "RelativeTargetName", "ObjectDN", "AttributeLDAPDisplayName"),
    *("ObjectName", "CallerProcessName", "UserAccountControl", "PrivilegeList", "AuditPolicyChanges", "Threat Name"),
    *("Path", "New Value", "ApplicationPath", "Destination", "Consumer", "ImageLoaded", "url", "Channel", "param1"),
    "SecurityPackageName",
)
_MOST_TELLING = 4


@lru_cache(maxsize=4096)
def user_name(given: str) -> str:
    """Without its domain, in lower case. Empty for Windows' own accounts."""
    name = given.rpartition("\\")[2].partition("@")[0].lower()
    return "" if name in _NO_PERSON or given.upper().startswith(("NT ", "WINDOW MANAGER\\", "FONT DRIVER")) else name


def account_of(event: Event) -> str:
    code = event.shape.code
    if event.shape.channel == "Security" and (code in _LOGONS or (code == 4688 and event["TargetUserName"])):
        return user_name(event["TargetUserName"])
    is_the_system = event["SubjectUserSid"] == "S-1-5-18" or code == 7045
    return "" if is_the_system else user_name(event["Param1"] if code == 1149 else event.first_of(_ACTING))


def source_of(event: Event) -> str:
    """The address that it came from, if that is another machine's."""
    address = (event["Param3"] if event.shape.code == 1149 else event.first_of(_SOURCES)).removeprefix("::ffff:")
    return address if address not in ("127.0.0.1", "::1") and ("." in address or ":" in address) else ""


def session_of(event: Event) -> int:
    """The id of its logon session, or 0 for a service's or none."""
    own = ("TargetLogonId",) if event.shape.code in (4624, 4688) else ()
    try:
        sessions = [number(event[name]) for name in (*own, "SubjectLogonId", "LogonId")]
    except ValueError, OverflowError:
        return 0
    session = next((each for each in sessions if each > 0), 0)
    return session if session > _LAST_SERVICE_SESSION else 0


def gist(event: Event) -> str:
    """The command, the target, or else the fields that tell most."""
    if event.action in ("start", "script"):
        return event.text or event.image
    if event.target:
        return event.target
    told = [f"{name}={value}" for name in _TELLING if (value := event[name])]
    return ", ".join(told[:_MOST_TELLING]) or event.first_of(("Data", "Payload", "Description"))
