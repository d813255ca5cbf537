"""What a recording lets the detector see, and what to turn on where that is too little."""

from collections import Counter

from tocsin.detectors.events.event import FILE_ACTIONS, HOST_ACTIONS, NETWORK_ACTIONS, REGISTRY_ACTIONS, Event
from tocsin.detectors.events.normalise import file_name
from tocsin.detectors.events.readers.log import Log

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


def _share_a_machine(hosts: set[str], others: set[str]) -> bool:
    """With or without its domain. A log that names no host may be any machine's."""
    first, second = ({host.partition(".")[0].lower() for host in each} for each in (hosts, others))
    return bool(first & second or (second and "" in first | second))


def report(logs: list[Log]) -> list[Log]:
    """Settle each file's coverage, and give the logs that are to be judged."""
    active = [log for log in logs if any(map(_shows_activity, log.events))]
    audited = {
        event.host for log in active for event in log.events if event.channel != "PowerShell" and _shows_activity(event)
    }
    sees_starts = any(event.action == "start" and _shows_activity(event) for log in active for event in log.events)
    for log in logs:
        coverage = log.part.coverage
        if coverage.status != "assessed" and not log.events:
            continue
        if not log.events and not log.channels & {"Security", "Sysmon"}:
            log.part.pass_over("it is a log channel without process events" if coverage.read else "it holds no events")
            continue
        coverage.notes.insert(0, _inventory(log))
        if cleared := next((event for event in log.events if event.action == "cleared"), None):
            coverage.note(f"the log was cleared at {cleared.moment:%Y-%m-%d %H:%M:%S} (record {cleared.record})")
        starts = [event for event in log.events if event.action == "start" and _shows_activity(event)]
        if log not in active and not _share_a_machine(log.hosts, audited):
            _ask_for_auditing(log)
        elif not sees_starts and log in active:
            coverage.note(
                f"no process starts are logged, which hides most attacks: {_AUDITPOL.format('Process Creation')}"
            )
        elif starts and not any(event.text for event in starts):
            coverage.note(f"without command lines much is missed; to log them: {_COMMAND_LINES}")
    return logs if active else []
