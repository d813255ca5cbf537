"""The one form that every trace format is turned into, and its views."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from itertools import groupby

from msgspec import Struct

from tocsin.errors import TocsinError
from tocsin.learn.data.samples import Observation, Sample
from tocsin.learn.similarity.sketches import sketch_sequence, sketch_terms

REGISTERS = ("eax", "ebx", "edx", "edi", "esi", "ebp")
_MOST_REPEATS = 4


class Trace(Struct, gc=False):
    """`values` are the distinct register values around each API, as `api:register:moment=value`."""

    name: str
    calls: list[str]
    values: list[str] = []
    sha256: str = ""
    label: str = ""
    other_hashes: tuple[str, ...] = ()


def _calls(trace: Trace) -> Observation:
    # How long a loop ran depends on the sandbox's patience, not on the program.
    return Observation.of_sequence([call for _, run in groupby(trace.calls) for call in list(run)[:_MOST_REPEATS]])


VIEWS: dict[str, Callable[[Trace], Observation]] = {
    "calls": _calls,
    "registers": lambda trace: Observation.of_terms(trace.values),
}


def checked(views: Sequence[str]) -> tuple[str, ...]:
    if unknown := [view for view in views if view not in VIEWS]:
        raise TocsinError(f"traces have no view {unknown[0]!r}; choose from {', '.join(VIEWS)}")
    return tuple(dict.fromkeys(views or ("calls",)))


def observe(trace: Trace, views: Sequence[str]) -> Sample:
    values = trace.values if "registers" in views else []
    identity = sha256(" ".join([*trace.calls, *values]).encode(errors="replace")).hexdigest()
    content = sketch_terms(values) if values else sketch_sequence(trace.calls)
    return Sample(trace.name, identity, content, {view: VIEWS[view](trace) for view in views})
