"""Telling what people write to each other from logs, code and data. In doubt, a text is not prose."""

import re

from tocsin.intake import limits
from tocsin.intake.source import Source

_LONGEST = 16 * limits.MIB
_LEAST_WORDS = 0.8
# Links, mail addresses and Markdown's inline code stand in sentences without being words.
_QUOTED = re.compile(r"(?<!\S)(?=\S{0,200}?(?:://|\[[.:]\]|\w@\w|www\.))\S+|`[^`\n]{1,80}`")
_MACHINE_TEXT = re.compile(
    r"[{}\\\x00-\x08\x0e-\x1f\ufffd]|\$[A-Za-z_(]|%\w+%|\w\((?!s\))|[\w)\]] ?= ?[^\s=]|&&|</?\w+[ />]|\);"
    r"|\w +(/|--?)[A-Za-z]"  # A command's switch or path.
    r"|^.{0,40}\d\d:\d\d:\d\d",  # A log's clock.
    re.MULTILINE,
)
_ADDRESS, _MOST_ADDRESSES = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b"), 2
_BETWEEN_WORDS = re.compile(r"[\s\u3000-\u303f\uff01-\uff0f\uff1a-\uff20]+")
_WORD = re.compile(r"[\W_]*[^\W\d_]+(?:['’./-][^\W\d_]+)?[\W_]*")
_SHORT_NUMBER = re.compile(r"\W*\d{1,4}(?:[.,:]\d+)?\W*")


def is_prose(source: Source) -> bool:
    """All of it is, from start to end."""
    if not _reads_as_prose(source.head_text) or source.unpacked_size > _LONGEST:
        return False
    is_whole = all(block == source.head_text or _reads_as_prose(block) for block in source.text_blocks(limits.MIB))
    return is_whole and not source.has_holes and not source.damage


def _reads_as_prose(text: str) -> bool:
    text = _QUOTED.sub(" ", text)
    if _MACHINE_TEXT.search(text) or len(_ADDRESS.findall(text)) > _MOST_ADDRESSES:
        return False
    tokens = [token for token in _BETWEEN_WORDS.split(text) if any(map(str.isalnum, token))]
    words = sum(len(token) < 200 and bool(_WORD.fullmatch(token)) for token in tokens)
    numbers = sum(len(token) < 20 and bool(_SHORT_NUMBER.fullmatch(token)) for token in tokens)
    return words > numbers and words + numbers >= _LEAST_WORDS * len(tokens)
