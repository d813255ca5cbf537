"""Sorting sources into recordings, each for the detector that knows its content."""

from collections.abc import Iterable

from tocsin.detectors import KINDS, recogniser
from tocsin.detectors.base import Part, Recording
from tocsin.detectors.carriers import evident_carrier, likely_carrier
from tocsin.errors import InputError
from tocsin.findings import Coverage
from tocsin.intake.source import Source, Unread, cause_of


def route(
    found: Iterable[Source | Unread], kind: str | None = None, *, emulate: bool = False
) -> tuple[list[Recording], list[Coverage]]:
    """The recordings, and a coverage record for everything that is in none. `kind` is asked first, and insistently."""
    recordings: dict[object, Recording] = {}
    left_over: list[Coverage] = []
    for source in found:
        if isinstance(source, Unread):
            left_over.append(_unassessed(source.name, source.cause))
            continue
        try:
            placed = _place(source, kind)
        except (InputError, OSError) as error:
            placed = _unassessed(source.name, cause_of(error))
        except Exception as error:  # A recogniser's fault must not cost the other inputs.
            placed = _unassessed(source.name, f"it could not be recognised ({type(error).__name__}: {error})")
        if isinstance(placed, Coverage):
            left_over.append(placed)
            continue
        its_kind, format = placed
        group = recogniser(its_kind).group(source, format)
        recording = recordings.setdefault((its_kind, group) if group is not None else object(), Recording(its_kind, []))
        recording.parts.append(Part(source, format, Coverage(kind=its_kind, source=source.name)))
        if emulate and (its_kind, format) == ("pe", "program"):
            recordings[object()] = Recording(
                "trace", [Part(source, format, Coverage(kind="trace", source=source.name))]
            )
        source.forget_head()
    return list(recordings.values()), left_over


def _place(source: Source, wanted: str | None) -> tuple[str, str] | Coverage:
    carrier = evident_carrier(source)
    if source.head and not carrier:
        for kind in sorted(KINDS, key=lambda kind: kind != wanted):
            if format := recogniser(kind).recognise(source, kind == wanted):
                return kind, format
    if carrier := carrier or likely_carrier(source):
        return _unassessed(source.name, f"it is {carrier}; tocsin has no detector for that")
    if source.damage:
        return _unassessed(source.name, source.damage)
    if not source.head or (source.head_text and not source.head_text.strip()):
        cause = "it is empty"
    elif wanted:
        cause = f"its content is in no format of the kind {wanted}"
    else:
        cause = "its content is of no known kind; if you know it, pass --kind"
    return Coverage(kind=None, source=source.name, status="unassessed" if source.named else "ignored", notes=[cause])


def _unassessed(name: str, cause: str) -> Coverage:
    return Coverage(kind=None, source=name, status="unassessed", notes=[cause])
