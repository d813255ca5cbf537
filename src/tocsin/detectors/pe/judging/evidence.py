"""What an analyst wants to see beside a verdict. None of it changes the score."""

from typing import Any, NamedTuple

import numpy as np

from tocsin.detectors.pe.judging.signature import Verification
from tocsin.detectors.pe.reading.byte_plot import byte_plot, squared
from tocsin.ember.features.extract import Program
from tocsin.ember.features.record import Record, is_library
from tocsin.findings import Bitmap, Curve, Picture

PACKED_ENTROPY = 7.2
_PLOT_SIDE = 128
_CURVE_POINTS = 256
_MOST_SECTIONS = 32
_PACKERS = {
    "upx": "UPX",
    ".aspack": "ASPack",
    ".mpress": "MPRESS",
    ".themida": "Themida",
    ".vmp": "VMProtect",
    ".petite": "Petite",
    ".nsp": "NsPack",
    ".enigma": "Enigma",
}


class Capability(NamedTuple):
    """Imports that say little alone. One of each group, with any suffix, must be there."""

    name: str
    technique: str
    groups: tuple[str, ...]


_CAPABILITIES = (
    Capability(
        "code injection",
        "T1055",
        (
            "VirtualAllocEx NtAllocateVirtualMemory NtMapViewOfSection",
            "WriteProcessMemory NtWriteVirtualMemory",
            "CreateRemoteThread NtCreateThreadEx RtlCreateUserThread QueueUserAPC NtQueueApcThread",
        ),
    ),
    Capability(
        "process hollowing",
        "T1055.012",
        ("NtUnmapViewOfSection ZwUnmapViewOfSection", "SetThreadContext Wow64SetThreadContext", "ResumeThread"),
    ),
    Capability(
        "key logging",
        "T1056.001",
        (
            "SetWindowsHook RegisterRawInputDevices",
            "GetAsyncKeyState GetKeyboardState GetRawInputData",
            "GetForegroundWindow",
            "ToAscii ToUnicode MapVirtualKey GetKeyNameText",
        ),
    ),
    Capability("downloading and running a file", "T1105", ("URLDownloadTo", "ShellExecute WinExec CreateProcess")),
)


def capabilities(record: Record) -> list[dict[str, Any]]:
    names = sorted({name for _, name in record.every_import()})
    found = []
    for capability in _CAPABILITIES:
        imports = []
        for group in capability.groups:
            stems = tuple(group.split())
            if not (name := next((name for name in names if name.startswith(stems)), None)):
                break
            imports.append(name)
        else:
            found.append({"name": capability.name, "attack": capability.technique, "imports": imports})
    return found


def packing(record: Record) -> str | None:
    """Why the program looks packed, if it does."""
    for section in record.section.sections:
        for prefix, packer in _PACKERS.items():
            if section.name.startswith(prefix):
                return f"section {section.name} is typical of {packer}"
    for section in record.section.sections:
        if "MEM_EXECUTE" in section.props and section.entropy > PACKED_ENTROPY:
            return f"executable section {section.name} has an entropy of {section.entropy:.2f} bits a byte"
    return None


def details(program: Program, signature: Verification) -> dict[str, Any]:
    """The facts as data, and under `evidence` as sentences."""
    record = program.record
    sections, overlay = record.section.sections, record.section.overlay
    packed, able_to = packing(record), capabilities(record)
    writable_code = [section.name for section in sections if {"MEM_WRITE", "MEM_EXECUTE"} <= set(section.props)]
    signature_bytes = next((entry.size for entry in record.datadirectories if entry.name == "SECURITY"), 0)
    sentences = [signature.sentence]
    if packed:
        sentences.append(f"Looks packed: {packed}")
    if writable_code:
        sentences.append(f"Code is writable in section {', '.join(writable_code[:5])}")
    if overlay.size > signature_bytes + 8:
        sentences.append(f"{overlay.size:,} bytes follow the last section, with an entropy of {overlay.entropy:.2f}")
    sentences += [f"Imports that together allow {each['name']}: {', '.join(each['imports'])}" for each in able_to]
    return {
        "sha256": record.sha256,
        "size": record.general.size,
        "type": "dll" if is_library(record) else "executable",
        "imphash": program.imphash,
        "signer": program.signer,
        "signature": signature.state,
        "signature_verified": signature.state == "valid",
        "packed": packed is not None,
        "writable_code": writable_code[:_MOST_SECTIONS],
        "sections": [
            {"name": section.name, "size": section.size, "entropy": round(section.entropy, 3)}
            for section in sections[:_MOST_SECTIONS]
        ],
        "overlay": {"size": overlay.size, "entropy": round(overlay.entropy, 3)},
        "capabilities": able_to,
        "evidence": sentences,
    }


def pictures(program: Program, data: bytes) -> list[Picture]:
    windows = program.counts.window_entropy
    curve = [round(float(part.mean()), 2) for part in np.array_split(windows, min(len(windows), _CURVE_POINTS))]
    return [
        Bitmap("The file's bytes", _PLOT_SIDE, squared(byte_plot(data), _PLOT_SIDE).tobytes()),
        Curve("Entropy in bits a byte", curve, "0", f"{len(data):,} bytes"),
    ]
