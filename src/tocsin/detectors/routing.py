"""Sorting sources into recordings, each for the detector that knows its content."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from tocsin.detectors import KINDS, recogniser
from tocsin.detectors.base import Part, Recording
from tocsin.detectors.carriers import carrier_by_name, evident_carrier, likely_carrier
from tocsin.detectors.clutter import clutter
from tocsin.errors import InputError
from tocsin.findings import Coverage, Status
from tocsin.intake.prose import is_prose
from tocsin.intake.source import Source, Unread, cause_of

_NOTHING, _PROSE = "it is {}, with nothing to judge", "prose without links"
_Placed = Iterator[Part | Coverage]


def route(
    found: Iterable[Source | Unread], kind: str | None = None, *, emulate: bool = False
) -> tuple[list[Recording], list[Coverage]]:
    """The recordings, and a coverage record for everything that is in none. `kind` is asked first, and insistently."""
    recordings: dict[object, Recording] = {}
    left_over: list[Coverage] = []
    for source in found:
        for placed in _placed(source, kind, emulate):
            if isinstance(placed, Coverage):
                left_over.append(placed)
            else:
                its_kind = placed.coverage.kind or ""
                group = recogniser(its_kind).group(placed.source, placed.format)
                key = (its_kind, group) if group is not None else object()
                recordings.setdefault(key, Recording(its_kind, [])).parts.append(placed)
        if isinstance(source, Source):
            source.forget_head()
    return list(recordings.values()), left_over


def gather(found: Iterable[Source | Unread], kind: str | None) -> tuple[list[Recording], list[Coverage]]:
    """Like `route`, for a data set: what lies beside the data in its folders is passed over, as no verdict is given."""
    sources = list(found)
    met = {source.name for source in sources if isinstance(source, Source) and not source.named}
    recordings, left_over = route(sources, kind)
    for record in left_over:
        record.status = "ignored" if record.source in met else record.status
    wanted = []
    for recording in recordings:
        first = recording.parts[0]
        is_data = kind in (None, recording.kind) and not first.is_left_over
        if is_data or first.source.named:
            wanted.append(recording)
    return wanted, left_over


def _placed(source: Source | Unread, wanted: str | None, emulate: bool) -> list[Part | Coverage]:
    if isinstance(source, Unread):
        return [_unassessed(source.name, source.cause)]
    try:
        return list(_place(source, wanted, emulate))
    except (InputError, OSError) as error:
        return [_unassessed(source.name, cause_of(error))]
    except Exception as error:  # A recogniser's fault must not cost the other inputs.
        return [_unassessed(source.name, f"it could not be recognised ({type(error).__name__}: {error})")]


def _place(source: Source, wanted: str | None, emulate: bool) -> _Placed:
    owner = None if evident_carrier(source) else _owner(source, wanted)
    if owner:
        yield owner
        if emulate and (owner.coverage.kind, owner.format) == ("pe", "program"):
            yield Part(source, owner.format, Coverage(kind="trace", source=source.name))
        return
    coverage = _without_owner(source, wanted)
    if not (format := recogniser("url").left_over(source)):  # type: ignore[attr-defined]
        yield coverage
    elif coverage.notes == [_NOTHING.format(_PROSE)]:
        yield Part(source, format, Coverage(kind="url", source=source.name), is_left_over=True)
    else:
        yield Part(source, format, replace(coverage, kind="url"), is_left_over=True)


def _owner(source: Source, wanted: str | None) -> Part | None:
    for kind in sorted(KINDS, key=lambda kind: kind != wanted) if source.head else ():
        if format := recogniser(kind).recognise(source, kind == wanted):
            coverage = Coverage(kind=kind, source=source.name)
            if source.encoding and not source.named and carrier_by_name(source) == "a script":
                coverage.fall_short("Windows would run it as a script, and no script is judged")
            return Part(source, format, coverage)
    return None


def _without_owner(source: Source, wanted: str | None) -> Coverage:
    """Only what is known to hold nothing is ignored, and not even that if the user asked for it by name."""
    harmless = None if carrier_by_name(source) or source.damage else clutter(source)
    if not harmless and (carrier := evident_carrier(source) or likely_carrier(source)):
        return _unassessed(source.name, f"it is {carrier}; tocsin has no detector for that")
    if harmless := harmless or (_PROSE if is_prose(source) else None):
        status: Status = "unassessed" if source.named else "ignored"
        return Coverage(kind=None, source=source.name, status=status, notes=[_NOTHING.format(harmless)])
    if source.damage:
        cause = source.damage
    elif source.head and not source.head.strip(b"\0"):
        cause = "it starts with nothing but zeros, as a wiped file does"
    elif not source.head or (source.head_text and not source.head_text.strip()):
        cause = "it is empty"
    elif wanted:
        cause = f"its content is in no format of the kind {wanted}"
    else:
        cause = "its content is of no known kind; if you know it, pass --kind"
    return _unassessed(source.name, cause)


def _unassessed(name: str, cause: str) -> Coverage:
    return Coverage(kind=None, source=name, status="unassessed", notes=[cause])
