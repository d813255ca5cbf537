"""What a recording lets the detector see, and what to turn on where that is too little."""

import re
from collections import Counter
from collections.abc import Callable

from tocsin.detectors.events.reading.event import FILE_ACTIONS, NETWORK_ACTIONS, REGISTRY_ACTIONS, Event, Shape
from tocsin.detectors.events.reading.log import Log
from tocsin.detectors.events.reading.meanings import MEANINGS
from tocsin.detectors.events.reading.unjudged import unjudged_type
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
    "other events": {"other", "exit"},
}


def _shows_activity(event: Event) -> bool:
    if event.action == "start":
        return event.shape.channel != "Security" or file_name(event.image) not in _AT_BOOT
    # Every Security log has permission changes on tokens, which name no object.
    return event.shape.channel == "Sysmon" or (event.action not in ("other", "exit") and bool(event.target))


def _inventory(log: Log) -> str:
    counts: Counter[str] = Counter(event.action for event in log.events)
    totals = {kind: sum(counts[action] for action in actions) for kind, actions in _KINDS.items()}
    present = ", ".join(f"{total:,} {kind if total > 1 else kind[:-1]}" for kind, total in totals.items() if total)
    with_command = sum(bool(event.text) for event in log.events if event.action == "start")
    return f"holds {present}" + (f"; {with_command:,} starts have a command line" if counts["start"] else "")


def _ask_for_auditing(log: Log, hosts: list[str]) -> None:
    coverage = log.part.coverage
    where = f" on {', '.join(hosts[:3])}{f' and {len(hosts) - 3:,} more' * (len(hosts) > 3)}" if any(hosts) else ""
    coverage.fall_short(f"there is no process auditing{where}, so only logons, accounts and the like were judged")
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


def _describe(log: Log, active: set[Shape], audited: _Machines, with_starts: _Machines) -> None:
    coverage = log.part.coverage
    coverage.notes.insert(0, _inventory(log))
    hosts = {shape.host for shape in log.by_shape if shape.channel == "Security"}
    starts = [event for event in log.events if event.action == "start" and event.shape in active]
    if unaudited := sorted(host for host in hosts if host not in audited):
        _ask_for_auditing(log, unaudited)
    elif any(shape.host not in with_starts for shape in active.intersection(log.by_shape)):
        coverage.note(f"no process starts are logged, which hides much: {_AUDITPOL.format('Process Creation')}")
    elif starts and not any(event.text for event in starts):
        coverage.note(f"without command lines much is missed; to log them: {_COMMAND_LINES}")


def report(logs: list[Log], is_judged: Callable[[str, int], bool]) -> None:
    """Settle each file's coverage."""
    active = {shape for log in logs for shape, events in log.by_shape.items() if any(map(_shows_activity, events))}
    audited = _Machines({shape.host for shape in active})
    with_starts = _Machines({shape.host for shape in active if shape.code in (1, 4688)})
    for log in logs:
        unjudged: Counter[tuple[str, str]] = Counter()
        matters = False
        for shape, events in log.by_shape.items():
            is_read = (shape.channel, shape.code) in MEANINGS or is_judged(shape.channel, shape.code)
            matters |= is_read or shape.channel in ("Security", "Sysmon")
            if is_read and shape.has_only_a_message:
                unjudged[f"{shape.channel} {shape.code} events that the export gives no fields", shape.host] += len(
                    events
                )
            elif not is_read and (what := unjudged_type(shape.channel, shape.full_channel, shape.code)):
                unjudged[what, shape.host] += len(events)
        if log.events and (matters or unjudged):
            _describe(log, active, audited, with_starts)
        elif log.part.coverage.status == "assessed":
            _pass_over(log)
        for (what, host), count in sorted(unjudged.items()):
            log.part.coverage.leave_unjudged(count, what, host or None)
