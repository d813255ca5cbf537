"""From a host's events to its processes, and from those to the trees that are judged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter

from msgspec import Struct

from tocsin.detectors.events.event import HOST_ACTIONS, Event
from tocsin.rules.normalise import file_name, place

# One log's record of a moment can trail another's by seconds.
_LAG = 15_000_000
# These start unrelated things all day, so each child begins a tree of its own.
_HUBS = frozenset(
    f"{name}.exe"
    for name in [
        "smss",
        "csrss",
        "wininit",
        "winlogon",
        "userinit",
        "explorer",
        "services",
        "svchost",
        "taskeng",
        "taskhost",
        "taskhostw",
        "sihost",
        "runtimebroker",
        "searchindexer",
    ]
)
_HUBS_WITHOUT_FILE = ("system", "registry", "")


class Process(Struct, gc=False, eq=False):
    """A process whose start was not logged has no `start`. Only its first event of each kind and target is kept."""

    pid: int
    image: str
    first: Event
    start: Event | None = None
    parent: "Process | None" = None
    root: "Process | None" = None
    """None for a root itself."""
    last_time: int = 0
    has_ended: bool = False
    events: dict[tuple[str, str, str], Event] | None = None

    @property
    def name(self) -> str:
        return file_name(self.image)

    @property
    def is_hub(self) -> bool:
        name = self.name
        return name in _HUBS_WITHOUT_FILE or (name in _HUBS and place(self.image) in ("system", "unknown"))


class Host(Struct):
    """What one recording shows of one machine. Each tree lists its root first."""

    name: str
    recording: str
    trees: list[list[Process]]
    context: list[Event]
    """Events that belong to no process."""


class _Builder:
    """Follows the processes that are alive. A process id is reused, so it counts only while its program is the same."""

    def __init__(self) -> None:
        self.alive: dict[int, Process] = {}
        self.trees: dict[Process, list[Process]] = {}
        self.context: list[Event] = []

    def _add(self, process: Process) -> Process:
        self.alive[process.pid] = process
        self.trees.setdefault(process.root or process, []).append(process)
        return process

    def _find(self, pid: int, image: str, seen_in: Event) -> Process:
        known = self.alive.get(pid)
        if known and known.has_ended and seen_in.time - known.last_time > _LAG:
            known = None
        if known and (not image or not known.image or known.image is image or known.name == file_name(image)):
            known.image = known.image or image
            return known
        return self._add(Process(pid, image, seen_in, last_time=seen_in.time))

    def _start(self, event: Event) -> None:
        known = self.alive.get(event.pid)
        if known and known.start and event.time - known.start.time < _LAG and known.name == file_name(event.image):
            earlier = known.start
            if earlier.channel != event.channel or earlier.time == event.time:
                # Sysmon's record wins: it always has the command line and the parent's name.
                known.start = event if event.channel == "Sysmon" else earlier
                if known.parent and not known.parent.image:
                    known.parent.image = event.parent_image
                return
        parent = self._find(event.parent_pid, event.parent_image, event) if event.parent_pid >= 0 else None
        # An unnamed parent could be anything, a hub included.
        root = None if parent is None or parent.is_hub else parent.root or parent
        self._add(Process(event.pid, event.image, event, event, parent, root, event.time))

    def take(self, event: Event) -> None:
        action = event.action
        if action == "start":
            self._start(event)
        elif action == "exit":
            if (known := self.alive.get(event.pid)) and known.name == file_name(event.image):
                known.last_time, known.has_ended = event.time, True
        elif action in HOST_ACTIONS:
            self.context.append(event)
        else:
            process = self._find(event.pid, event.image, event)
            process.last_time = event.time
            if process.events is None:
                process.events = {}
            process.events.setdefault((action, event.target, event.text if action != "connect" else ""), event)
            process.image = process.image or ("powershell.exe" if action == "script" else "")


def hosts_of(events: Iterable[Event]) -> Iterator[Host]:
    by_host: dict[tuple[str, str], list[Event]] = defaultdict(list)
    for event in events:
        by_host[event.recording, event.host.lower()].append(event)
    for (recording, _), own in by_host.items():
        # A start comes before whatever else has its time.
        own.sort(key=lambda event: event.action != "start")
        own.sort(key=attrgetter("time"))
        builder = _Builder()
        for event in own:
            builder.take(event)
        trees = [tree for tree in builder.trees.values() if len(tree) > 1 or tree[0].start or tree[0].events]
        yield Host(own[0].host, recording, trees, builder.context)
