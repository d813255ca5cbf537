"""pefile with short cuts through its four slowest tables.

Each short cut gives what the features read from pefile's own parse, warnings included. Whatever it cannot prove to
be regular goes back to pefile.
"""

import string
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
import pefile
from msgspec import Struct

from tocsin.ember.reading.table_checks import Mapping, check_exceptions, check_relocations

_ALPHANUMERIC = (string.ascii_letters + string.digits).encode()
_IMPORT_CHARACTERS = _ALPHANUMERIC + b"._?@$()<>"
_EXPORT_CHARACTERS = _ALPHANUMERIC + b"!\"#$%&'()*+,-./:<>?[\\]^_`{|}~@"
_LONGEST_NAME = 512
_WIDEST_NAME_SPREAD = 128 << 20
# pefile keeps a few kilobytes for each entry of a table.
_MOST_STRUCTURES = 300_000
_MACHINES_WITH_UNWIND_DATA = (0x8664, 0x200)


class Symbol(Struct, gc=False):
    name: bytes | None
    ordinal: int | None = None


class Exports(NamedTuple):
    symbols: list[Symbol]


class _IrregularError(Exception):
    """The table needs pefile's own handling."""


class _TooLargeError(Exception):
    """Not pefile's own error, which it would turn into a warning."""


def _require(condition: object) -> None:
    if not condition:
        raise _IrregularError


