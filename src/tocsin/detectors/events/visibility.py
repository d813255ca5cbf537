"""What a recording lets the detector see, and what to turn on where that is too little."""

import re
from collections import Counter

from tocsin.detectors.events.event import FILE_ACTIONS, HOST_ACTIONS, NETWORK_ACTIONS, REGISTRY_ACTIONS, Event
from tocsin.detectors.events.readers.log import Log
from tocsin.rules.normalise import file_name

_AUDITPOL = 'auditpol /set /subcategory:"{}" /success:enable'
_COMMAND_LINES = (
    r"reg add HKLM\Software\Microsoft\Windows\CurrentVersion\Policies\System\Audit "
    "/v ProcessCreationIncludeCmdLine_Enabled /t REG_DWORD /d 1"
)
# Windows logs these starts before it reads its audit policy, so they do not show that auditing is on.
_AT_BOOT = {
    "",
    "registry",
    *(
        f"{name}.exe"
        for name in ["smss", "autochk", "csrss", "wininit", "winlogon", "services", "lsass", "lsm", "lsaiso"]
    ),
}
# Windows writes to these from its first start, and again when they are cleared.
_NEVER_EMPTY = re.compile(r"(^|[/\\!])(security|system)\.evtx[^/\\!]*$", re.IGNORECASE)
_KINDS = {
    "process starts": {"start"},
    "file changes": FILE_ACTIONS,
    "registry changes": REGISTRY_ACTIONS,
    "network events": NETWORK_ACTIONS,
    "script blocks": {"script"},
    "supporting events": HOST_ACTIONS,
}


def _shows_activity(event: Event) -> bool:
    if event.action == "start":
        return event.channel != "Security" or file_name(event.image) not in _AT_BOOT
    # Every Security log has permission changes on tokens, which name no object.
    return event.action not in HOST_ACTIONS and event.action != "exit" and bool(event.target or event.text)


def _inventory(log: Log) -> str:
    counts: Counter[str] = Counter(event.action for event in log.events)
    totals = {kind: sum(counts[action] for action in actions) for kind, actions in _KINDS.items()}
    present = (
        ", ".join(f"{total:,} {kind if total > 1 else kind[:-1]}" for kind, total in totals.items() if total)
        or "no event of interest"
    )
    with_command = sum(bool(event.text) for event in log.events if event.action == "start")
    return f"holds {present}" + (f"; {with_command:,} starts have a command line" if counts["start"] else "")


def _ask_for_auditing(log: Log) -> None:
    coverage = log.part.coverage
    coverage.refuse("it has no process auditing, so nothing in it can be assessed")
    coverage.note(f"to log process starts, run as administrator: {_AUDITPOL.format('Process Creation')}")
    coverage.note(f"to add their command lines: {_COMMAND_LINES}")
    objects = " and ".join(map(_AUDITPOL.format, ("File System", "Registry")))
    coverage.note(f"for changes to the files and keys that have an audit entry: {objects}")


class _Machines:
    """Host names that match with or without their domain, but not with another domain."""

    def __init__(self, hosts: set[str]) -> None:
        self._names = {host.lower() for host in hosts}
        self._short_names = {name.partition(".")[0] for name in self._names}

    def __contains__(self, host: str) -> bool:
        name = host.lower()
        return name in self._names or name in self._short_names or name.partition(".")[0] in self._names


def _pass_over(log: Log) -> None:
    if log.part.coverage.read:
        log.part.pass_over("it is a log channel with no bearing on security")
    elif _NEVER_EMPTY.search(log.source.name):
        log.part.coverage.refuse("it holds no events, and Windows never leaves this log empty: it was wiped")
    else:
        log.part.pass_over("it holds no events")


def _describe(log: Log, activity: list[Event], audited: _Machines, with_starts: _Machines) -> None:
    coverage = log.part.coverage
    coverage.notes.insert(0, _inventory(log))
    if cleared := next((event for event in log.events if event.action == "cleared"), None):
        coverage.note(f"the log was cleared at {cleared.moment:%Y-%m-%d %H:%M:%S} (record {cleared.record})")
    starts = [event for event in activity if event.action == "start"]
    hosts = {*log.audit_records, *(host for _, host in log.unjudged)}
    if not activity and hosts and not any(host in audited for host in hosts):
        _ask_for_auditing(log)
    elif any(host not in with_starts for host in {event.host for event in activity}):
        coverage.note(f"no process starts are logged, which hides most attacks: {_AUDITPOL.format('Process Creation')}")
    elif starts and not any(event.text for event in starts):
        coverage.note(f"without command lines much is missed; to log them: {_COMMAND_LINES}")
    for (what, host), count in sorted(log.unjudged.items()):
        coverage.leave_unjudged(count, what, host or None)
    for host, count in sorted(log.audit_records.items()):
        if host not in audited:
            coverage.leave_unjudged(count, "events without process auditing", host or None)


def report(logs: list[Log]) -> list[Log]:
    """Settle each file's coverage, and give the logs that are to be judged."""
    activity = {log: list(filter(_shows_activity, log.events)) for log in logs}
    audited = _Machines(
        {event.host for events in activity.values() for event in events if event.channel != "PowerShell"}
    )
    with_starts = _Machines({event.host for events in activity.values() for event in events if event.action == "start"})
    for log in logs:
        if log.events or log.unjudged or log.audit_records:
            _describe(log, activity[log], audited, with_starts)
        elif log.part.coverage.status == "assessed":
            _pass_over(log)
    return logs if any(activity.values()) else []
