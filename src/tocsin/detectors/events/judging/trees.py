"""From a host's events to its processes, and from those to the trees that are judged."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from tocsin.detectors.events.reading.event import Event, Shape
from tocsin.rules.normalise import file_name, place
from tocsin.rules.sigma.compiled import field_key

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
    parent: Process | None = None
    root: Process | None = None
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


class TreeBuilder:
    """Follows the processes that are alive. A process id is reused, so it counts only while its program is the same."""

    def __init__(self) -> None:
        self.alive: dict[int, Process] = {}
        self.trees: dict[Process, list[Process]] = {}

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
            if earlier.shape.channel != event.shape.channel or earlier.time == event.time:
                # Sysmon's record wins: it always has the command line and the parent's name.
                known.start = event if event.shape.channel == "Sysmon" else earlier
                if known.parent and not known.parent.image:
                    known.parent.image = event.parent_image
                return
        parent = self._find(event.parent_pid, event.parent_image, event) if event.parent_pid >= 0 else None
        # An unnamed parent could be anything, a hub included.
        root = None if parent is None or parent.is_hub else parent.root or parent
        self._add(Process(event.pid, event.image, event, event, parent, root, event.time))

    def take(self, event: Event) -> Process | None:
        """Gives the process that the event is about."""
        action = event.action
        if action == "start":
            self._start(event)
            return self.alive[event.pid]
        if action == "exit":
            if not (known := self.alive.get(event.pid)) or known.name != file_name(event.image):
                return None
            known.last_time, known.has_ended = event.time, True
            return known
        process = self._find(event.pid, event.image, event)
        process.last_time = event.time
        process.image = process.image or ("powershell.exe" if event.shape.channel == "PowerShell" else "")
        if action != "other":
            if process.events is None:
                process.events = {}
            process.events.setdefault((action, event.target, event.text if action != "connect" else ""), event)
        return process


def name_parents(events: Sequence[Event]) -> None:
    """Before Windows 10, a start gives only its parent's id. Where the log shows the name, it becomes a field."""
    if all(event.parent_image or event.parent_pid < 0 for event in events):
        return
    builder = TreeBuilder()
    widened: dict[Shape, Shape] = {}
    for event in events:
        process = builder.take(event) if event.action != "other" else None
        if event.action == "start" and not event.parent_image and process and process.parent and process.parent.image:
            shape, name = event.shape, "ParentImage" if event.shape.channel == "Sysmon" else "ParentProcessName"
            if shape not in widened:
                positions = shape.positions | {field_key(name): len(shape.names)}
                widened[shape] = replace(shape, names=(*shape.names, name), positions=positions)
            event.shape, event.parent_image = widened[shape], process.parent.image
            event.values = (*event.values[:-1], event.parent_image, "")
