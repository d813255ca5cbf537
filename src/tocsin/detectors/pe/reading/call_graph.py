"""Which function calls which, and which imports each uses."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tocsin.detectors.pe.reading.code import Code, is_padding

_CALLS, _JUMPS = ("call", "bl"), ("jmp", "b")
_ENDS = ("ret", "retn", "jmp", "b", "br")
_BRANCH_PREFIXES, _NOT_JUMPS = ("j", "b", "cb", "tb"), ("bl", "bt", "bts", "btr", "btc", "bic", "bfi", "brk")
_TARGET = re.compile(r"#?(0x[\da-f]+)")
_SLOT = re.compile(r"\[(?:rip ([-+]) )?(0x[\da-f]+)\]")
_ARM_PAGE = re.compile(r"(\w+), #(0x[\da-f]+)")
_ARM_ADDRESS = re.compile(r"(\w+), \[?(\w+)(?:, #(0x[\da-f]+|\d+))?\]?")
_PORT_INSTRUCTIONS = ("in", "out")
_OPERATIONS = re.compile(
    r"(?:Nt|Zw|_)?(?:"
    r"(?P<file_read>ReadFile|fread|fgets|fscanf|read$|Find(?:First|Next)File|MapViewOfFile)"
    r"|(?P<file_write>WriteFile|fwrite|fputs|fprintf|write$|(?:Delete|Move|Copy)File|SetEndOfFile)"
    r"|(?P<file_open>CreateFile[AW]?$|OpenFile$|w?fopen|w?open$)"
    r"|(?P<registry_read>Reg(?:Query|Enum|Get|Open)|QueryValueKey)"
    r"|(?P<registry_write>Reg(?:Set|Create|Delete)|SetValueKey)"
    r"|(?P<network_read>recv|WSARecv|InternetReadFile|WinHttpReadData|URLDownloadTo)"
    r"|(?P<network_write>send(?:to)?$|WSASend|connect$|HttpSendRequest|WinHttpSendRequest|InternetWriteFile)"
    r"|(?P<console>(?:Read|Write)Console|printf|puts)|(?P<device>DeviceIoControl)"
    r"|(?P<process>CreateProcess|ShellExecute|WinExec|(?:Read|Write)(?:Process|Virtual)Memory))"
)


@dataclass
class Function:
    name: str
    instructions: int = 0
    apis: set[str] = field(default_factory=set)
    callees: set[int] = field(default_factory=set)
    uses_ports: bool = False

    @property
    def operations(self) -> set[str]:
        """Its kinds of input and output."""
        kinds = {str(match.lastgroup) for match in map(_OPERATIONS.match, self.apis) if match}
        return kinds | {"port"} if self.uses_ports else kinds


CallGraph = dict[int, Function]


def _import_uses(code: Code) -> Iterator[tuple[int, str, bool]]:
    """Where an import's slot is read, its name, and whether that is a jump straight to it."""
    pages: dict[str, tuple[int, int]] = {}
    for position, (address, size, mnemonic, operands) in enumerate(code.instructions):
        if mnemonic == "adrp" and (match := _ARM_PAGE.fullmatch(operands)):
            pages[match[1]] = (int(match[2], 16), address)
        elif pages and mnemonic in ("ldr", "add") and (match := _ARM_ADDRESS.fullmatch(operands)) and match[2] in pages:
            page, since = pages[match[2]]
            slot = page + int(match[3] or "0", 0)
            if mnemonic == "add":
                pages[match[1]] = (slot, since)
            elif slot in code.import_slots:
                following = code.instructions[position + 1 : position + 2]
                yield since, code.import_slots[slot], bool(following) and following[0][2] == "br"
        elif "[" in operands and (match := _SLOT.search(operands)):
            slot = address + size + int(match[1] + match[2], 16) if match[1] else int(match[2], 16)
            if slot in code.import_slots:
                yield address, code.import_slots[slot], mnemonic.endswith("jmp")


def _after_ends(code: Code, starts: set[int]) -> Iterator[int]:
    """Code that follows a function's last way out begins another function, which only a pointer leads to."""
    bounds = [*sorted(starts), 1 << 64]
    reach, limit, ended = 0, bounds[0], False
    for address, _, mnemonic, operands in code.instructions:
        if address in starts or (ended and not is_padding(mnemonic, operands)):
            yield address
            reach, limit, ended = address, bounds[bisect_right(bounds, address)], False
        if mnemonic.startswith(_BRANCH_PREFIXES) and mnemonic not in _NOT_JUMPS:
            if match := _TARGET.fullmatch(operands.rpartition(" ")[2]):
                reach = max(reach, target) if (target := int(match[1], 16)) < limit else reach
            elif "*" in operands or (mnemonic == "jmp" and "[" not in operands):
                reach = limit  # a switch can lead anywhere in the function
        ended = ended or (mnemonic in _ENDS and address >= reach)


def call_graph(code: Code) -> CallGraph:
    """A function reaches to the next one's start. A stub that only jumps to an import counts as that import."""
    addresses = sorted({instruction[0] for instruction in code.instructions})
    decoded = set(addresses)
    branches = [
        (address, int(match[1], 16), mnemonic in _CALLS)
        for address, _, mnemonic, operands in code.instructions
        if (mnemonic in _CALLS or mnemonic in _JUMPS) and (match := _TARGET.fullmatch(operands))
    ]
    uses = list(_import_uses(code))
    # A call to the very next instruction only fetches its address.
    called = {target for address, target, is_call in branches if is_call and target != address + 5}
    known = decoded & (code.functions.keys() | called)
    starts = sorted(known if code.lists_every_function else set(_after_ends(code, known)))
    jumps = {address: name for address, name, is_jump in uses if is_jump}
    stubs = {start: jumps[start] for start in starts if start in jumps and not code.functions.get(start)}
    graph = {start: Function(code.functions.get(start) or f"sub_{start:x}") for start in starts if start not in stubs}

    def holder(address: int) -> Function:
        start = starts[bisect_right(starts, address) - 1] if starts and address >= starts[0] else -1
        return graph.get(start) or Function("outside any function")

    for start, end in zip(starts, [*starts[1:], 1 << 64], strict=False):
        holder(start).instructions = bisect_right(addresses, end - 1) - bisect_right(addresses, start - 1)
    for address, name, _ in uses:
        holder(address).apis.add(name)
    for address, target, is_call in branches:
        if name := stubs.get(target) or jumps.get(target, ""):
            holder(address).apis.add(name)
        if target in graph and (is_call or graph[target] is not holder(address)):
            holder(address).callees.add(target)
    for address, _, mnemonic, _ in code.instructions:
        if mnemonic in _PORT_INSTRUCTIONS:
            holder(address).uses_ports = True
    return graph


def write_graphml(graph: CallGraph, path: Path) -> None:
    import networkx

    exported = networkx.DiGraph()
    for start, function in graph.items():
        exported.add_node(
            hex(start),
            name=function.name,
            instructions=function.instructions,
            apis=" ".join(sorted(function.apis)),
            operations=" ".join(sorted(function.operations)),
        )
    exported.add_edges_from((hex(start), hex(callee)) for start in graph for callee in sorted(graph[start].callees))
    networkx.write_graphml_xml(exported, path)
