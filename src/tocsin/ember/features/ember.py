"""The 2,568 columns of EMBER2024 (Joyce et al. 2025), equal to those of its extractor, thrember."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from tocsin.ember.features import header_fields as fields
from tocsin.ember.features.columns import FeatureSet, Hashed, Numbers
from tocsin.ember.features.parser_warnings import WARNINGS
from tocsin.ember.features.patterns import PATTERNS
from tocsin.ember.features.record import Record

_MACHINE_CODES: dict[Any, int] = {name: code for code, name in enumerate(fields.MACHINES)}
_SUBSYSTEM_CODES: dict[Any, int] = {name: code for code, name in enumerate(fields.SUBSYSTEMS)}
_SECTION_SUMMARY = [
    *(f"number of {which}sections" for which in ("", "empty ", "unnamed ", "executable ", "writable ")),
    *(
        f"{end} {measure} of a section"
        for measure in ("entropy", "share of the file", "ratio of raw to virtual size")
        for end in ("highest", "lowest")
    ),
]


def _day(seconds: float) -> str:
    return f"{datetime.fromtimestamp(min(max(seconds, 0), 2**32), UTC):%Y-%m-%d}"


def _either(yes: str, no: str) -> Callable[[float], str]:
    return lambda value: yes if value else no


def _signing_time(seconds: float) -> str:
    return f"its signature is time-stamped {_day(seconds)}" if seconds else "it has no time-stamped signature"


def _signing_delay(seconds: float) -> str:
    return f"it was signed {seconds / 86400:,.1f} days after linking" if seconds else _signing_time(0)


_HEADER_SENTENCES: dict[str, Callable[[float], str]] = {
    "timestamp": lambda seconds: f"its header says that it was linked on {_day(seconds)}",
    "checksum": lambda value: f"its header checksum is {int(value):#x}" if value else "its header has no checksum",
    "machine code": lambda code: f"it is built for {fields.MACHINES[int(code)].rpartition('MACHINE_')[2]}",
    "subsystem code": lambda code: f"its subsystem is {fields.SUBSYSTEMS[int(code)].rpartition('SUBSYSTEM_')[2]}",
    "DLL": _either("it is a DLL", "it is an executable, not a DLL"),
    "DYNAMIC_BASE": _either("it supports address randomisation", "it does not support address randomisation"),
}
_SIGNATURE_SENTENCES: dict[str, Callable[[float], str]] = {
    "num_certs": lambda count: f"embedded signatures: {count:.0f}" if count else "it has no embedded signature",
    "self_signed": _either("a certificate in its signature is self-signed", "it has no self-signed certificate"),
    "empty_program_name": _either("its signature names no program", "it has no signature without a program name"),
    "no_countersigner": _either("its signature has no time stamp", "it has no signature without a time stamp"),
    "parse_error": _either("its signature is malformed", "it has no malformed signature"),
    "chain_max_depth": lambda count: f"it carries {count:.0f} certificates" if count else "it carries no certificate",
    "latest_signing_time": _signing_time,
    "signing_time_diff": _signing_delay,
}
SIGNATURE_COLUMNS = tuple(_SIGNATURE_SENTENCES)


def _spoken(names: Sequence[str] | dict[str, str]) -> list[str]:
    return [name.replace("sizeof", "size_of").replace("_", " ") for name in names]


def _general(record: Record) -> list[float]:
    general = record.general
    return [general.size, general.entropy, general.is_pe, *general.start_bytes]


def _string_totals(record: Record) -> list[float]:
    return [record.strings.numstrings, record.strings.avlength, record.strings.printables]


def _pattern_counts(record: Record) -> list[int]:
    return list(map(record.strings.string_counts.get, PATTERNS, [0] * len(PATTERNS), strict=True))


def _header(record: Record) -> list[object]:
    coff, optional = record.header.coff, record.header.optional
    if not coff:
        return []
    return [
        *map(coff.__getitem__, fields.COFF),
        _MACHINE_CODES.get(coff["machine"], 0),
        _SUBSYSTEM_CODES.get(optional["subsystem"], 0),
        *map(optional.__getitem__, fields.OPTIONAL),
    ]


def _header_flags(record: Record) -> list[bool]:
    file_flags: Any = record.header.coff.get("characteristics", ())
    dll_flags: Any = record.header.optional.get("dll_characteristics", ())
    return [flag in file_flags for flag in fields.FILE_FLAGS] + [flag in dll_flags for flag in fields.DLL_FLAGS]


def _section_summary(record: Record) -> list[float]:
    sections, overlay = record.section.sections, record.section.overlay
    summary: list[float] = [
        len(sections),
        sum([not section.size for section in sections]),
        sum([not section.name for section in sections]),
        sum(["MEM_EXECUTE" in section.props and "MEM_READ" in section.props for section in sections]),
        sum(["MEM_WRITE" in section.props for section in sections]),
    ]
    # The format adds a zero to each list, so the lowest values are always zero.
    for measures in (
        [0, overlay.entropy, *[section.entropy for section in sections]],
        [0, overlay.size_ratio, *[section.size_ratio for section in sections]],
        [0, *[section.vsize_ratio for section in sections]],
    ):
        summary += max(measures), min(measures)
    return summary


def _by_section(measure: str, wording: str) -> Hashed:
    return Hashed(
        f"section_{measure}",
        50,
        lambda record: [section.name for section in record.section.sections],
        wording,
        lambda record: [getattr(section, measure) for section in record.section.sections],
    )


def _section_flags(record: Record) -> list[str]:
    return [f"{section.name}:{flag}" for section in record.section.sections for flag in section.props]


def _overlay(record: Record) -> list[float]:
    overlay = record.section.overlay
    return [overlay.size, overlay.size_ratio, overlay.entropy]


def _libraries(record: Record) -> list[str]:
    return list(dict.fromkeys(map(str.lower, record.imports)))


def _import_totals(record: Record) -> list[int]:
    return [sum(map(len, record.imports.values())), len(_libraries(record))]


def _functions(record: Record) -> list[str]:
    prefixed = [(library.lower() + ":", names) for library, names in record.imports.items()]
    return [prefix + name for prefix, names in prefixed for name in names]


def _directories(record: Record) -> list[int]:
    if not record.datadirectories:
        return []
    # The format skips a file's last directory.
    flags, *directories = record.datadirectories[: max(len(record.datadirectories) - 1, 1)]
    values = [value for directory in directories for value in (directory.size, directory.virtual_address)]
    return [*values, *[0] * (2 * len(fields.DIRECTORIES) - len(values)), flags.has_relocs, flags.has_dynamic_relocs]


def _warnings(record: Record) -> list[bool]:
    return [warning in record.pefilewarnings for warning in WARNINGS] if record.pefilewarnings else []


BYTE_HISTOGRAM = Numbers(
    "histogram",
    [f"0x{byte:02x}" for byte in range(256)],
    lambda record: record.histogram,
    "byte {label} makes up {value} of the file",
    lambda counts: counts.sum(axis=1),
)
ENTROPY_HISTOGRAM = Numbers(
    "byteentropy",
    [f"0x{high:x}0-0x{high:x}f at entropy {step / 2}-{step / 2 + 0.5}" for step in range(16) for high in range(16)],
    lambda record: record.byteentropy,
    "bytes {label} make up {value} of the file",
    lambda counts: counts.sum(axis=1),
)
EMBER2024 = FeatureSet(
    "ember2024",
    (
        Numbers("general", ["file size", "file entropy", "valid headers", *(f"byte {i}" for i in range(4))], _general),
        BYTE_HISTOGRAM,
        ENTROPY_HISTOGRAM,
        Numbers("strings", ["number of strings", "mean string length", "characters in strings"], _string_totals),
        Numbers(
            "characters",
            [f"0x{code:02x}" for code in range(0x20, 0x80)],
            lambda record: record.strings.printabledist,
            "character {label} makes up {value} of the strings",
            lambda counts: counts.sum(axis=1, dtype="float64"),
        ),
        Numbers("strings", ["entropy of the strings"], lambda record: [record.strings.entropy]),
        Numbers("patterns", list(PATTERNS), _pattern_counts, "strings that match the pattern '{label}': {value}"),
        Numbers(
            "header",
            [*_spoken(fields.COFF), "machine code", "subsystem code", *_spoken(fields.OPTIONAL)],
            _header,
            "header field '{label}' is {value}",
            sentences=_HEADER_SENTENCES,
        ),
        Numbers(
            "flags",
            fields.FILE_FLAGS + fields.DLL_FLAGS,
            _header_flags,
            "header flag {label} {is_or_not} set",
            sentences=_HEADER_SENTENCES,
        ),
        Numbers(
            "dos",
            fields.DOS,
            lambda record: [record.header.dos[name] for name in fields.DOS] if record.header.dos else [],
            "DOS header field {label} is {value}",
        ),
        Numbers("sections", _SECTION_SUMMARY, _section_summary),
        _by_section("size", "size of section"),
        _by_section("vsize", "virtual size of section"),
        _by_section("entropy", "entropy of section"),
        Hashed("section_flags", 50, _section_flags, "section flag"),
        Hashed(
            "entry_section",
            10,
            lambda record: [] if record.section.entry is None else [record.section.entry],
            "entry point in section",
        ),
        Numbers("overlay", ["size", "share of the file", "entropy"], _overlay, "overlay {label}: {value}"),
        Numbers("imports", ["imported functions", "imported libraries"], _import_totals),
        Hashed("libraries", 256, _libraries, "imports from", signed=False),
        Hashed("functions", 1024, _functions, "imports", signed=False),
        # Meant as a count, but the format holds the number of buckets here.
        Numbers(
            "exports", ["any"], lambda record: [128] if record.exports else [], "there {is_or_not} an export table"
        ),
        Hashed("exports", 128, lambda record: record.exports, "exports"),
        Numbers(
            "directories",
            [
                *(f"{part} of the {name} directory" for name in fields.DIRECTORIES for part in ("size", "address")),
                "relocations (1 is yes)",
                "dynamic relocations (1 is yes)",
            ],
            _directories,
        ),
        Numbers("rich", ["build tools listed in the Rich header"], lambda record: [len(record.richheader) // 2]),
        Hashed(
            "rich",
            32,
            lambda record: list(map(str, record.richheader[:-1:2])),
            "Rich header lists build tool",
            lambda record: record.richheader[1::2],
        ),
        Numbers(
            "authenticode",
            SIGNATURE_COLUMNS,
            lambda record: [record.authenticode[name] for name in SIGNATURE_COLUMNS] if record.authenticode else [],
            sentences=_SIGNATURE_SENTENCES,
        ),
        Numbers("warnings", WARNINGS, _warnings, "parser warning '{label}' {is_or_not} raised"),
        Numbers("warnings", ["kinds of parser warning"], lambda record: [len(record.pefilewarnings or ())]),
    ),
)
