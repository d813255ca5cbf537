"""The names that `--view` takes for a program. Each view is a function from a specimen to an observation."""

from collections.abc import Callable, Sequence

from tocsin.detectors.pe.judging import evidence
from tocsin.detectors.pe.reading.specimen import Specimen
from tocsin.detectors.pe.views import graph, listing, sequences, texture
from tocsin.errors import InputError, TocsinError
from tocsin.learn.data.samples import Observation, Sample
from tocsin.learn.similarity.sketches import sketch_bytes

VIEWS: dict[str, Callable[[Specimen], Observation]] = {
    "bytes": sequences.observe_bytes,
    "opcodes": sequences.observe_opcodes,
    "imports": sequences.observe_imports,
    "listing": listing.observe,
    "callgraph": graph.observe,
    "image": texture.observe,
}
_VIEWS_OF_CODE = {"opcodes", "listing", "callgraph"}


def checked(views: Sequence[str]) -> tuple[str, ...]:
    """Every view, if none is named."""
    if unknown := [view for view in views if view not in VIEWS]:
        raise TocsinError(f"programs have no view {unknown[0]!r}; choose from {', '.join(VIEWS)}")
    return tuple(dict.fromkeys(views or VIEWS))


def _caveats(specimen: Specimen) -> list[str]:
    notes = [specimen.code.note] if specimen.code and specimen.code.note else []
    if specimen.program:
        record = specimen.program.record
        if any(directory.name == "COM_DESCRIPTOR" and directory.size for directory in record.datadirectories):
            notes.append("it is a .NET program, so its opcodes, listing and call graph mean little")
        elif evidence.packing(record):
            notes.append("it looks packed, so its opcodes, listing and call graph show mostly the packer")
    return notes


def observe(specimen: Specimen, views: Sequence[str], *, sketches_only: bool = False) -> Sample:
    """`sketches_only` gives all that an index needs, in less time and memory."""
    specimen.program  # noqa: B018 (refuses a damaged program, whichever views are wanted)
    content = sketch_bytes(specimen.data or specimen.listing)
    observations = {}
    for view in views:
        if sketches_only and view == "bytes" and specimen.data:
            observations[view] = Observation(content)
        else:
            observation = VIEWS[view](specimen)
            observations[view] = Observation(observation.sketch) if sketches_only else observation
    if not any(observation.sketch.any() for observation in observations.values()):
        raise InputError(f"the view {', '.join(views)} shows nothing of it")
    notes = _caveats(specimen) if _VIEWS_OF_CODE.intersection(views) else []
    return Sample(specimen.name, specimen.sha256, content, observations, notes)
