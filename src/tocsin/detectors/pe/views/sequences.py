"""Bytes, mnemonics and imported functions."""

from tocsin.detectors.pe.reading.code import is_padding
from tocsin.detectors.pe.reading.specimen import Specimen
from tocsin.learn.data.samples import Observation
from tocsin.learn.sequences.bags import count_patterns
from tocsin.learn.similarity.sketches import sketch_bytes


def observe_bytes(specimen: Specimen) -> Observation:
    if not specimen.data:
        return Observation()
    return Observation(sketch_bytes(specimen.data), sequence=count_patterns(specimen.data))


def observe_opcodes(specimen: Specimen) -> Observation:
    instructions = specimen.code.instructions if specimen.code else []
    mnemonics = [name.replace(" ", "_") for _, _, name, operands in instructions if not is_padding(name, operands)]
    return Observation.of_sequence(mnemonics)


def observe_imports(specimen: Specimen) -> Observation:
    if specimen.program:
        names = [name for _, name in specimen.program.record.every_import()]
    else:
        names = list(specimen.code.import_slots.values()) if specimen.code else []
    return Observation.of_terms(sorted(set(names)))
