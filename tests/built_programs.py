"""A collection of made-up programs, laid out like the folder that TOCSIN_TEST_PROGRAMS names."""

import csv
import hashlib
import random

from tests.windows_program import MACHINES, Function, windows_program

_IMPORTS_OF_PACKAGES = {
    "desktop": {
        "kernel32.dll": "WaitForSingleObject CreateEventW SetEvent CloseHandle GetLastError GlobalAlloc GlobalLock",
        "user32.dll": "OpenClipboard CloseClipboard GetClipboardData MessageBoxW ShowWindow",
    },
    "notebook": {
        "kernel32.dll": "CreateFileW ReadFile WriteFile GetTickCount GetFileSize FlushFileBuffers",
        "msvcrt.dll": "malloc free memcpy printf fopen fclose",
    },
}
_MODULES = 12


def _functions(package, module):
    """The same for every processor. Modules of one package use much the same imports."""
    chance = random.Random(f"{package} {module}")
    imports = [f"{dll}!{name}" for dll, names in _IMPORTS_OF_PACKAGES[package].items() for name in names.split()]
    imports = [imports[0], *chance.sample(imports[1:], len(imports) - 2)]
    functions = []
    for number in range(chance.randint(len(imports), 30)):
        earlier = [function.name for function in chance.sample(functions, min(number, chance.randrange(3)))]
        sums = [chance.randrange(1 << 16) for _ in range(chance.randint(2, 40))]
        calls = (imports[number % len(imports)], *earlier)
        functions.append(Function(f"{package}_{number}", calls, tuple(sums), exported=number % 4 == 0))
    return functions


def _data(package, module):
    """Text in one package and a table of numbers in the other, with a range of bytes that is the module's own."""
    chance = random.Random(f"{package} {module}")
    letters = chance.sample(range(32, 127) if package == "desktop" else range(128, 256), 12)
    return bytes(chance.choices(letters, k=chance.randint(17_000, 26_000)))


def _programs():
    for package in _IMPORTS_OF_PACKAGES:
        for module in range(_MODULES):
            functions, data, dll = _functions(package, module), _data(package, module), module % 3 > 0
            for arch in MACHINES if module < 2 else [("x64", "x86")[module % 2]]:
                content = windows_program(functions, arch, dll=dll, data=data)
                yield f"{package}{module}.{'pyd' if dll else 'exe'}", package, arch, False, dll, content
    stub = [Function("stub", ("mscoree.dll!_CorDllMain",), exported=False)]
    yield "managed.dll", "managed", "x86", True, True, windows_program(stub, "x86", dll=True, dotnet=True)


def build_programs(folder):
    with (folder / "index.tsv").open("w", newline="") as file:
        index = csv.writer(file, delimiter="\t")
        index.writerow(["file", "package", "size", "arch", "dotnet", "signed", "dll", "sha256"])
        for name, package, arch, dotnet, dll, content in _programs():
            digest = hashlib.sha256(content).hexdigest()
            (path := folder / f"{digest[:8]}_{name}").write_bytes(content)
            index.writerow([path.name, package, len(content), arch, int(dotnet), 0, int(dll), digest])
    return folder
