"""1,024 columns after Saxe and Berlin (2015) that every EMBER layout and the file itself agree on."""

import math
import re
from typing import Any

import ordlookup

from tocsin.ember.features import header_fields
from tocsin.ember.features.columns import FeatureSet, Hashed
from tocsin.ember.features.ember import BYTE_HISTOGRAM, ENTROPY_HISTOGRAM
from tocsin.ember.features.record import Record

_ORDINAL = re.compile(r"(?:.*:)?ordinal(\d{1,5})")
_VERSIONS = [name for name in header_fields.OPTIONAL if name.endswith("_version")]
_SIZES = ("sizeof_code", "sizeof_headers", "sizeof_heap_commit")
# The 2017 and 2018 rows come from LIEF 0.9, which has its own spellings and no name for newer machines.
_SPELLINGS = {"CHARA_32BIT_MACHINE": "32BIT_MACHINE", "AGGRESSIVE_WS_TRIM": "AGGRESIVE_WS_TRIM"}
_MACHINES_IN_EVERY_LAYOUT = ("I386", "AMD64", "IA64", "ARM", "ARMNT")


def _by_ordinal(library: str, name: str) -> str:
    """Spell an import by ordinal as pefile does: by name in the few libraries whose ordinals are fixed."""
    if not (match := _ORDINAL.fullmatch(name)):
        return name
    known = ordlookup.ordLookup(library.encode(), int(match[1]))
    return known.decode() if known else f"ordinal{match[1]}"


def _imports(record: Record) -> list[str]:
    terms = []
    for table in (record.shadowed_imports, record.imports):
        for spelling, names in table.items():
            library = spelling.lower()
            terms += [f"{library}:{_by_ordinal(library, name) if 'ordinal' in name else name}" for name in names]
    return terms


def _header_terms(record: Record) -> list[str]:
    coff: dict[str, Any] = record.header.coff
    optional: dict[str, Any] = record.header.optional
    # Old rows fill the header of a file that could not be parsed with blanks.
    if not coff.get("machine"):
        return []
    machine = coff["machine"].removeprefix("IMAGE_FILE_MACHINE_")
    flags = [_SPELLINGS.get(flag, flag) for flag in coff["characteristics"]]
    return [
        f"machine={machine if machine in _MACHINES_IN_EVERY_LAYOUT else 'other'}",
        f"subsystem={optional['subsystem'].removeprefix('IMAGE_SUBSYSTEM_')}",
        f"bits={64 if optional['magic'] in (0x20B, 'PE32_PLUS') else 32}",
        f"linked_in={1970 + coff['timestamp'] // 31_557_600}",
        *(f"flag={flag}" for flag in flags if flag != "16BIT_MACHINE"),
        *(f"flag={flag}" for flag in optional["dll_characteristics"]),
        *(f"{name}={optional[name]}" for name in _VERSIONS),
        *(f"{name}=2^{int(math.log2(optional[name] + 1))}" for name in _SIZES),
        f"file_size=2^{record.general.size.bit_length() - 1}",
    ]


COMPACT = FeatureSet(
    "compact",
    (
        BYTE_HISTOGRAM,
        ENTROPY_HISTOGRAM,
        Hashed("imports", 256, _imports, "imports", signed=False),
        Hashed("header", 256, _header_terms, "header has", signed=False),
    ),
)
