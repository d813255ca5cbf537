"""The warnings that pefile gives for relocation and exception tables, without building its objects.

The features need nothing else from these two tables, which take most of pefile's time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.kernels import kernel


class Mapping(NamedTuple):
    """How relative virtual addresses map to the file. The sections are sorted and do not overlap."""

    data: NDArray[np.uint8]
    sections: NDArray[np.int64]
    """Rows of: first address, end address, file offset minus address, end of the raw data."""
    header_size: int


_WARNINGS = (
    "Corrupt header",
    "Invalid relocation information. Can't read",
    "Invalid relocation information. VirtualAddress outside",
    "Invalid relocation information. SizeOfBlock too large",
    "Bad RVA in relocation data",
    "Overlapping offsets in relocation data",
    "Failed to process directory",
    "Unsupported version of UNWIND_INFO",
    "Unknown UNWIND_CODE at",
    "FunctionEntry of UNWIND_INFO at",
    "Failed parsing FunctionEntry of UNWIND_INFO at",
)
_CUT_SHORT, _NO_BLOCK, _FAR_PAGE, _HUGE_BLOCK, _NO_ENTRIES, _REPEAT = 1, 2, 4, 8, 16, 32
_FAILED, _BAD_VERSION, _BAD_CODE, _DANGLING_CHAIN, _SHARED_CHAIN = 64, 128, 256, 512, 1024
_UNMAPPED = -1
_ALLOC_LARGE, _EPILOG, _CHAINED = 1, 6, 4
_SLOTS_BY_UNWIND_CODE = np.array([1, 2, 1, 1, 2, 3, 1, 0, 2, 3, 1, 0, 0, 0, 0, 0])


@kernel
def _locate(mapping: Mapping, address: int, length: int) -> tuple[int, int]:
    """The file offset of an address, and how many of `length` bytes can be read there."""
    size = len(mapping.data)
    row = np.searchsorted(mapping.sections[:, 0], address, side="right") - 1
    if row >= 0 and address < mapping.sections[row, 1]:
        start = address + mapping.sections[row, 2]
        end = min(start + length, mapping.sections[row, 3])
    elif address < size:
        start, end = address, address + length
        size = mapping.header_size if address < mapping.header_size else size
    else:
        return _UNMAPPED, 0
    # pefile slices, so a negative end counts from the back.
    return start, max(min(end + size if end < 0 else end, size) - start, 0)


@kernel
def _dword(data: NDArray[np.uint8], at: int) -> int:
    return int(data[at] | data[at + 1] << 8 | data[at + 2] << 16 | np.int64(data[at + 3]) << 24)


@kernel
def _walk_relocations(mapping: Mapping, address: int, size: int, image_size: int) -> tuple[int, int]:
    data, end = mapping.data, address + size
    last_block_with = np.zeros(1 << 16, np.int32)
    blocks = faults = 0
    while address < end:
        at, length = _locate(mapping, address, 8)
        if length < 8:
            return blocks, faults | (_NO_BLOCK if at == _UNMAPPED else _CUT_SHORT)
        block_size = _dword(data, at + 4)
        if _dword(data, at) > image_size:
            return blocks, faults | _FAR_PAGE
        if block_size > image_size:
            return blocks, faults | _HUGE_BLOCK
        blocks += 1
        at, length = _locate(mapping, address + 8, block_size - 8)
        if at == _UNMAPPED:
            faults |= _NO_ENTRIES
        for entry in range(at, at + length - 1, 2):
            word = data[entry] | data[entry + 1] << 8
            if last_block_with[word] == blocks:
                faults |= _REPEAT
                break
            last_block_with[word] = blocks
        if block_size == 0:
            break
        address += block_size
    return blocks, faults


@kernel
def _read_unwind_info(mapping: Mapping, address: int) -> tuple[int, int]:
    """A fault or 0, and the function that this one is chained to or -1."""
    data = mapping.data
    at, length = _locate(mapping, address, 4)
    if length < 4:
        return _FAILED, -1
    version, flags, codes = data[at] & 7, data[at] >> 3, int(np.int64(data[at + 2]))
    trailer = 4 + 2 * ((codes + 1) & ~1)
    size = trailer + (4 if flags else 0)
    if _locate(mapping, address, size)[1] < size:
        return 0, -1
    if version != 1 and version != 2:
        return _BAD_VERSION, -1
    slot, epilog_seen = 0, False
    while slot < codes:
        code, detail = data[at + 5 + 2 * slot] & 15, data[at + 5 + 2 * slot] >> 4
        if _SLOTS_BY_UNWIND_CODE[code] == 0:
            return _BAD_CODE, -1
        slot += _SLOTS_BY_UNWIND_CODE[code]
        if (code == _ALLOC_LARGE and detail != 0) or (code == _EPILOG and not epilog_seen and detail & 1 == 0):
            slot += 1
        epilog_seen |= code == _EPILOG
        if 4 + 2 * slot > size:
            return _FAILED, -1
    return 0, _dword(data, at + trailer) if flags & _CHAINED else -1


@kernel
def _walk_functions(mapping: Mapping, address: int, functions: NDArray[np.int64]) -> tuple[int, int]:
    """Fill rows of (start, unwind data, chained function); give the number filled and the fault that ended it."""
    for row in range(len(functions)):
        at, length = _locate(mapping, address + 12 * row, 12)
        if length < 12:
            return row, _FAILED if at == _UNMAPPED else _CUT_SHORT
        unwind, chained = _dword(mapping.data, at + 8), -1
        if unwind & 1 == 0:
            fault, chained = _read_unwind_info(mapping, unwind)
            if fault:
                return row, fault
        functions[row, 0], functions[row, 1], functions[row, 2] = _dword(mapping.data, at), unwind, chained
    return len(functions), 0


def _warnings(faults: int) -> list[str]:
    return [warning for bit, warning in enumerate(_WARNINGS) if faults >> bit & 1]


def check_relocations(mapping: Mapping, address: int, size: int, image_size: int) -> tuple[int, list[str]]:
    """The number of relocation blocks, and the warnings about them."""
    blocks, faults = _walk_relocations(mapping, address, size, image_size)
    return blocks, _warnings(faults)


def check_exceptions(mapping: Mapping, address: int, size: int) -> list[str] | None:
    """The warnings about an x64 exception table, or None for one that sections repeat beyond the file's own size."""
    room = min(size, len(mapping.data) + 12) // 12
    functions = np.empty((room, 3), np.int64)
    count, faults = _walk_functions(mapping, address, functions)
    if not faults and count < size // 12:
        return None
    chained = functions[:count][functions[:count, 2] >= 0]
    if faults != _FAILED and len(chained):
        resolved = chained[np.isin(chained[:, 2], functions[:count, 0]), 1]
        faults |= _DANGLING_CHAIN * (len(resolved) < len(chained))
        faults |= _SHARED_CHAIN * (len(np.unique(resolved)) < len(resolved))
    return _warnings(faults)
