"""The source of Office macros (MS-OVBA).

oletools does this too, but brings in a package under the GPL and 25 MB.
"""

import re
import struct
from collections.abc import Iterator

from tocsin.detectors.file.reading.holdings import Holdings
from tocsin.rules.points import HINT, SIGN

_CHUNK = 4096
_LONGEST_SOURCE = 8 << 20
# Compressed source follows a module's compiled form, and always begins with the word "Attribute".
_SOURCE = re.compile(rb"\x01.[\xb0-\xbf]\x00Attribut", re.DOTALL)
_STARTS_ITSELF = re.compile(
    r"\b(?:Sub|Function)\s+(Auto_?(?:Open|Exec|Close|New)|(?:Document|Workbook)_(?:Open|Close|New|Activate|BeforeClose))\b",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"^[ \t]*'.*", re.MULTILINE)
_REACHES_OUT = re.compile(
    r"\bShell\b\s*[(\"\w]|WScript\.Shell|Shell\.Application|Win32_Process|URLDownloadToFile|XMLHTTP|WinHttp|ADODB\.Stream"
    r"|\b(?:VirtualAlloc|CreateThread|CreateProcess[AW]?|ShellExecute[AW]?)\b",
    re.IGNORECASE,
)


def add_module(stream: bytes, holdings: Holdings) -> None:
    holdings.code.append("macros")
    for found in list(_SOURCE.finditer(stream))[:4]:
        add_source(b"".join(_decompressed(stream, found.start() + 1)).decode("cp1252", errors="replace"), holdings)


def add_source(source: str, holdings: Holdings) -> None:
    holdings.scripts.append(source)
    if start := _STARTS_ITSELF.search(source):
        holdings.add_sign(SIGN, f"has a macro that starts by itself, {start[1]}", "T1204.002")
    if call := _REACHES_OUT.search(_COMMENT.sub("", source)):
        holdings.add_sign(HINT * 1.5, f"has a macro that starts a program or downloads: {call[0].strip()}", "T1059.005")


def _decompressed(data: bytes, at: int) -> Iterator[bytes]:
    for _ in range(_LONGEST_SOURCE // _CHUNK):
        if at + 2 > len(data):
            return
        (header,) = struct.unpack_from("<H", data, at)
        chunk = data[at + 2 : (at := at + 3 + (header & 0xFFF))]
        yield _expanded(chunk) if header & 0x8000 else chunk


def _expanded(chunk: bytes) -> bytes:
    """Each flag byte says which of the next eight items are copies of earlier bytes."""
    out, at = bytearray(), 0
    while at < len(chunk) and len(out) < _CHUNK:
        flags, at = chunk[at], at + 1
        for bit in range(8):
            if not flags >> bit & 1:
                out += chunk[at : (at := at + 1)]
            elif at + 2 <= len(chunk) and 0 < len(out) < _CHUNK:
                token, at = chunk[at] | chunk[at + 1] << 8, at + 2
                length_bits = 16 - max((len(out) - 1).bit_length(), 4)
                back, length = (token >> length_bits) + 1, (token & (1 << length_bits) - 1) + 3
                out += (out[-back:] * (length // min(back, len(out)) + 1))[:length]
    return bytes(out)
