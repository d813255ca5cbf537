"""The IDA listings (`.asm`) of Microsoft's BIG 2015 set."""

import io
import re

from tocsin.detectors.pe.reading.code import Code

_MOST_INSTRUCTIONS = 150_000
# IDA writes a tab wherever a space ends at a tab stop, also between an instruction's bytes.
_LINE = re.compile(r"([\w.$]+):([0-9A-F]{8})((?:[ \t](?:[0-9A-F]{2}|\?\?)(?=[\s+]|$))*)\+?\s*([^;]*)")
_NOT_INSTRUCTIONS = {"db", "dw", "dd", "dq", "dt", "align", "unicode"}
_NAME = re.compile(r"[A-Za-z_?@$][\w?@$]*")
_BRANCHES = ("call", "jmp", "mov")


def read_listing(listing: bytes) -> Code:
    """Names of functions and imports in operands become addresses, as a disassembler would give them."""
    code = Code(lists_every_function=True)
    spans: dict[str, tuple[int, int]] = {}
    operands_by_name: dict[str, str] = {}
    for line in io.TextIOWrapper(io.BytesIO(listing), "latin-1"):
        if not (match := _LINE.match(line)):
            continue
        section, address, words = match[1].lower(), int(match[2], 16), match[4].split()
        spans[section] = (spans.get(section, (address,))[0], address)
        if words[1:2] == ["proc"]:
            code.functions[address] = words[0]
            operands_by_name[words[0]] = hex(address)
        elif len(words) > 1 and words[0] == "extrn":
            name = words[1].partition(":")[0]
            code.import_slots[address] = name.removeprefix("__imp_")
            operands_by_name[name] = f"dword ptr [{address:#x}]"
        elif match[3] and words and words[0].isalnum() and not _NOT_INSTRUCTIONS.intersection(words[:2]):
            if len(code.instructions) < _MOST_INSTRUCTIONS:
                code.instructions.append((address, len(match[3]) // 3, words[0], " ".join(words[1:])))
            else:
                code.note = f"only the first {_MOST_INSTRUCTIONS:,} instructions were read"
    for position, (address, size, mnemonic, operands) in enumerate(code.instructions):
        if mnemonic in _BRANCHES:
            resolved = _NAME.sub(lambda name: operands_by_name.get(name[0], name[0]), operands.replace("ds:", ""))
            code.instructions[position] = (address, size, mnemonic, resolved)
    code.section_sizes = {section: max(last - first + 1, 0) for section, (first, last) in spans.items()}
    return code
