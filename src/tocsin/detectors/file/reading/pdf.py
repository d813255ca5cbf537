"""PDF documents (ISO 32000)."""

import io
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import pypdf
from pypdf.generic import DictionaryObject, IndirectObject, StreamObject

from tocsin.detectors.file.reading.holdings import MOST_OBJECTS, Holdings
from tocsin.detectors.file.reading.pictures import add_codes
from tocsin.errors import InputError
from tocsin.intake import limits
from tocsin.rules.points import HINT, SIGN, STRONG

# Taking the text from a page is slow, and so is searching a picture.
_MOST_PAGES, _MOST_PICTURES = 300, 200
_LARGEST_PAGE = limits.MIB

# It warns of every flaw that it mends, and those reach the terminal unless they have a handler.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def read(content: bytes, holdings: Holdings) -> None:
    if b"%%EOF" not in content[-2048:]:
        holdings.faults.append("it is cut off, or other data follows its end")
    reader = pypdf.PdfReader(io.BytesIO(content))
    if reader.is_encrypted and not reader.decrypt(""):
        raise InputError("it is encrypted")
    numbers = [(number, generation) for generation, table in reader.xref.items() for number in table]
    numbers += [(number, 0) for number in reader.xref_objStm]
    if len(numbers) > MOST_OBJECTS:
        raise InputError(f"it has more objects than the limit of {MOST_OBJECTS:,}")
    pictures = []
    # Every object, whether or not a page leads to it, since readers differ in what they follow.
    for number, generation in numbers:
        if (found := reader.get_object(IndirectObject(number, generation, reader))) is None:
            holdings.faults.append("some of its objects are damaged")
        for dictionary in _dictionaries(found):
            _add_actions(dictionary, holdings)
            if isinstance(dictionary, StreamObject) and _value(dictionary, "/Subtype") == "/Image":
                pictures.append(dictionary)
    for page in _first(reader.pages, _MOST_PAGES, "pages", holdings):
        if (drawing := page.get_contents()) is not None and len(drawing.get_data()) > _LARGEST_PAGE:
            holdings.faults.append(f"a page is larger than the limit of {limits.size_text(_LARGEST_PAGE)} for its text")
        else:
            holdings.add_links_in(page.extract_text())
    if holdings.is_enclosed:
        for picture in _first(pictures, _MOST_PICTURES, "pictures", holdings):
            add_codes(picture.decode_as_image, holdings)


def _first[Item](items: Sequence[Item], most: int, what: str, holdings: Holdings) -> Sequence[Item]:
    if len(items) > most:
        holdings.faults.append(f"only the first {most} of its {len(items):,} {what} were searched for links")
    return items[:most]


def _dictionaries(item: Any) -> Iterator[DictionaryObject]:
    """Those written within it. One that it only refers to is an object of its own."""
    if isinstance(item, DictionaryObject):
        yield item
    for inner in dict.values(item) if isinstance(item, dict) else item if isinstance(item, list) else ():
        yield from _dictionaries(inner)


def _value(dictionary: Any, key: str) -> Any:
    return dictionary[key] if isinstance(dictionary, DictionaryObject) and key in dictionary else None


def _text(item: Any) -> str:
    """A string, a stream's content, or the name of a file."""
    if isinstance(item, StreamObject):
        item = item.get_data()
    elif isinstance(item, DictionaryObject):
        return _text(_value(item, "/UF") or _value(item, "/F"))
    return item.decode(errors="replace") if isinstance(item, bytes) else str(item or "")


def _add_actions(dictionary: DictionaryObject, holdings: Holdings) -> None:
    action, target = _value(dictionary, "/S"), _text(_value(dictionary, "/F")) if "/S" in dictionary else ""
    if "/URI" in dictionary:
        holdings.add_link(_text(dictionary["/URI"]))
    if action in ("/SubmitForm", "/GoToR", "/GoToE", "/ImportData"):
        holdings.add_link(target)
        if target.startswith(("\\\\", "//")):
            holdings.add_sign(SIGN, f"opens a file on another machine, {target[:120]}", "T1187")
    if action == "/Launch" and not target.lower().endswith(".pdf"):
        windows = _value(dictionary, "/Win")
        command = f"{_text(_value(windows, '/F')) or target} {_text(_value(windows, '/P'))}".strip()
        holdings.add_sign(STRONG, f"has an action that launches a program: {command[:200]}", "T1204.002")
        holdings.commands.append(command)
        holdings.code.append("a launch action")
    if "/JS" in dictionary:
        holdings.scripts.append(_text(dictionary["/JS"]))
        holdings.code.append("JavaScript")
    if _value(_value(dictionary, "/OpenAction"), "/JS") is not None:
        holdings.add_sign(HINT, "runs JavaScript when it is opened", "T1059.007")
    if "/XFA" in dictionary or "/RichMediaContent" in dictionary:
        holdings.code.append("an XFA form or rich media")
    if isinstance(
        embedded := _value(_value(dictionary, "/EF"), "/F") or _value(_value(dictionary, "/EF"), "/UF"), StreamObject
    ):
        holdings.add_part(_text(dictionary) or "embedded file", embedded.get_data())
