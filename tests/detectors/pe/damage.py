"""Seeded damage to benign programs, aimed at the structures that the parser reads."""

import random
import struct

import pefile

_ODD_NUMBERS = (0, 1, 4, 7, 8, 0x200, 0x1000, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0x80000001, 0xFFFFFFFF)


def structures(data):
    """File spans of the headers and of each data directory, and of what imports, exports and unwind data point to."""
    pe = pefile.PE(data=data)
    directories = pe.OPTIONAL_HEADER.DATA_DIRECTORY
    spans = [(0x80, 0x400), (directories[0].get_file_offset(), 128), (pe.sections[0].get_file_offset(), 160)]
    for number, directory in enumerate(directories):
        if directory.Size and number != 4:
            spans.append((pe.get_offset_from_rva(directory.VirtualAddress), min(directory.Size, 2000)))
    for descriptor in getattr(pe, "DIRECTORY_ENTRY_IMPORT", [])[:2]:
        spans += [(descriptor.imports[0].thunk_offset, 64), (descriptor.imports[0].name_offset or 0, 64)]
    for function in getattr(pe, "DIRECTORY_ENTRY_EXCEPTION", [])[:3]:
        spans.append((pe.get_offset_from_rva(function.struct.UnwindData), 32))
    return spans


def damaged(data, spans, seed):
    rng = random.Random(seed)
    copy = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 6))):
        start, length = rng.choice(spans)
        at = min(start + rng.randrange(length), len(copy) - 8)
        word = at & ~3
        match rng.randrange(5):
            case 0:
                copy[at] = rng.randrange(256)
            case 1:
                copy[at] ^= 1 << rng.randrange(8)
            case 2:
                struct.pack_into("<I", copy, word, rng.choice(_ODD_NUMBERS))
            case 3:
                struct.pack_into("<I", copy, word, rng.randrange(len(copy) + 0x2000))
            case _:
                source = max(word - rng.choice((4, 8, 12)), 0)
                copy[word : word + 4] = copy[source : source + 4]
    if rng.random() < 0.1:
        start, length = rng.choice(spans)
        del copy[max(start + rng.randrange(length), 1) :]
    return bytes(copy)
