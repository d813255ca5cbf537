"""An incident as a finding."""

import ipaddress
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice, pairwise
from operator import attrgetter
from typing import Any

from tocsin.detectors.events.judging.actors import account_of, gist, source_of, user_name
from tocsin.detectors.events.judging.drawing import flagged_part, name_of, nodes, shortened
from tocsin.detectors.events.judging.incidents import Incident
from tocsin.detectors.events.judging.signs import Sign
from tocsin.detectors.events.judging.trees import Process
from tocsin.detectors.events.reading.event import Event
from tocsin.findings import Entities, FalseAlarms, Finding, Place, Reason, Rule, Step, Tree, iso, stable_id
from tocsin.phrases import counted, lasting
from tocsin.rules.normalise import decoded

_MOST_REASONS = 12
_MOST_EVENTS = 30
_MOST_STEPS = 100
_MOST_NAMES = 20
_MOST_NODES = 160
_QUOTED_CHARACTERS = 160
_KEPT_CHARACTERS = 2000
# In microseconds. After a pause longer than a weekly job's, the same behaviour is a new incident.
_LONGEST_PAUSE = 8 * 86_400 * 1_000_000
_LINKED_HOST = re.compile(r"://((?:[\w-]{1,63}\.){1,8}[\w-]{1,63})(?![\w.:-]*@)")
_SHA256 = re.compile(r"SHA256=(\w{64})")
# What has a command and is no process.
_DOERS = {7045: "a service", 4697: "a service", 4698: "a task", 4702: "a task", 400: "PowerShell", 800: "PowerShell"}
_LOGON_KINDS = {
    "2": "at the console",
    "3": "over the network",
    "9": "with other credentials",
    "10": "by Remote Desktop",
}
_TIME = attrgetter("time")


def _identity(incident: Incident) -> str:
    """From the first sign of the incident, so that it holds while the incident grows and repeats.

    A tree's own start is left out, as it may lie before the window of a watched log.
    """
    runs = sorted((incident, *incident.repeats), key=lambda run: run.first.time)
    resumed = [later for earlier, later in pairwise(runs) if later.first.time - earlier.first.time > _LONGEST_PAUSE]
    host, first = incident.host, (run := resumed[-1] if resumed else runs[0]).first
    process = host.process_of.get(first) if run.signs else run.trees[0][0]
    root = process and (process.root or process)
    what = (root.pid, root.name) if root else (first.shape.code, account_of(first), source_of(first), gist(first))
    return stable_id("events", host.recording, host.name.lower(), *what, first.time, first.pid)


def _sentence(sign: Sign, process: Process | None) -> str:
    doer = name_of(process) if process else _DOERS.get(sign.event.shape.code, "an event")
    if sign.is_foreign:
        return f"{doer}: {sign.text}" if process else sign.text
    if not sign.text[0].islower():
        return sign.text
    return f"{doer if process else doer[0].upper() + doer[1:]} {sign.text}"


def _citation(event: Event) -> str:
    return f"{event.shape.channel} {event.shape.code}, record {event.record}"


def _quoted(event: Event) -> str:
    return shortened(" ".join(gist(event)[: 4 * _QUOTED_CHARACTERS].split()), _QUOTED_CHARACTERS)


def _reason(sign: Sign, process: Process | None, weight: float, times: int, *, quote: bool) -> Reason:
    event, rule, text = sign.event, sign.rule, _sentence(sign, process)
    if sign.counted:
        span = (max(map(_TIME, sign.counted)) - min(map(_TIME, sign.counted))) / 1e6
        text += f", {counted(len(sign.counted), 'event')} in {lasting(span)}"
    elif times > 1:
        text += f", {times:,} times"
    credit = f"; rule {rule.id}{f' by {rule.author}' * bool(rule.author)}" if rule and sign.is_foreign else ""
    quotation = f": {_quoted(event)}" if quote and gist(event) else ""
    return Reason(
        f"{text} ({_citation(event)}{credit}){quotation}",
        round(weight, 4),
        Place(event.shape.source, event.record),
        Rule(rule.title, rule.id, rule.author or None) if rule else None,
    )


def _logon_sentence(logon: Event) -> str:
    how = _LOGON_KINDS.get(logon["LogonType"], f"with type {logon['LogonType']}")
    return f"{account_of(logon) or 'An account'} logged on {how}{f' from {source_of(logon)}' * bool(source_of(logon))}"


def _reasons(incident: Incident) -> list[Reason]:
    times: Counter[str] = Counter()
    for sign in incident.signs:
        times[sign.text] += 1 + sign.repeats
    reasons, quoted, total = list[Reason](), set[Event](), incident.points
    for sign, points, process in incident.evidence[:_MOST_REASONS]:
        quote = (sign.is_known or not process) and sign.event not in quoted
        quoted.update([sign.event] * quote)
        if points >= 0.01 or sign.is_known or not reasons:
            reasons.append(_reason(sign, process, points / total, times[sign.text], quote=quote))
    if logon := next((logon for logon in incident.logons if source_of(logon) and logon not in quoted), None):
        where = Place(logon.shape.source, logon.record)
        reasons.append(Reason(f"{_logon_sentence(logon)} ({_citation(logon)})", 0, where))
    return reasons


