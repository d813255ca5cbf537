"""Which reader a format has."""

import re
from importlib import import_module

from tocsin.detectors.base import Part
from tocsin.detectors.file.reading.holdings import DOCUMENT_BYTES, Holdings
from tocsin.errors import InputError
from tocsin.intake import limits
from tocsin.links.page import LARGEST

SCRIPT_BYTES = 4 * limits.MIB

# The module, its function, and whether that takes text. Each is imported on first use, as their libraries are slow to.
_READERS = {
    "pdf": ("pdf", "read", False),
    "picture": ("pictures", "read", False),
    "ooxml": ("office", "read_zipped", False),
    "odf": ("office", "read_zipped", False),
    "ole": ("office", "read_compound", False),
    "rtf": ("office", "read_rtf", False),
    "lnk": ("shortcuts", "read_link", False),
    "internet shortcut": ("shortcuts", "read_internet_shortcut", True),
    "svg": ("markup", "read_svg", True),
    "page": ("markup", "read_page", True),
}
_OTHER_LANGUAGE = re.compile(
    r"\.(js|jse|mjs|vb[sea]?|bas|ws[fhc]|sct|hta|pyw?|pl|rb|php|aspx?|jsp|lua|xsl|au3|ahk|sh|bash)\b[^/]*$"
)
_OTHER_INTERPRETER = re.compile(r"#!.*\b(python|perl|ruby|node|php|lua|tclsh|awk|(ba|da|k|z)?sh)|\s*<")
_OTHER_SPACES = re.compile(r"[^\S \t\n]")


def size_limit(format: str) -> int:
    return limits.WHOLE_FILE_BYTES if format in ("elf", "apk", "other") else DOCUMENT_BYTES


def holdings_of(part: Part, content: bytes) -> Holdings:
    """What was found before a fault is kept."""
    source = part.source
    holdings = Holdings(is_enclosed=source.is_enclosed)
    try:
        if part.format == "script":
            _add_script(part, holdings)
        elif part.format in _READERS:
            module, function, takes_text = _READERS[part.format]
            read = getattr(import_module(f"{__package__}.{module}"), function)
            read(source.read_text(LARGEST) if takes_text else content, holdings)
    except InputError as error:
        part.coverage.refuse(str(error))
    except Exception as error:  # Parsers raise whatever the damage leads them to.
        part.coverage.refuse(f"it is cut off or damaged ({type(error).__name__}: {str(error)[:80]})")
    return holdings


def _add_script(part: Part, holdings: Holdings) -> None:
    text = part.source.read_text(DOCUMENT_BYTES)
    holdings.code.append("a script")
    holdings.add_links_in(text)
    if len(text) > SCRIPT_BYTES:
        # Padding puts a script's commands at its start or its end.
        holdings.faults.append(
            f"of a script past the limit of {limits.size_text(SCRIPT_BYTES)}, only the ends are read"
        )
        text = text[: SCRIPT_BYTES // 2] + "\n" + text[-SCRIPT_BYTES // 2 :]
    # The rules are about Windows, so a Unix shell counts as another language.
    is_for_a_shell = not _OTHER_LANGUAGE.search(part.source.name.lower()) and not _OTHER_INTERPRETER.match(text)
    (holdings.commands if is_for_a_shell else holdings.scripts).append(_as_a_shell_reads(text))


def _as_a_shell_reads(text: str) -> str:
    """To PowerShell, a lone carriage return ends a line, and so a comment, and each of Unicode's spaces is a space."""
    return _OTHER_SPACES.sub(" ", text.replace("\r\n", "\n").replace("\r", "\n"))