class QuickPE(pefile.PE):
    """Reads the headers at once, and the data directories on `full_load`."""

    _PE__total_import_symbols: int

    def __init__(self, data: bytes) -> None:
        self._mapping: Mapping | None = None
        super().__init__(data=data, fast_load=True)
        spans = []
        for section in self.sections:
            section.contains_rva(0)  # works out the section's bounds
            shift = section.get_PointerToRawData_adj() - section.get_VirtualAddress_adj()
            raw_end = section.PointerToRawData + section.SizeOfRawData
            if section.section_min_addr < section.section_max_addr:
                spans.append((section.section_min_addr, section.section_max_addr, shift, raw_end))
        self._spans = spans
        # Where sections overlap, pefile's answer depends on the order of its earlier look-ups.
        if all(first[1] <= second[0] for first, second in pairwise(spans)):
            self._mapping = Mapping(
                np.frombuffer(data, np.uint8), np.array(spans, np.int64).reshape(-1, 4), len(self.header)
            )

    def __unpack_data__(self, format: Any, data: bytes, file_offset: int) -> Any:
        if len(self.__structures__) > _MOST_STRUCTURES:
            raise _TooLargeError
        return super().__unpack_data__(format, data, file_offset)

    def parse_relocations_directory(self, rva: int, size: int) -> Any:
        if self._mapping is None:
            return super().parse_relocations_directory(rva, size)
        blocks, warnings = check_relocations(self._mapping, rva, size, self.OPTIONAL_HEADER.SizeOfImage)
        self.get_warnings().extend(warnings)
        return blocks

    def parse_exceptions_directory(self, rva: int, size: int) -> Any:
        if self.FILE_HEADER.Machine not in _MACHINES_WITH_UNWIND_DATA:
            return None
        if self._mapping is None or (warnings := check_exceptions(self._mapping, rva, size)) is None:
            return super().parse_exceptions_directory(rva, size)
        self.get_warnings().extend(warnings)
        return None

    def parse_imports(
        self, lookup_table: int, address_table: int, chain: int, max_length: int, contains_addresses: bool = False
    ) -> Any:
        try:
            _require(not contains_addresses)
            return self._regular_imports(lookup_table, address_table, max_length)
        except _IrregularError:
            return super().parse_imports(lookup_table, address_table, chain, max_length, contains_addresses)

    def parse_export_directory(self, rva: int, size: int) -> Any:
        try:
            return self._regular_exports(rva, size)
        except _IrregularError:
            return super().parse_export_directory(rva, size)

    def _span(self, rva: int) -> tuple[int, int, int, int]:
        _require(self._mapping)
        for span in self._spans:
            if span[0] <= rva < span[1]:
                return span
        raise _IrregularError

    def _rest_of_section(self, rva: int) -> memoryview:
        _, end, shift, raw_end = self._span(rva)
        return memoryview(self.__data__)[rva + shift : min(end + shift, raw_end)]

    def _array(self, rva: int, layout: str) -> tuple[int, ...]:
        rest = self._rest_of_section(rva)
        _require(len(rest) >= struct.calcsize(layout))
        return struct.unpack_from(layout, rest)

    def _names(self, addresses: Sequence[int], characters: bytes) -> list[bytes]:
        if not addresses:
            return []
        first, end, shift, raw_end = self._span(min(addresses))
        # An import's hint lies two bytes before its name.
        _require(first + 2 <= min(addresses) and max(addresses) < end)
        data = self.__data__
        starts = [address + shift for address in addresses]
        ends = [data.find(b"\0", start, start + _LONGEST_NAME) for start in starts]
        _require(min(ends) >= 0 and max(ends) < raw_end)
        names = [data[start:end] for start, end in zip(starts, ends, strict=True)]
        _require(all(names) and not b"".join(names).translate(None, characters))
        return names

    def _thunks(self, rva: int, max_length: int, width: int) -> list[int]:
        if not rva:
            return []
        rest = self._rest_of_section(rva)[: max(min(max_length, pefile.MAX_IMPORT_SYMBOLS * width), 0)]
        slots = rest[: len(rest) // width * width]
        thunks = list(takewhile(bool, slots.cast("Q") if width == 8 else slots.cast("I")))
        _require(0 < len(thunks) < len(slots) // width)
        by_ordinal, table_end = 1 << 8 * width - 1, rva + len(thunks) * width
        named = [thunk for thunk in thunks if thunk < by_ordinal]
        _require(len(named) == len(thunks) or all(t < by_ordinal or 0 < t - by_ordinal <= 0xFFFF for t in thunks))
        if named:
            _require(len(set(named)) == len(named) and max(named) - min(named) <= _WIDEST_NAME_SPREAD)
            _require(min(named) > table_end or max(named) < rva or not any(rva <= t <= table_end for t in named))
        return thunks

    def _regular_imports(self, lookup_table: int, address_table: int, max_length: int) -> list[Symbol]:
        width = 8 if self.PE_TYPE == pefile.OPTIONAL_HEADER_MAGIC_PE_PLUS else 4
        tables = [self._thunks(rva, max_length, width) for rva in (lookup_table, address_table)]
        slots_read = self._PE__total_import_symbols + sum(len(table) + 1 for table in tables if table)
        thunks, by_ordinal = tables[0] or tables[1], 1 << 8 * width - 1
        _require(thunks and slots_read <= pefile.MAX_IMPORT_SYMBOLS)
        names = iter(self._names([thunk + 2 for thunk in thunks if thunk < by_ordinal], _IMPORT_CHARACTERS))
        self._PE__total_import_symbols = slots_read
        return [Symbol(next(names)) if thunk < by_ordinal else Symbol(None, thunk & 0xFFFF) for thunk in thunks]

    def _regular_exports(self, rva: int, size: int) -> Exports:
        base, function_count, name_count, functions_at, names_at, ordinals_at = self._array(rva, "<16x6I")
        _require(0 < max(function_count, name_count) <= self.max_symbol_exports and rva + size <= self._span(rva)[1])
        # pefile bounds these arrays by the addresses as written, which must then be the aligned ones.
        _require(all(section.VirtualAddress == section.get_VirtualAddress_adj() for section in self.sections))
        for address, count in ((functions_at, function_count), (names_at, name_count)):
            _require(len(self.get_section_by_rva(self._span(address)[0]).get_data()) >= self._used(address, count))
        functions = self._array(functions_at, f"<{function_count}I")
        indexes = self._array(ordinals_at, f"<{name_count}H")
        _require(all(index < function_count and functions[index] for index in indexes))
        names = self._names(self._array(names_at, f"<{name_count}I"), _EXPORT_CHARACTERS)
        named = set(indexes)
        unnamed = [index for index, function in enumerate(functions) if function and index not in named]
        repeats = len(unnamed) - len({functions[index] for index in unnamed})
        _require(len(set(names)) == len(names) and repeats < self.max_repeated_symbol)
        return Exports([*map(Symbol, names), *(Symbol(None, base + index) for index in unnamed)])

    def _used(self, address: int, count: int) -> int:
        """How far into its section an array of `count` addresses reaches."""
        return address - self._span(address)[0] + 4 * count


@contextmanager
def parsed(data: bytes) -> Iterator[tuple[Any, str]]:
    """A fully parsed program and "", or None and the reason why pefile refuses it."""
    try:
        pe = QuickPE(data)
        pe.full_load()
    except _TooLargeError:
        yield None, f"its tables are irregular, with more than the limit of {_MOST_STRUCTURES:,} entries"
        return
    # On some damage pefile fails with whatever error its own code runs into.
    except Exception as error:
        yield None, error.value if isinstance(error, pefile.PEFormatError) else "its tables are damaged"
        return
    try:
        yield pe, ""
    finally:
        # Sections refer back to the parser: without this, the file's bytes would wait for the garbage collector.
        pe.__dict__.clear()
