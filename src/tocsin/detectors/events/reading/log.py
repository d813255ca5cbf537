"""Where a reader puts its records."""

from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any, NamedTuple

from tocsin.detectors.base import Part
from tocsin.detectors.events.reading.event import Event, Shape, microseconds, number
from tocsin.detectors.events.reading.meanings import MEANINGS, Meaning
from tocsin.options import ScanOptions
from tocsin.rules.sigma.compiled import field_key
from tocsin.rules.sigma.windows import channel_of

Fields = Mapping[str, Any]

# What a record of the wrong shape raises on its way to becoming an event.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_MOST_POOLED = 200_000
_BLANK = {"-": "", "?": ""}
# PowerShell's two logs have providers of one name.
_CLASSIC_POWERSHELL = (400, 403, 600, 800)


class Header(NamedTuple):
    """What Windows records of every event, as the export gives it. Either `channel` or `provider` may be missing."""

    channel: Any
    code: Any
    host: Any = None
    provider: Any = None
    level: Any = None
    keywords: Any = None


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return _as_text(value["#text"] if "#text" in value else list(value.values()))
    if isinstance(value, list):
        return "\n".join(map(_as_text, value))
    return "" if value is None else str(value).lower()


class _Pool(dict[Any, str]):
    """Each value as text, kept once however many events have it."""

    def __missing__(self, value: Any) -> str:
        text = value if type(value) is str and value.isascii() else _as_text(value)
        if len(self) > _MOST_POOLED:
            self.clear()
        # As a key, true is the same as 1.
        if value not in (0, 1):
            self[value] = text
        return text


class _Layout(NamedTuple):
    shape: Shape
    events: list[Event]
    meaning: Meaning | None
    own_values: Callable[[tuple[str, ...]], tuple[str, ...]]
    time_at: int


class Log:
    """The events of one file."""

    def __init__(self, part: Part, options: ScanOptions, label_column: str | None = None) -> None:
        self.part = part
        self.source = part.source
        self.options = options
        self.label_column = label_column
        self.events: list[Event] = []
        self.by_shape: dict[Shape, list[Event]] = {}
        self._layouts: dict[tuple[Any, ...], _Layout] = {}
        self._pool = _Pool()

    def _layout(self, header: Header, names: tuple[str, ...]) -> _Layout:
        channel, code, host = channel_of(header.channel or header.provider), number(header.code), _as_text(header.host)
        if code < 0:
            raise ValueError("the event has no id")
        if channel == "PowerShell" and code in _CLASSIC_POWERSHELL:
            channel = "windows powershell"
        positions = {field_key(name): position for position, name in enumerate(names)}
        given = {"channel": header.channel, "providername": header.provider, "computer": host}
        given |= {"level": header.level, "keywords": header.keywords}
        shared = {name: _as_text(value) for name, value in given.items() if value is not None}
        shape = Shape(self.source.name, channel, code, host, names, positions, shared, names == ("Message",))
        meaning = MEANINGS.get((channel, code))
        at = [positions.get(field_key(name), -1) for name in (meaning or Meaning())[1:7]]
        if meaning and meaning.action == "start" and -1 in at[:2]:
            raise ValueError("the start names no process")
        events = self.by_shape[shape] = []
        return _Layout(shape, events, meaning, itemgetter(*at), positions.get("utctime", -1))

    def add(self, header: Header, time: str | int, record: Any, fields: Fields) -> Event:
        """Without an id of its own, a record has its position."""
        key = (header, *fields)
        if (layout := self._layouts.get(key)) is None:
            layout = self._layouts[key] = self._layout(header, tuple(fields))
        shape, alike, meaning, own_values, time_at = layout
        try:
            values = (*map(self._pool.__getitem__, fields.values()), "")
        except TypeError:
            values = (*map(self._pool.__getitem__, map(_as_text, fields.values())), "")
        coverage = self.part.coverage
        # Sysmon's own time is when it happened; the record's is when it was written.
        time = values[time_at] or time
        event = Event(
            shape,
            values,
            time if isinstance(time, int) else microseconds(time),
            (record if type(record) is int else number(record)) if record else coverage.read + coverage.skipped + 1,
        )
        if meaning:
            pid, image, target, text, parent_pid, parent_image = own_values(values)
            event.action, event.pid, event.image = meaning.action, number(pid), _BLANK.get(image, image)
            event.target, event.text = _BLANK.get(target, target), _BLANK.get(text, text)
            if parent_pid or parent_image:
                event.parent_pid, event.parent_image = number(parent_pid), _BLANK.get(parent_image, parent_image)
            if meaning.refine:
                meaning.refine(event)
        self.events.append(event)
        alike.append(event)
        coverage.read += 1
        return event

    def reject(self, count: int = 1) -> None:
        self.part.coverage.skip(count, "some events are cut off or malformed")

    def close(self) -> None:
        self._pool.clear()
        self._layouts.clear()
