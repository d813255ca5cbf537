"""Writes small Windows programs without a compiler. Each returns as soon as it starts, and is only ever read."""

import struct
from dataclasses import dataclass
from itertools import accumulate

MACHINES = {"x86": 0x14C, "x64": 0x8664, "arm64": 0xAA64}
_BASE, _PAGE, _SECTOR, _HEADERS = 0x400000, 0x1000, 0x200, 0x400
# Each section has a fixed address, so that one can point into another before that is written.
_RDATA, _DATA, _TEXT, _RELOC = 0x1000, 0x3000, 0xB000, 0xF000
_READ, _WRITE, _EXECUTE = 0x4000_0040, 0xC000_0040, 0x6000_0020
_EXPORTS, _IMPORTS, _RELOCATIONS, _DOTNET = 0, 1, 5, 14


@dataclass(frozen=True)
class Function:
    """`calls` names other functions, and imports as `library.dll!Name`. `sums` are steps of idle arithmetic."""

    name: str
    calls: tuple[str, ...] = ()
    sums: tuple[int, ...] = ()
    exported: bool = True


def windows_program(functions, arch="x64", *, dll=False, dotnet=False, data=b"harmless"):
    functions = [Function("start", exported=False), *functions]
    imports = sorted({call for function in functions for call in function.calls if "!" in call})
    tables, directories = _Tables(), {}
    slots, directories[_IMPORTS] = _import_table(tables, imports, "I" if arch == "x86" else "Q")
    # A function's length does not depend on addresses, so a first pass with none finds where each will lie.
    nowhere = dict.fromkeys([*slots, *(function.name for function in functions)], 0)
    lengths = [len(_assembled(function, arch, 0, nowhere, [])) for function in functions]
    starts = dict(zip((function.name for function in functions), accumulate(lengths, initial=_TEXT), strict=False))
    absolute = []
    code = b"".join(_assembled(one, arch, starts[one.name], starts | slots, absolute) for one in functions)
    if exported := {function.name: starts[function.name] for function in functions if function.exported}:
        directories[_EXPORTS] = _export_table(tables, exported)
    if dotnet:
        metadata = b"BSJB" + struct.pack("<HHII12sHH", 1, 1, 0, 12, b"v4.0.30319", 0, 0)
        directories[_DOTNET] = tables.add(struct.pack("<IHHIII52x", 72, 2, 5, tables.add(metadata), 32, 1)), 72
    relocations = _relocations(absolute)
    directories[_RELOCATIONS] = _RELOC, len(relocations)
    sections = [
        (b".rdata", _RDATA, _DATA, _READ, tables.content),
        (b".data", _DATA, _TEXT, _WRITE, data),
        (b".text", _TEXT, _RELOC, _EXECUTE, code),
        (b".reloc", _RELOC, _RELOC + _PAGE, _READ, relocations),
    ]
    section_table, body = b"", b""
    for name, start, end, access, content in sections:
        assert len(content) <= end - start, name
        padded = content + bytes(-len(content) % _SECTOR)
        section_table += struct.pack("<8s4I12xI", name, end - start, start, len(padded), _HEADERS + len(body), access)
        body += padded
    return (_headers(arch, dll, len(sections), len(code), directories) + section_table).ljust(_HEADERS, b"\0") + body


def _headers(arch, dll, section_count, code_size, directories):
    is_narrow = arch == "x86"
    optional = struct.pack("<HBB5I", 0x10B if is_narrow else 0x20B, 14, 0, code_size, 0, 0, _TEXT, _TEXT)
    optional += struct.pack("<II", _RDATA, _BASE) if is_narrow else struct.pack("<Q", _BASE)
    optional += struct.pack("<II6H4IHH", _PAGE, _SECTOR, 6, 0, 0, 0, 6, 0, 0, _RELOC + _PAGE, _HEADERS, 0, 3, 0x140)
    optional += struct.pack("<4III" if is_narrow else "<4QII", 1 << 20, _PAGE, 1 << 20, _PAGE, 0, 16)
    optional += b"".join(struct.pack("<II", *directories.get(number, (0, 0))) for number in range(16))
    traits = 0x2 | (0x100 if is_narrow else 0x20) | (0x2000 if dll else 0)
    coff = struct.pack("<HHI8xHH", MACHINES[arch], section_count, 1_700_000_000, len(optional), traits)
    return struct.pack("<2s58xI64x", b"MZ", 0x80) + b"PE\0\0" + coff + optional


