"""A program's instructions, with what is known of its functions and imports."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import capstone
import pefile

from tocsin.ember.features.extract import section_name

CODE_BYTES = 512 << 10
_X64, _ARM64 = 0x8664, 0xAA64
_MODES = {
    0x14C: (capstone.CS_ARCH_X86, capstone.CS_MODE_32),
    _X64: (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
    _ARM64: (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
}
_EXPORT, _IMPORT, _EXCEPTION, _DELAY_IMPORT = 0, 1, 3, 13
_CHAINED_UNWIND_INFO = 0x20
_FILLERS = {".byte", "int3", "nop", "udf"}

Instruction = tuple[int, int, str, str]
"""Address, size, mnemonic and operands."""


@dataclass
class Code:
    """Addresses are virtual. `functions` are the starts known without following calls."""

    instructions: list[Instruction] = field(default_factory=list)
    functions: dict[int, str] = field(default_factory=dict)
    import_slots: dict[int, str] = field(default_factory=dict)
    section_sizes: dict[str, int] = field(default_factory=dict)
    note: str = ""
    lists_every_function: bool = False


def is_padding(mnemonic: str, operands: str) -> bool:
    """Fillers between functions: the last two are GCC's idle moves, and how zeros decode."""
    return (
        mnemonic in _FILLERS
        or (mnemonic == "lea" and operands in ("esi, [esi]", "edi, [edi]", "esi, cs:[esi]"))
        or (mnemonic == "add" and operands.endswith("ax], al"))
    )


def _unwind_starts(pe: Any) -> Iterator[int]:
    directories = pe.OPTIONAL_HEADER.DATA_DIRECTORY
    if len(directories) <= _EXCEPTION or not pe.get_section_by_rva(directories[_EXCEPTION].VirtualAddress):
        return
    table = pe.get_data(directories[_EXCEPTION].VirtualAddress, directories[_EXCEPTION].Size)
    if pe.FILE_HEADER.Machine == _ARM64:
        yield from (start for start, _ in struct.iter_unpack("<II", table[: len(table) // 8 * 8]))
    elif pe.FILE_HEADER.Machine == _X64:
        for start, _, unwind in struct.iter_unpack("<III", table[: len(table) // 12 * 12]):
            # A chained entry is a later piece of another function.
            if pe.get_section_by_rva(unwind) and not int.from_bytes(pe.get_data(unwind, 1)) & _CHAINED_UNWIND_INFO:
                yield start


def _symbols(pe: Any) -> Code:
    base = pe.OPTIONAL_HEADER.ImageBase
    code = Code(functions={base + start: "" for start in _unwind_starts(pe)})
    code.functions[base + pe.OPTIONAL_HEADER.AddressOfEntryPoint] = "entry"
    pe.parse_data_directories([_EXPORT, _IMPORT, _DELAY_IMPORT])
    for symbol in getattr(getattr(pe, "DIRECTORY_ENTRY_EXPORT", None), "symbols", []):
        code.functions[base + (symbol.address or 0)] = (symbol.name or b"ordinal%d" % symbol.ordinal).decode()
    for library in (*getattr(pe, "DIRECTORY_ENTRY_IMPORT", []), *getattr(pe, "DIRECTORY_ENTRY_DELAY_IMPORT", [])):
        for symbol in library.imports:
            code.import_slots[symbol.address] = (symbol.name or b"%s#%d" % (library.dll, symbol.ordinal)).decode()
    code.section_sizes = {section_name(section): section.SizeOfRawData for section in pe.sections}
    return code


def disassemble(data: bytes, limit: int = CODE_BYTES) -> Code:
    """A linear sweep of the first `limit` bytes of code, which starts afresh at each known function."""
    pe = pefile.PE(data=data, fast_load=True)
    code = _symbols(pe)
    if pe.FILE_HEADER.Machine not in _MODES:
        code.note = "its code is not for x86, x64 or ARM64, and was not disassembled"
        return code
    decoder = capstone.Cs(*_MODES[pe.FILE_HEADER.Machine])
    decoder.skipdata = True
    starts, room = sorted(code.functions), limit
    for section in pe.sections:
        if not section.IMAGE_SCN_MEM_EXECUTE:
            continue
        content = section.get_data(ignore_padding=bool(section.Misc_VirtualSize))
        if len(content) > room:
            code.note = f"only the first {limit >> 10:,} KiB of its code were disassembled"
        first = pe.OPTIONAL_HEADER.ImageBase + section.VirtualAddress
        last = first + min(len(content), room)
        room -= last - first
        for start, end in pairwise(
            [first, *starts[bisect_right(starts, first) : bisect_right(starts, last - 1)], last]
        ):
            if start < end:
                code.instructions += decoder.disasm_lite(content[start - first : end - first], start)
    return code
