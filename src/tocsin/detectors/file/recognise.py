"""Telling documents, shortcuts, scripts and other programs by their content, or by the name that makes them run."""

import re

from tocsin.detectors.base import Part
from tocsin.detectors.file import KIND
from tocsin.detectors.file.yara_files import yara_files
from tocsin.detectors.routing.carriers import carrier_by_name, evident_carrier, likely_carrier
from tocsin.detectors.routing.clutter import clutter
from tocsin.intake.archives import zip_names
from tocsin.intake.source import Source
from tocsin.options import ScanOptions

_BY_START = {
    "elf": rb"\x7fELF",
    "pdf": rb"\s{0,64}%PDF-",
    "lnk": rb"L\0\0\0\x01\x14\x02\0",
    "ole": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "rtf": rb"\{\\rt",
    "svg": rb"(?:\xef\xbb\xbf)?\s*(?><\?xml[^>]*>\s*|<!--.*?-->\s*|<!DOCTYPE svg[^>\[]*(?:\[.*?\])?\s*>\s*)*"
    rb"<(?:\w+:)?svg[\s>]",
}
_STARTS = {format: re.compile(start, re.DOTALL) for format, start in _BY_START.items()}
_PICTURE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0", re.DOTALL)
_BUILDS_A_FILE = re.compile(r"createObjectURL|msSave(OrOpen)?Blob|\.download\s*=|\sdownload[\s=>]", re.IGNORECASE)


def recognise(source: Source, forced: bool) -> str | None:
    if clutter(source) == "a folder's thumbnails":
        return None
    if format := next((format for format, start in _STARTS.items() if start.match(source.head)), None):
        return format
    if source.head.startswith(b"PK\x03\x04"):
        names = zip_names(source)
        if "AndroidManifest.xml" in names:
            return "apk"
        return (
            "ooxml"
            if "[Content_Types].xml" in names
            else "odf"
            if {"mimetype", "META-INF/manifest.xml"} <= names
            else None
        )
    if _PICTURE.match(source.head):
        is_wanted = (source.named or source.is_enclosed) and not likely_carrier(source)
        return "picture" if is_wanted else None
    if not source.head_text:
        return "pdf" if b"%PDF-" in source.head[:1024] else None
    if "[internetshortcut]" in source.head_text[:4096].lower():
        return "internet shortcut"
    carrier = evident_carrier(source) or likely_carrier(source)
    if carrier == "a PDF document" and b"%PDF-" in source.head[:1024]:
        return "pdf"
    return "script" if carrier in ("a script", "a script application") or (forced and source.named) else None


def also_read(source: Source, owner: Part | None, options: ScanOptions) -> str | None:
    """A page can build a file, a script can pass for data, and YARA's rules are for every file."""
    if owner and owner.coverage.kind == KIND.name:
        return None
    if owner and carrier_by_name(source) == "a script" and source.head_text:
        return "script"
    if owner and owner.format == "page" and _BUILDS_A_FILE.search(source.read_text()):
        return "page"
    return "other" if source.head and yara_files(options) else None


def group(source: Source, format: str) -> str | None:
    return None
