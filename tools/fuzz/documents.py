"""Documents, shortcuts and scripts, and the rules on their commands."""

import sys

from tools.fuzz._reading import assess


def exercise(data: bytes) -> None:
    assess("file", data, offline=True)


def seeds():
    sys.path.insert(0, "tests/detectors/file")
    import building

    yield building.shortcut(r"C:\Windows\System32\cmd.exe", "/c echo hello")
    yield building.word(outside=("attachedTemplate", "https://example.org/a.dotm"))
    yield building.pdf(attachment=("note.txt", b"hello"))
    yield rb"{\rtf1{\field{\*\fldinst HYPERLINK https://example.org/}}{\object{\*\objdata 01050000}}}"
    yield b'<svg xmlns="http://www.w3.org/2000/svg"><a href="https://example.org/"/><script>f(1)</script></svg>'
    yield b"@echo off\r\npowershell -enc ZQBjAGgAbwAgADEA\r\n"