class _Tables:
    """The read-only section."""

    content = b""

    def add(self, table):
        """Gives its address."""
        self.content += bytes(-len(self.content) % 8) + table
        return _RDATA + len(self.content) - len(table)

    def name(self, text):
        return self.add(text.encode() + b"\0")


def _import_table(tables, imports, pointer):
    slots, descriptors = {}, b""
    for library in sorted({name.partition("!")[0] for name in imports}):
        names = [name for name in imports if name.startswith(f"{library}!")]
        # Two bytes of hint come before each name.
        entries = [tables.name("\0\0" + name.partition("!")[2]) for name in names]
        lookup = struct.pack(f"<{len(entries) + 1}{pointer}", *entries, 0)
        original, bound = tables.add(lookup), tables.add(lookup)
        slots |= {name: bound + number * struct.calcsize(pointer) for number, name in enumerate(names)}
        descriptors += struct.pack("<I8xII", original, tables.name(library), bound)
    return slots, (tables.add(descriptors + bytes(20)), len(descriptors) + 20)


def _export_table(tables, exported):
    names, count = sorted(exported), len(exported)
    addresses = tables.add(struct.pack(f"<{count}I", *(exported[name] for name in names)))
    pointers = tables.add(struct.pack(f"<{count}I", *map(tables.name, names)))
    ordinals = tables.add(struct.pack(f"<{count}H", *range(count)))
    return tables.add(struct.pack("<12x7I", tables.name("built"), 1, count, count, addresses, pointers, ordinals)), 40


def _relocations(addresses):
    blocks = b""
    for page in sorted({_TEXT, *(address & -_PAGE for address in addresses)}):
        entries = [0x3000 | address % _PAGE for address in addresses if address & -_PAGE == page]
        entries += [0] * (2 - len(entries) % 2)
        blocks += struct.pack(f"<II{len(entries)}H", page, 8 + 2 * len(entries), *entries)
    return blocks


def _assembled(function, arch, start, addresses, absolute):
    """Adds to `absolute` each place that holds a whole address."""
    if arch == "arm64":
        return _arm64(function, start, addresses)
    # push ebp; then add, or, and, sub or xor on eax; the calls; pop ebp; ret.
    code = b"\x55" + b"".join(struct.pack("<BI", b"\x05\x0d\x25\x2d\x35"[step % 5], step) for step in function.sums)
    for call in function.calls:
        code += b"\xff\x15" if "!" in call else b"\xe8"
        if "!" in call and arch == "x86":
            absolute.append(start + len(code))
            code += struct.pack("<I", _BASE + addresses[call])
        else:
            code += struct.pack("<i", addresses[call] - (start + len(code) + 4))
    code += b"\x5d\xc3"
    return code + b"\xcc" * (-len(code) % 16)


def _arm64(function, start, addresses):
    # stp x29, x30; then add or sub on x0; the calls; ldp x29, x30; ret.
    words = [0xA9BF7BFD, *((0x91000000, 0xD1000000)[step % 2] | step % 4096 << 10 for step in function.sums)]
    for call in function.calls:
        here, target = start + 4 * len(words), addresses[call]
        if "!" in call:
            # adrp x16; ldr x16, [x16, offset]; blr x16.
            pages = target // _PAGE - here // _PAGE
            words += [0x90000010 | (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5]
            words += [0xF9400210 | target % _PAGE // 8 << 10, 0xD63F0200]
        else:
            words += [0x94000000 | (target - here) // 4 & 0x3FFFFFF]
    return struct.pack(f"<{len(words) + 2}I", *words, 0xA8C17BFD, 0xD65F03C0)
