"""A scored tree as a finding."""

import ipaddress
import math
import re
from collections.abc import Iterator
from typing import Any

from tocsin.detectors.events.event import Event
from tocsin.detectors.events.model import score_of
from tocsin.detectors.events.scoring import ScoredTree, Sign
from tocsin.detectors.events.trees import Process
from tocsin.findings import Entities, FalseAlarms, Finding, Reason, Tree, TreeNode, iso

_MOST_REASONS = 8
_MOST_EVENTS = 30
_MOST_IMAGES = 20
_MOST_NODES = 40
_QUOTED_CHARACTERS = 160
_KEPT_CHARACTERS = 2000
_LINKED_HOST = re.compile(r"://((?:[\w-]{1,63}\.){1,8}[\w-]{1,63})(?![\w.:-]*@)")


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _name(process: Process) -> str:
    return process.name or f"process {process.pid}"


def _reason(piece: Sign, total: float, earlier: list[Sign]) -> Reason:
    event = piece.event
    sentence = f"{_name(piece.process)} {piece.text}" if piece.process else piece.text[0].upper() + piece.text[1:]
    quoted = event.text or event.image if event.action in ("start", "script", "service") else event.target
    is_new = all(other.event is not event or not other.attack for other in earlier)
    quotation = (
        f": {_shortened(' '.join(quoted.split()), _QUOTED_CHARACTERS)}" if quoted and piece.attack and is_new else ""
    )
    return Reason(
        f"{sentence} ({event.channel} {event.code}, record {event.record}){quotation}", round(piece.points / total, 4)
    )


def _event_details(event: Event) -> dict[str, Any]:
    return {
        "source": event.source,
        "channel": event.channel,
        "event_id": event.code,
        "record_id": event.record,
        "time": iso(event.moment),
        "action": event.action,
        "pid": event.pid if event.pid >= 0 else None,
        "image": event.image,
        "target": _shortened(event.target, _KEPT_CHARACTERS),
        "text": _shortened(event.text, _KEPT_CHARACTERS),
    }


def _flagged_part(tree: ScoredTree, flagged: list[Process]) -> list[Process]:
    """The processes with evidence, their ancestors in the tree, and their children, in order of appearance."""
    part = set(flagged)
    for process in flagged:
        while process.root and process.parent and process.parent not in part:
            part.add(process := process.parent)
    return [process for process in tree.processes if process in part or (process.parent in flagged and process.root)]


def _nodes(part: list[Process], flagged: list[Process]) -> Iterator[TreeNode]:
    """Depth first. Where there are too many, those that lead to evidence come first."""
    children: dict[Process | None, list[Process]] = {}
    for process in part:
        children.setdefault(process.parent if process.root else None, []).append(process)
    pending = [(0, process) for process in children[None]]
    if (hub := part[0].parent) and hub.image:
        yield TreeNode(0, f"{_name(hub)} ({hub.pid})", hub.image)
        pending = [(1, process) for _, process in pending]
    while pending:
        depth, process = pending.pop()
        detail = _shortened((process.start.text if process.start else "") or process.image, 2 * _QUOTED_CHARACTERS)
        yield TreeNode(depth, f"{_name(process)} ({process.pid})", detail, process in flagged)
        own = children.get(process, [])
        wanted = [
            child for rank, child in enumerate(own) if rank < _MOST_NODES // 4 or child in flagged or child in children
        ]
        pending += [(depth + 1, child) for child in reversed(wanted)]


def _entities(tree: ScoredTree, flagged: list[Process]) -> Entities:
    events = [event for process in flagged for event in (process.events or {}).values()]
    addresses: dict[str, None] = {}
    domains: dict[str, None] = {}
    for name in (name.lower() for piece in tree.evidence for name in _LINKED_HOST.findall(piece.event.text)):
        if _is_remote(name):
            addresses[name] = None
        elif name[-1].isalpha():
            domains[name] = None
    for event in events:
        if event.action == "lookup" and "." in event.target:
            domains[event.target.lower()] = None
        elif event.action == "connect" and _is_remote(event.target):
            addresses[event.target] = None
    hashes = dict.fromkeys(process.start.sha256 for process in flagged if process.start and process.start.sha256)
    lists = (list(found)[:_MOST_IMAGES] for found in (addresses, domains, hashes))
    return Entities([tree.host.name] if tree.host.name else [], *lists)


def _is_remote(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_multicast)


def as_finding(tree: ScoredTree, identity: str, model: str, false_alarms: FalseAlarms | None) -> Finding:
    evidence = [piece for piece in tree.evidence if not math.isclose(piece.points, 0, abs_tol=0.01)] or tree.evidence
    flagged = list(dict.fromkeys(piece.process for piece in evidence if piece.process))
    lead = next((piece for piece in evidence if piece.process and piece.attack), evidence[0])
    process, part = lead.process or flagged[0], _flagged_part(tree, flagged)
    events = sorted({id(piece.event): piece.event for piece in evidence}.values(), key=lambda event: event.time)
    repeats = sorted((each[-1].start or each[-1].first for each in tree.repeats), key=lambda event: event.time)
    span = sorted([*events, *repeats[:1], *repeats[-1:]], key=lambda event: event.time)
    nodes = [node for node, _ in zip(_nodes(part, flagged), range(4 * _MOST_NODES), strict=False)]
    again = f", {len(tree.repeats) + 1:,} times" if tree.repeats else ""
    return Finding(
        id=identity,
        kind="events",
        source=lead.event.source,
        subject=f"{tree.host.name or 'unnamed host'}: {_name(process)} (pid {process.pid})",
        verdict="suspicious",
        score=score_of(tree.points),
        title=f"{_name(process)} {lead.text}{again}",
        reasons=[_reason(piece, tree.points, evidence[:at]) for at, piece in enumerate(evidence[:_MOST_REASONS])],
        start=iso(span[0].moment),
        end=iso(span[-1].moment),
        attack=sorted({piece.attack for piece in evidence if piece.attack}),
        false_alarms=false_alarms,
        model=model,
        entities=_entities(tree, flagged),
        details={
            "images": list(dict.fromkeys(each.image for each in (*flagged, *part) if each.image))[:_MOST_IMAGES],
            "points": round(tree.points, 3),
            "process_count": len(tree.processes),
            "repeats": len(tree.repeats) + 1,
            "events": list(map(_event_details, events[:_MOST_EVENTS])),
            "repeated_in": list(map(_event_details, repeats[:_MOST_EVENTS])),
            "tree": [f"{'  ' * min(node.depth, 20)}{node.label} {node.detail}" for node in nodes],
            **({"recording": tree.host.recording} if tree.host.recording else {}),
        },
        pictures=[Tree("Process tree", nodes)],
    )
