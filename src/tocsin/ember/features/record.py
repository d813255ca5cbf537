"""A program's raw features, in the layout of an EMBER2024 row (Joyce et al. 2025).

The extractor builds these records and the data set's JSON Lines decode straight into them, so a file and a row
share every later step. Blocks that a file without valid headers lacks have empty defaults.
"""

from typing import Any

from msgspec import Struct, field


class General(Struct, gc=False):
    size: int
    entropy: float = 0.0
    is_pe: int = 1
    start_bytes: list[int] = []


class Strings(Struct, gc=False):
    numstrings: int = 0
    avlength: float = 0.0
    printabledist: list[int | float] = field(default_factory=lambda: [0] * 96)
    printables: int = 0
    entropy: float = 0.0
    string_counts: dict[str, int] = {}


class Header(Struct, gc=False):
    coff: dict[str, int | str | list[str]] = {}
    optional: dict[str, int | str | list[str]] = {}
    dos: dict[str, int] = {}


class Section(Struct, gc=False):
    name: str
    size: int
    entropy: float
    vsize: int
    props: list[str]
    size_ratio: float = 0.0
    vsize_ratio: float = 0.0


class Overlay(Struct, gc=False):
    size: int = 0
    size_ratio: float = 0.0
    entropy: float = 0.0


class Sections(Struct, gc=False):
    entry: str | None = None
    sections: list[Section] = []
    overlay: Overlay = field(default_factory=Overlay)


class Directory(Struct, gc=False, omit_defaults=True):
    """One data directory. The list's first item carries the two relocation flags instead."""

    name: str | None = None
    size: int = 0
    virtual_address: int = 0
    has_relocs: int = 0
    has_dynamic_relocs: int = 0


class Record(Struct, gc=False):
    sha256: str
    general: General
    histogram: list[int]
    byteentropy: list[int]
    strings: Strings = field(default_factory=Strings)
    header: Header = field(default_factory=Header)
    section: Sections = field(default_factory=Sections)
    imports: dict[str, list[str]] = {}
    exports: list[str] = []
    datadirectories: list[Directory] = []
    richheader: list[int] = []
    authenticode: dict[str, float] = {}
    pefilewarnings: list[str] | None = None
    """None in rows from 2017 and 2018, which tells the layouts apart."""
    shadowed_imports: dict[str, list[str]] = {}
    """Imports that a 2024 row loses when a later descriptor names the same library."""

    label: int = -1
    family: str | None = None
    avclass: str | None = None
    first_submission_date: int | None = None
    appeared: str | None = None

    def every_import(self) -> list[tuple[str, str]]:
        """Each (library, function) that the program imports."""
        tables = (self.shadowed_imports, self.imports)
        return [(library, name) for table in tables for library, names in table.items() for name in names]


def is_library(record: Record) -> bool:
    flags: Any = record.header.coff.get("characteristics", ())
    return "DLL" in flags