def _steps(incident: Incident) -> list[Step]:
    """Where there are too many, the events that the reasons cite come first."""
    said: dict[Event, str] = {}
    others = (sign for each in (incident, *incident.repeats) for sign in sorted(each.signs, key=lambda s: -s.points))
    for sign, _, process in incident.evidence:
        said.setdefault(sign.event, _sentence(sign, process))
    for logon in incident.logons[:_MOST_NAMES]:
        said.setdefault(logon, _logon_sentence(logon))
    for sign in islice(others, _MOST_STEPS):
        for event in (sign.event, *sign.counted[:3], *sign.counted[-1:]):
            said.setdefault(event, _sentence(sign, incident.host.process_of.get(event)))
    return [
        Step(iso(event.moment), event.shape.host, f"{said[event]} ({_citation(event)}): {_quoted(event)}".rstrip(": "))
        for event in sorted(islice(said, _MOST_STEPS), key=_TIME)
    ]


def _event_details(event: Event) -> dict[str, Any]:
    return {
        "source": event.shape.source,
        "channel": event.shape.channel,
        "event_id": event.shape.code,
        "record_id": event.record,
        "time": iso(event.moment),
        "action": event.action,
        "pid": event.pid if event.pid >= 0 else None,
        "image": event.image,
        "target": shortened(event.target, _KEPT_CHARACTERS),
        "text": shortened(event.text or ("" if event.target else gist(event)), _KEPT_CHARACTERS),
    }


def _is_remote(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_multicast or address.is_unspecified)


def _capped(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))[:_MOST_NAMES]


def _entities(incident: Incident, events: list[Event], flagged: Iterable[Process]) -> Entities:
    acting = [process for process in flagged if not process.is_hub]
    starts = [process.start for process in acting if process.start]
    done = [*events, *(event for process in acting for event in (process.events or {}).values())]
    names = [name.lower() for event in events for name in _LINKED_HOST.findall(decoded(gist(event)))]
    names += (event.target.lower() for event in done if event.action in ("connect", "lookup"))
    names += map(source_of, (*events, *incident.logons))
    # Who acted comes first, and then the accounts that were acted on.
    users = [*map(account_of, (*events, *starts, *incident.logons))]
    users += (user_name(event["TargetUserName"]) for event in events if 4720 <= event.shape.code <= 4726)
    return Entities(
        hosts=_capped([incident.host.name]),
        addresses=_capped(filter(_is_remote, names)),
        domains=_capped(name for name in names if "." in name and name[-1].isalpha() and not _is_remote(name)),
        hashes=_capped(each.lower() for event in (*starts, *events) for each in _SHA256.findall(event["Hashes"])),
        users=_capped(users),
    )


def as_finding(incident: Incident, score: float, model: str, false_alarms: FalseAlarms | None) -> Finding:
    host, evidence = incident.host, incident.evidence
    flagged = dict.fromkeys(process for _, points, process in evidence if process and points >= 0.01)
    flagged |= dict.fromkeys(filter(None, (host.process_of.get(sign.event) for sign in incident.signs)))
    lead, _, process = next((piece for piece in evidence if piece[0].is_known), evidence[0])
    parts = [part for tree in incident.trees if (part := flagged_part(tree, flagged))]
    shown = list(islice((node for part in parts for node in nodes(part, flagged)), _MOST_NODES))
    cited = list(dict.fromkeys(sign.event for sign, _, _ in evidence))
    repeats = sorted((each.first for each in incident.repeats), key=_TIME)
    span = [*cited, *repeats, *(event for sign in incident.signs for event in (sign.event, *sign.counted))]
    who = f"{name_of(process)} (pid {process.pid})" if process else account_of(lead.event)
    if not process and len(set(map(account_of, lead.counted))) > 1:
        who = source_of(lead.event) or "several accounts"
    commands = (shortened(each.start.text, _KEPT_CHARACTERS) for each in flagged if each.start)
    finding = Finding(
        id=_identity(incident),
        kind="events",
        source=lead.event.shape.source,
        subject=f"{host.name or 'unnamed host'}: {who or 'the machine'}",
        verdict="suspicious",
        score=score,
        title=_sentence(lead, process) + (f", {len(repeats) + 1:,} times" if repeats else ""),
        reasons=_reasons(incident),
        start=iso(min(span, key=_TIME).moment),
        end=iso(max(span, key=_TIME).moment),
        attack=sorted({technique for sign, _, _ in evidence if sign.rule for technique in sign.rule.attack}),
        false_alarms=false_alarms,
        model=model,
        entities=_entities(incident, cited, flagged),
        details={
            "images": _capped(each.image for each in (*flagged, *(each for part in parts for each in part))),
            "command_lines": _capped(commands),
            "logon_sources": _capped(map(source_of, (*incident.logons, *cited))),
            "points": round(incident.points, 3),
            "process_count": sum(map(len, incident.trees)),
            "repeats": len(repeats) + 1,
            "events": list(map(_event_details, sorted(cited[:_MOST_EVENTS], key=_TIME))),
            "repeated_in": list(map(_event_details, repeats[:_MOST_EVENTS])),
            "tree": [f"{'  ' * min(node.depth, 20)}{node.label} {node.detail}" for node in shown],
            **({"recording": host.recording} if host.recording else {}),
        },
        steps=_steps(incident),
        pictures=[Tree("Process tree", shown)] if shown else [],
    )
    if listing := next((sign.listing for sign in incident.signs if sign.listing), None):
        listing.condemn(finding, finding.title)
    return finding
