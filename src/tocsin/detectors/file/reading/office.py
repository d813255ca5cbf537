"""Office documents: the zipped ones (ECMA-376 and OpenDocument), the older compound files, and RTF."""

import binascii
import html
import io
import re
import struct
import zipfile
from collections.abc import Iterator

import olefile

from tocsin.detectors.file.reading import macros
from tocsin.detectors.file.reading.holdings import DOCUMENT_BYTES, MOST_OBJECTS, Holdings
from tocsin.errors import InputError
from tocsin.intake import limits
from tocsin.rules.points import PROOF, SIGN, STRONG

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ATTRIBUTE = re.compile(r"""([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_RELATIONSHIP = re.compile(r"<(?:\w+:)?Relationship\s([^<]*)")
_BREAK = re.compile(r"</(?:\w+:)?(?:p|si|c|f|h|table-cell)>|<(?:\w+:)?(?:br|tab|fldChar)\b")
_TAG = re.compile(r"<[^<>]*>")
_HELD_IN_ATTRIBUTES = re.compile(r"""\s(?:\w+:)?(?:instr|href)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_DDE_FIELD = re.compile(r"(?:^|[\s\x13{])DDE(?:AUTO)?\s+(\"?[\w:%][^\n\x14\x15}]{3,1000})", re.MULTILINE)
_RUNS_COMMANDS = re.compile(r"cmd|powershell|mshta|rundll32|regsvr32|[wc]script|certutil|msiexec|\.exe", re.IGNORECASE)
_REMOTE = re.compile(r"(mhtml:)?(https?:|ftp:)|ms-[\w-]+:|search-ms:|(file:/*)?(\\\\|//)\d+\.\d+\.", re.IGNORECASE)
_RUNS_ON_OPENING = {
    "attachedTemplate": "its template",
    "oleObject": "an object",
    "frame": "a frame",
    "subDocument": "a part",
}
_MEDIA = re.compile(r"(^|/)(media|Pictures|Thumbnails)/|thumbnail\.|printerSettings|/fonts/|^mimetype$|layout-cache")
_RTF_OBJECT = re.compile(rb"\\objdata\b([^}]*)")
_RTF_CONTROL = re.compile(r"\\[a-z]+-?\d* ?|\\\*|[\r\n]")
# In a workbook's stream: a sheet that holds Excel 4 macros, and the record that marks encryption (MS-XLS).
_BOUNDSHEET, _FILEPASS, _EOF = 0x85, 0x2F, 0x0A


def read_zipped(content: bytes, holdings: Holdings) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        entries = [entry for entry in package.infolist() if entry.file_size]
        if len(entries) > MOST_OBJECTS or sum(entry.file_size for entry in entries) > DOCUMENT_BYTES:
            raise InputError(f"it expands past the limit of {limits.size_text(DOCUMENT_BYTES)} for a document")
        if any(name.lower().endswith("vbaproject.bin") for name in package.namelist()):
            holdings.code.append("macros")
        for entry in entries:
            name = entry.filename
            if _MEDIA.search(name) and not holdings.is_enclosed and not name.endswith(".svg"):
                continue
            member = package.read(entry)
            if re.search(r"macrosheets/|activeX/|^Scripts/", name, re.IGNORECASE):
                holdings.code.append("Excel 4 macros, controls or scripts")
            if name.lower().endswith((".xml", ".rels", ".vml", ".rdf")):
                _add_markup(name, member.decode("utf-16" if b"\0" in member[:4] else "utf-8", "replace"), holdings)
            elif member.startswith(_COMPOUND_FILE) and name.lower().endswith(".bin"):
                _add_streams(member, holdings)
            elif not _MEDIA.search(name) or name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".svg")):
                holdings.add_part(name, member)


def _attributes(text: str) -> dict[str, str]:
    return {name: html.unescape(double or single) for name, double, single in _ATTRIBUTE.findall(text)}


def _add_markup(name: str, markup: str, holdings: Holdings) -> None:
    for relationship in map(_attributes, _RELATIONSHIP.findall(markup)):
        target, sort = relationship.get("Target", ""), relationship.get("Type", "").rpartition("/")[2]
        if relationship.get("TargetMode") == "External":
            _add_outside(target, _RUNS_ON_OPENING.get(sort), holdings)
    attributes = [html.unescape(double or single) for double, single in _HELD_IN_ATTRIBUTES.findall(markup)]
    text = "\n".join([html.unescape(_TAG.sub("", _BREAK.sub(lambda found: f"\n{found[0]}", markup))), *attributes])
    if name.startswith("Basic/") and "<script:module" in markup:
        holdings.code.append("macros")
        macros.add_source(text, holdings)
    elif "macrosheets/" in name:
        macros.add_source(text, holdings)
        if call := re.search(r"\b(EXEC|CALL|REGISTER)\(", text):
            holdings.add_sign(STRONG, f"has an Excel 4 macro that runs other code, with {call[1]}", "T1204.002")
    for link in map(_attributes, re.findall(r"<(?:\w+:)?ddeLink\s([^<]*)", markup)):
        _add_dde(f"{link.get('ddeService')} {link.get('ddeTopic')}", holdings)
    _add_text(text, holdings)


def _add_outside(target: str, loaded: str | None, holdings: Holdings) -> None:
    """`loaded` says what Office would fetch from there unasked, if anything."""
    holdings.add_links_in(target)
    if target.lower().startswith(("ms-msdt:", "mhtml:", "search-ms:")):
        holdings.add_sign(PROOF, f"hands an address to another program: {target[:160]}", "T1203")
    elif loaded and _REMOTE.match(target):
        holdings.add_sign(STRONG, f"loads {loaded} from {target[:160]}", "T1221")
        holdings.code.append("content that it fetches when it is opened")


