"""SVG pictures and pages, which can build a file from their own script and hand it over as a download."""

import base64
import re

from tocsin.detectors.file.reading.holdings import Holdings
from tocsin.links.page import Page
from tocsin.rules.points import HINT, SIGN, STRONG

_SAVES = re.compile(r"createObjectURL|msSave(OrOpen)?Blob|\.download\s*=|\sdownload[\s=>]", re.IGNORECASE)
_CLICKS = re.compile(r"\.click\s*\(|msSave(OrOpen)?Blob|dispatchEvent")
_ENCODED = re.compile(r"(?<![\w+/])[A-Za-z0-9+/]{100,}={0,2}")
_FILE_NAME = re.compile(
    r"""["']([\w .()-]{1,80}\.(?:zip|iso|img|exe|js|lnk|hta|vbs|rar|7z|msi|bat|cmd|docm))["']""", re.I
)
_KNOWN_STARTS = (b"PK\x03\x04", b"MZ", b"L\0\0\0\x01\x14", b"Rar!", b"7z\xbc", b"\xd0\xcf\x11\xe0", bytes(64))
_HANDLER = re.compile(r"""\son[a-z]+\s*=\s*(?:"([^"]*)"|'([^']*)')|javascript:([^"']*)""", re.IGNORECASE)


def read_svg(text: str, holdings: Holdings) -> None:
    tree = Page(text).tree
    # Outside of `metadata`, whose links name licences and vocabularies and cannot be followed.
    tree.strip_tags(["metadata"])
    for node in tree.css("*"):
        for name, value in node.attributes.items():
            if name.rpartition(":")[2] in ("href", "src", "action"):
                holdings.add_link(value or "")
    scripts = [node.text() for node in tree.css("script")] + ["".join(found) for found in _HANDLER.findall(text)]
    if scripts or re.search(r"<\w+:script", text):
        holdings.code.append("a script")
        holdings.scripts += scripts
        holdings.add_sign(HINT, "is a picture with a script in it", "T1059.007")
        if re.search(r"location(\.href)?\s*=[^=]|location\.(replace|assign)\s*\(", "\n".join(scripts)):
            holdings.add_sign(SIGN + HINT, "is a picture whose script sends the reader to another page", "T1204.001")
    if tree.css_first("input[type=password i]"):
        holdings.add_sign(STRONG, "is a picture with a form for a password", "T1056.003")
    read_page(text, holdings)


def read_page(text: str, holdings: Holdings) -> None:
    if not _SAVES.search(text):
        return
    name = _FILE_NAME.search(text)
    for encoded in _ENCODED.findall(text):
        content = base64.b64decode(encoded + "==") if len(encoded.rstrip("=")) % 4 != 1 else b""
        if content.startswith(_KNOWN_STARTS) or (name and _CLICKS.search(text) and content[:64].isascii() and content):
            holdings.add_sign(STRONG, "builds a file from its own text, and hands it over as a download", "T1027.006")
            holdings.add_part(name[1] if name else "built file", content)
    if name and _CLICKS.search(text):
        holdings.add_sign(SIGN, f"starts the download of {name[1]} by itself", "T1027.006")
