"""Sorting sources into recordings, each for the detector that knows its content."""

from collections.abc import Iterable

from tocsin.detectors import KINDS
from tocsin.detectors.base import Part, Recording
from tocsin.detectors.kind import Kind
from tocsin.detectors.routing.carriers import carrier_by_name, evident_carrier, likely_carrier
from tocsin.detectors.routing.clutter import clutter
from tocsin.errors import InputError
from tocsin.findings import Coverage, Status
from tocsin.intake.prose import is_prose
from tocsin.intake.source import Source, Unread, cause_of
from tocsin.options import ScanOptions

_NOTHING = ", with nothing to judge"


def route(
    found: Iterable[Source | Unread], kind: str | None = None, options: ScanOptions | None = None
) -> tuple[list[Recording], list[Coverage]]:
    """The recordings, and a coverage record for everything that is in none. `kind` is asked first, and insistently."""
    recordings: dict[object, Recording] = {}
    left_over: list[Coverage] = []
    asked = sorted(KINDS.values(), key=lambda each: each.name != kind)
    for source in found:
        for placed in _placed(source, asked, kind, options or ScanOptions()):
            if isinstance(placed, Coverage):
                left_over.append(placed)
            else:
                its_kind = KINDS[placed.coverage.kind or ""]
                group = its_kind.recogniser.group(placed.source, placed.format)
                key = (its_kind.name, group) if group is not None else object()
                recordings.setdefault(key, Recording(its_kind.name, [])).parts.append(placed)
        if isinstance(source, Source):
            source.forget_head()
    return list(recordings.values()), left_over


def gather(found: Iterable[Source | Unread], kind: str | None) -> tuple[list[Recording], list[Coverage]]:
    """Like `route`, for a data set: what lies beside the data in its folders is passed over, as no verdict is given."""
    sources = list(found)
    met = {source.name for source in sources if isinstance(source, Source) and not (source.named or source.damage)}
    recordings, left_over = route(sources, kind)
    for record in left_over:
        record.status = "ignored" if record.source in met else record.status
    wanted = []
    for recording in recordings:
        first = recording.parts[0]
        is_data = kind in (None, recording.kind) and not first.is_left_over
        if (first.source.named or is_data) and not first.source.is_unpacked:
            wanted.append(recording)
    return wanted, left_over


def _placed(
    source: Source | Unread, asked: list[Kind], wanted: str | None, options: ScanOptions
) -> list[Part | Coverage]:
    if isinstance(source, Unread):
        return [_unassessed(source.name, source.cause)]
    try:
        return _place(source, asked, wanted, options)
    except (InputError, OSError) as error:
        return [_unassessed(source.name, cause_of(error))]
    except Exception as error:  # A recogniser's fault must not cost the other inputs.
        return [_unassessed(source.name, f"it could not be recognised ({type(error).__name__}: {error})")]


def _place(source: Source, asked: list[Kind], wanted: str | None, options: ScanOptions) -> list[Part | Coverage]:
    """One kind owns a source, or none does. Others may read it too."""
    owner = _owner(source, asked, wanted)
    others = [
        Part(source, format, Coverage(kind=kind.name, source=source.name), is_left_over=not owner)
        for kind in asked
        if kind.reads_others and (format := kind.recogniser.also_read(source, owner, options))
    ]
    if owner:
        return [owner, *others]
    coverage = _without_owner(source, wanted)
    if not coverage.notes[0].endswith(_NOTHING):
        for part in others:
            part.coverage.refuse(coverage.notes[0])
    return list(others) or [coverage]


def _owner(source: Source, asked: list[Kind], wanted: str | None) -> Part | None:
    is_carrier = evident_carrier(source)
    for kind in asked if source.head else ():
        if is_carrier and not kind.reads_carriers:
            continue
        if format := kind.recogniser.recognise(source, kind.name == wanted):
            return Part(source, format, Coverage(kind=kind.name, source=source.name))
    return None


def _without_owner(source: Source, wanted: str | None) -> Coverage:
    """Only what is known to hold nothing is ignored, and not even that if the user asked for it by name."""
    harmless = None if carrier_by_name(source) or source.damage else clutter(source)
    if not harmless and (carrier := evident_carrier(source) or likely_carrier(source)):
        return _unassessed(source.name, f"it is {carrier}; tocsin has no detector for that")
    if harmless := harmless or ("prose without links" if is_prose(source) else None):
        status: Status = "unassessed" if source.named else "ignored"
        return Coverage(kind=None, source=source.name, status=status, notes=[f"it is {harmless}{_NOTHING}"])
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
