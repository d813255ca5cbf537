"""Statistics of a file's entropy and of its disassembly (Ahmadi et al. 2016)."""

import string
from collections import Counter

import numpy as np

from tocsin.detectors.pe.reading.code import Code
from tocsin.detectors.pe.reading.specimen import Specimen
from tocsin.ember.features.byte_counts import ByteCounts
from tocsin.learn.data.samples import Observation

_SYMBOLS = "-+*][?@"
_STRETCHES = 16
_PERCENTILES = (5, 25, 50, 75, 95)
_SECTIONS = (".text", ".data", ".bss", ".rdata", ".edata", ".idata", ".rsrc", ".tls", ".reloc", ".pdata")
_REGISTERS = (
    *(f"{width}{name}" for width in ("", "e", "r") for name in ("ax", "bx", "cx", "dx", "si", "di", "bp", "sp")),
    *(f"{letter}{half}" for letter in "abcd" for half in "lh"),
    *("cs", "ds", "es", "fs", "gs", "ss", "rip"),
    *(f"r{number}" for number in range(8, 16)),
    *(f"{kind}{number}" for kind in ("xmm", "x", "w") for number in (0, 1, 2, 3, 8)),
)
_WORDS_APART = str.maketrans(dict.fromkeys(string.punctuation.replace("_", ""), " "))


def _entropy_profile(counts: ByteCounts) -> dict[str, float]:
    windows = counts.window_entropy.astype(float)
    stretches = np.array_split(windows.repeat(-(-_STRETCHES // len(windows))), _STRETCHES)
    return {
        "size": counts.size,
        "entropy": counts.span_entropy(0, counts.size),
        "spread of the entropy": float(windows.std()),
        **{f"entropy percentile {rank}": float(np.percentile(windows, rank)) for rank in _PERCENTILES},
        **{f"entropy of part {n} of {_STRETCHES}": float(part.mean()) for n, part in enumerate(stretches, 1)},
    }


def _code_statistics(code: Code) -> dict[str, float]:
    operands = " ".join([instruction[3] for instruction in code.instructions])
    words, count = Counter(operands.translate(_WORDS_APART).split()), max(len(code.instructions), 1)
    # A listing shows mangled names, and with them the symbols ? and @.
    text = " ".join([operands, *code.import_slots.values(), *code.functions.values()])
    sizes, total = code.section_sizes, max(sum(code.section_sizes.values()), 1)
    unusual = [size for name, size in sizes.items() if name not in _SECTIONS]
    return {
        "instructions": len(code.instructions),
        **{f"symbol {symbol} per instruction": text.count(symbol) / count for symbol in _SYMBOLS},
        **{f"register {register} per instruction": words[register] / count for register in _REGISTERS},
        **{f"share of section {name}": sizes.get(name, 0) / total for name in _SECTIONS},
        "sections": len(sizes),
        "unusual sections": len(unusual),
        "share of unusual sections": sum(unusual) / total,
    }


def observe(specimen: Specimen) -> Observation:
    measures: dict[str, float] = {}
    if specimen.code:
        measures |= _code_statistics(specimen.code)
    if specimen.data:
        measures |= _entropy_profile(specimen.program.counts if specimen.program else ByteCounts(specimen.data))
    return Observation.of_measures(measures)
