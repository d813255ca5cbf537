"""The part of a process tree that a finding shows."""

from collections.abc import Collection, Iterator

from tocsin.detectors.events.judging.trees import Process
from tocsin.findings import TreeNode

_MOST_CHILDREN = 10
_DETAIL_CHARACTERS = 320


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def name_of(process: Process) -> str:
    return process.name or f"process {process.pid}"


def flagged_part(tree: list[Process], flagged: Collection[Process]) -> list[Process]:
    """The processes with evidence, their ancestors in the tree, and their children, in order of appearance."""
    part = {process for process in tree if process in flagged}
    for process in list(part):
        while process.root and process.parent and process.parent not in part:
            part.add(process := process.parent)
    return [process for process in tree if process in part or (process.parent in flagged and process.root)]


def nodes(part: list[Process], flagged: Collection[Process]) -> Iterator[TreeNode]:
    """Depth first. Where there are too many, those that lead to evidence come first."""
    children: dict[Process | None, list[Process]] = {}
    for process in part:
        children.setdefault(process.parent if process.root else None, []).append(process)
    pending = [(0, process) for process in children[None]]
    if (hub := part[0].parent) and hub.image:
        yield TreeNode(0, f"{name_of(hub)} ({hub.pid})", hub.image)
        pending = [(1, process) for _, process in pending]
    while pending:
        depth, process = pending.pop()
        detail = shortened((process.start.text if process.start else "") or process.image, _DETAIL_CHARACTERS)
        yield TreeNode(depth, f"{name_of(process)} ({process.pid})", detail, process in flagged)
        own = children.get(process, [])
        wanted = [
            child for rank, child in enumerate(own) if rank < _MOST_CHILDREN or child in flagged or child in children
        ]
        pending += [(depth + 1, child) for child in reversed(wanted)]
