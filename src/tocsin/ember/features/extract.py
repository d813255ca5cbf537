"""From a program's bytes to its raw features."""

import hashlib
from functools import lru_cache
from typing import Any, NamedTuple

import pefile

from tocsin.ember.features import header_fields
from tocsin.ember.features.byte_counts import ByteCounts
from tocsin.ember.features.parser_warnings import classify_warnings
from tocsin.ember.features.record import Directory, General, Header, Overlay, Record, Section, Sections
from tocsin.ember.features.strings import string_features
from tocsin.ember.reading.authenticode import read_authenticode
from tocsin.ember.reading.parser import parsed


class Program(NamedTuple):
    """The raw features, and what an analyst is shown beside them."""

    record: Record
    counts: ByteCounts
    fault: str = ""
    """Why the headers could not be parsed, if so."""
    imphash: str | None = None
    signer: str | None = None
    missing_bytes: int = 0
    """How far the sections or the signature reach past the end of the file."""


def _flags(structure: Any, prefix: str) -> list[str]:
    return [name.removeprefix(prefix) for name, is_set in vars(structure).items() if is_set and name.startswith(prefix)]


def _header(pe: Any) -> Header:
    coff, optional = pe.FILE_HEADER, pe.OPTIONAL_HEADER
    return Header(
        coff={
            **{name: getattr(coff, field) for name, field in header_fields.COFF.items()},
            "machine": pefile.MACHINE_TYPE.get(coff.Machine, header_fields.MACHINES[0]),
            "characteristics": _flags(coff, "IMAGE_FILE_"),
        },
        optional={
            **{name: getattr(optional, field) for name, field in header_fields.OPTIONAL.items()},
            "magic": optional.Magic,
            "subsystem": pefile.SUBSYSTEM_TYPE.get(optional.Subsystem, header_fields.SUBSYSTEMS[0]),
            "base_of_data": 0,  # the format has the field and never fills it
            "dll_characteristics": _flags(optional, "IMAGE_DLLCHARACTERISTICS_"),
        },
        dos={name: getattr(pe.DOS_HEADER, name) for name in header_fields.DOS},
    )


def section_name(section: Any) -> str:
    return str(section.Name.strip(b"\0").decode(errors="ignore").lower())


def raw_span(section: Any) -> tuple[int, int]:
    """Where a section's bytes lie in the file."""
    start = section.get_PointerToRawData_adj()
    return start, min(start, section.PointerToRawData) + section.SizeOfRawData


@lru_cache(maxsize=256)
def _section_flags(characteristics: int) -> tuple[str, ...]:
    return tuple(
        name.removeprefix("IMAGE_SCN_") for name, bits in pefile.section_characteristics if bits & characteristics
    )


def _sections(pe: Any, counts: ByteCounts, overlay_start: int) -> Sections:
    sections = [
        Section(
            name=section_name(section),
            size=section.SizeOfRawData,
            entropy=counts.span_entropy(*raw_span(section)),
            vsize=section.Misc_VirtualSize,
            props=list(_section_flags(section.Characteristics)),
            size_ratio=section.SizeOfRawData / counts.size,
            vsize_ratio=section.SizeOfRawData / max(section.Misc_VirtualSize, 1),
        )
        for section in pe.sections
    ]
    entry_point = pe.OPTIONAL_HEADER.AddressOfEntryPoint
    holders = [section_name(section) for section in pe.sections if section.contains_rva(entry_point)]
    candidates = holders[-1:] + [section.name for section in sections if "MEM_EXECUTE" in section.props]
    overlay_size = counts.size - overlay_start
    return Sections(
        entry=next(filter(None, candidates), ""),
        sections=sections,
        overlay=Overlay(overlay_size, overlay_size / counts.size, counts.span_entropy(overlay_start, counts.size)),
    )


def _add_symbols(record: Record, pe: Any) -> None:
    for descriptor in getattr(pe, "DIRECTORY_ENTRY_IMPORT", []):
        library = descriptor.dll.decode()
        if library in record.imports:
            record.shadowed_imports.setdefault(library, []).extend(record.imports[library])
        record.imports[library] = [
            symbol.name.decode() if symbol.name else f"{library}:ordinal{symbol.ordinal}"
            for symbol in descriptor.imports
        ]
    if exports := getattr(pe, "DIRECTORY_ENTRY_EXPORT", None):
        record.exports = [
            symbol.name.decode() if symbol.name else f"ordinal{symbol.ordinal}" for symbol in exports.symbols
        ]


def _directories(pe: Any) -> list[Directory]:
    return [
        Directory(has_relocs=int(pe.has_relocs()), has_dynamic_relocs=int(pe.has_dynamic_relocs())),
        *(
            Directory(name, directory.Size, directory.VirtualAddress)
            for name, directory in zip(header_fields.DIRECTORIES, pe.OPTIONAL_HEADER.DATA_DIRECTORY, strict=False)
        ),
    ]


def _warnings(pe: Any, counts: ByteCounts) -> list[str]:
    # pefile counts bytes only in a full load, and slowly.
    lopsided = counts.histogram[0] / counts.size > 0.5 or counts.histogram[1:].max() / counts.size > 0.15
    return classify_warnings([*pe.get_warnings(), *(["Byte 0x"] if lopsided else [])])


def _byte_features(data: bytes, counts: ByteCounts, is_pe: bool) -> Record:
    return Record(
        sha256=hashlib.sha256(data).hexdigest(),
        general=General(len(data), counts.span_entropy(0, len(data)), int(is_pe), list(data[:4].ljust(4, b"\0"))),
        histogram=counts.histogram.tolist(),
        byteentropy=counts.entropy_histogram().tolist(),
        strings=string_features(data),
        pefilewarnings=[],
    )


def byte_features(data: bytes) -> Record:
    """All that the format has for a file that is no Windows program."""
    return _byte_features(data, ByteCounts(data), is_pe=False)


def extract(data: bytes) -> Program:
    """Everything that the verdict needs from a file. One that pefile refuses gets its byte features alone."""
    with parsed(data) as (pe, fault):
        if pe is None:
            counts = ByteCounts(data)
            return Program(_byte_features(data, counts, is_pe=False), counts, fault)
        overlay_start = pe.get_overlay_data_start_offset()
        overlay_start = len(data) if overlay_start is None else overlay_start
        spans = [raw_span(section) for section in pe.sections]
        counts = ByteCounts(data, [overlay_start, *(offset for span in spans for offset in span)])
        authenticode = read_authenticode(data, pe)
        record = _byte_features(data, counts, is_pe=True)
        record.header = _header(pe)
        record.section = _sections(pe, counts, overlay_start)
        _add_symbols(record, pe)
        record.datadirectories = _directories(pe)
        record.richheader = pe.RICH_HEADER.values if pe.RICH_HEADER else []
        record.authenticode = authenticode.columns
        record.pefilewarnings = _warnings(pe, counts)
        signature = [(each.virtual_address, each.size) for each in record.datadirectories if each.name == "SECURITY"]
        spans += [(start, start + size) for start, size in signature]
        missing_bytes = max([0, *(end - len(data) for start, end in spans if end > start)])
        return Program(record, counts, "", pe.get_imphash() or None, authenticode.signer, missing_bytes)