def _add_text(text: str, holdings: Holdings) -> None:
    holdings.add_links_in(text)
    for field in _DDE_FIELD.findall(text) if "DDE" in text else ():
        _add_dde(field.replace("\\\\", "\\"), holdings)


def _add_dde(command: str, holdings: Holdings) -> None:
    if _RUNS_COMMANDS.search(command):
        holdings.add_sign(PROOF, f"has a DDE field that runs a command: {command[:200]}", "T1559.002")
        holdings.commands.append(command)
        holdings.code.append("a DDE field")


def read_compound(content: bytes, holdings: Holdings) -> None:
    names = _add_streams(content, holdings)
    if "EncryptedPackage" in names:
        raise InputError("it is encrypted")
    if "PowerPoint Document" in names:
        holdings.faults.append("the macros and objects in an older PowerPoint file are not read")
    elif names.isdisjoint({"WordDocument", "Workbook", "Book"}):
        holdings.code.append("the content of an installer or of an unknown program")


def _add_streams(content: bytes, holdings: Holdings) -> set[str]:
    """Returns the names of the streams at the top."""
    with olefile.OleFileIO(io.BytesIO(content), raise_defects=olefile.DEFECT_INCORRECT) as file:
        paths = file.listdir()
        if len(paths) > MOST_OBJECTS or sum(map(file.get_size, paths)) > 2 * len(content):
            raise InputError("its streams overlap or are more than the limit")
        for path in paths:
            stream, name = file.openstream(path).read(), path[-1]
            if "VBA" in map(str.upper, path[:-1]):
                macros.add_module(stream, holdings)
            elif name == "\x01Ole10Native":
                holdings.add_part(*_packaged_file(stream[4:]))
            elif name in ("Package", "CONTENTS"):
                holdings.add_part(name, stream)
            elif name.lower() == "equation native":
                holdings.code.append("an equation for the old editor")
            elif name in ("WordDocument", "Workbook", "Book", "PowerPoint Document", "Data", "\x01Ole", "1Table"):
                _check_main_stream(name, stream, holdings)
                _add_text("\n".join(_strings(stream)), holdings)
        return {path[0] for path in paths}


def _strings(stream: bytes) -> Iterator[str]:
    yield from (run.decode() for run in re.findall(rb"[\x13 -~]{8,}", stream))
    yield from (run.decode("utf-16-le") for run in re.findall(rb"(?:[\x13 -~]\0){8,}", stream))


def _check_main_stream(name: str, stream: bytes, holdings: Holdings) -> None:
    # Bit 8 of the flags in Word's file information block.
    if name == "WordDocument" and len(stream) > 11 and stream[11] & 1:
        raise InputError("it is encrypted")
    at, record = 0, None
    while name in ("Workbook", "Book") and record != _EOF and at + 10 <= len(stream):
        record, length, _, _, sort = struct.unpack_from("<HHIBB", stream, at)
        if record == _FILEPASS:
            raise InputError("it is encrypted")
        if record == _BOUNDSHEET and sort == 1:
            holdings.add_sign(SIGN, "has a sheet of Excel 4 macros", "T1204.002")
            holdings.code.append("Excel 4 macros")
        at += 4 + length


def _packaged_file(data: bytes) -> tuple[str, bytes]:
    """A file that was dropped into a document: its label, its two paths, and then its content."""
    if not (found := re.match(rb"(?s)\x02\0([^\0]*)\0[^\0]*\0.{8}[^\0]*\0(.{4})", data)):
        return "object", data
    return found[1].decode("cp1252", "replace"), data[found.end() : found.end() + int.from_bytes(found[2], "little")]


def read_rtf(content: bytes, holdings: Holdings) -> None:
    if not (whole := content.rstrip(b"\0 \r\n")).endswith(b"}") or (bytes(8) in whole and b"\\bin" not in whole):
        holdings.faults.append("it is cut off or damaged")
    for digits in _RTF_OBJECT.findall(content):
        # Word skips whatever else stands among the digits, so an object may hold more than is read here.
        holdings.code.append("an embedded object")
        digits = re.sub(rb"\\[a-z]+-?\d*|[^0-9a-fA-F]", b"", digits)
        data = binascii.unhexlify(digits[: len(digits) // 2 * 2])
        if (start := data.find(_COMPOUND_FILE)) >= 0:
            holdings.add_part("object", data[start:])
        elif package := re.search(rb"(?si)package\0.{12}", data):
            holdings.add_part(*_packaged_file(data[package.end() :]))
        if b"equation.3" in data[:64].lower():
            holdings.add_sign(SIGN, "has an object for the old equation editor, which has known flaws", "T1203")
    if b"\\objupdate" in content:
        holdings.add_sign(SIGN, "loads an object as soon as it is opened", "T1203")
    text = _RTF_OBJECT.sub(b"", content).decode("cp1252", "replace")
    for template in re.findall(r"\\template\s+([^}]+)", text):
        _add_outside(template.strip(), "its template", holdings)
    text = _RTF_CONTROL.sub("", re.sub(r"\\(par|line|tab|cell)\b", " ", text.replace("\\\\", "\0")))
    _add_text(re.sub("[{}]", "\n", text).replace("\0", "\\\\"), holdings)
