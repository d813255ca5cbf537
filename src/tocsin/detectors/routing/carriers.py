"""Files that can carry an attack but have no detector. They must never pass as harmless clutter."""

import re
from functools import lru_cache

from tocsin.intake.source import Source

_BY_START = (
    (rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an Office document or installer, which can hold macros"),
    (rb"PK\x03\x04", "an Office document or application package, which can hold macros or code"),
    (rb"\{\\rt", "an RTF document"),
    (rb"\xe4\x52\x5c\x7b\x8c\xd8\xa7\x4d", "a OneNote document"),
    (rb"ActiveMime|\x00\x01\x00\x00Standard (Jet|ACE) DB", "an Office document, which can hold macros"),
    (rb"\s{0,64}%PDF-", "a PDF document"),
    (rb"L\x00\x00\x00\x01\x14\x02\x00", "a Windows shortcut"),
    (rb"ITSF", "a compiled help file"),
    (rb"\x7fELF", "a Linux program"),
    (rb"\xfe\xed\xfa[\xce\xcf]|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe", "a macOS or Java program"),
    (rb"dex\n0|\x00asm", "an Android or WebAssembly program"),
    (rb"conectix|vhdxfile|KDMV|QFI\xfb|MSWIM\x00|.{32769}(CD001|BEA01)", "a disk image"),
    (rb"Rar!\x1a\x07|MSCF\x00|!<arch>\n|\xed\xab\xee\xdb|xar!", "an archive of a format not opened"),
    (rb"#!\s?/", "a script"),
    (rb"regf", "a registry hive"),
    (rb"MDMP|PAGEDU(MP|64)", "a memory dump"),
    (rb"SQLite format 3\0", "a database"),
    (rb"(?i:.{0,4096}?<(hta:application|scriptlet)\b)", "a script application"),
)
_START = re.compile(b"|".join(b"(?P<c%d>%s)" % (n, start) for n, (start, _) in enumerate(_BY_START)), re.DOTALL)

# Scripts have no fixed start, and it is the ending of the name that makes Windows run them.
_BY_ENDING = {
    "a script": "ps1 psm1 psd1 bat cmd vbs vbe vb vba bas js jse mjs wsf wsh wsc sct hta sh bash py pyw pyc pl rb php "
    "asp aspx jsp lua au3 ahk applescript scpt reg inf svg xsl msc",
    "an Office document": "doc docx docm dot dotm xls xlsx xlsm xlsb xlam xll ppt pptx pptm ppam pub slk iqy one rtf",
    "a PDF document": "pdf",
    "a shortcut": "lnk url scf library-ms settingcontent-ms website desktop rdp",
    "a disk image": "iso img dmg vhd vhdx vmdk",
    "a program": "exe dll sys scr cpl ocx com pif msi msix appx jar apk",
    "an archive that could not be opened": "zip tar rar 7z cab ace arj lzh",
}
_ENDINGS = {ending: what for what, endings in _BY_ENDING.items() for ending in endings.split()}
_ADDED_ENDINGS = re.compile(r"(\.(gz|bz2|xz|zst|bak|old|orig|tmp|disabled|quarantined?|vir|\d+)|[~_]){1,4}$")
_SCRIPT_TEXT = re.compile(
    r"^\s*(@echo off|<\?php|param\s*\(|\[InternetShortcut\]|Sub (Auto_?Open|Document_Open)|Windows Registry Editor"
    r"|(powershell|pwsh)(\.exe)? -|(Invoke|Start|Set|New)-[A-Z]\w+ |IEX\b"
    r"|(?-i:whoami|ipconfig|net1? (user|use|localgroup|stop)|(del|rm|sudo|curl|wget|chmod|reg|sc|echo|import) ))"
    r"|\b(CreateObject|ActiveXObject)\s*\(|\bNew-Object\s|<mso-application|<\?mso-application",
    re.IGNORECASE | re.MULTILINE,
)


def evident_carrier(source: Source) -> str | None:
    """What the first bytes prove it to be."""
    found = _START.match(source.head)
    return _BY_START[int(found.lastgroup[1:])][1] if found and found.lastgroup else None


def carrier_by_name(source: Source) -> str | None:
    """What Windows would take it for, once the ending of a backup or a compressed copy is removed."""
    name = _ADDED_ENDINGS.sub("", source.name.lower().rstrip(". "))
    return _ENDINGS.get(name.rpartition(".")[2]) if source.head and "." in name else None


def likely_carrier(source: Source) -> str | None:
    """What the name or text suggests, for a file that no detector recognised."""
    if what := carrier_by_name(source):
        return what
    if b"%PDF-" in source.head[:1024]:
        return "a PDF document"
    return "a script" if _reads_as_script(source.head_text[:16384]) else None


@lru_cache(maxsize=1)
def _reads_as_script(text: str) -> bool:
    """A text of no kind is asked about twice."""
    return bool(_SCRIPT_TEXT.search(text))
