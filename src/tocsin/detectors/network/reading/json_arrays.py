"""Records that were saved as one JSON array, as by `jq -s` or `nfdump -o json`, read as JSON Lines."""

import re
from collections.abc import Iterator
from functools import cached_property

from tocsin.intake.limits import LINE_BYTES, MIB
from tocsin.intake.source import Source

_ARRAY_START = re.compile(r"\s*\[\s*\{")
# No string spans lines, so a stray quote cannot swallow the records after it.
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"|\}\s*,\s*\{|[\[\]]')


def as_lines(source: Source) -> Source:
    return _Array(source) if _ARRAY_START.match(source.head_text) else source


class _Array(Source):
    def __init__(self, source: Source) -> None:
        super().__init__(source.name, source.location)
        self._source = source

    @cached_property
    def head_text(self) -> str:
        return _split(self._source.head_text.lstrip()[1:])[0]

    def text_blocks(self, size: int = 8 * MIB) -> Iterator[str]:
        rest = None
        with self._source.open_text() as stream:
            while block := stream.read(size):
                lines, rest = _split(block.lstrip()[1:] if rest is None else rest + block)
                if len(rest) > LINE_BYTES:
                    lines, rest = lines + "{\n", ""
                if lines:
                    yield lines
        if rest and rest.strip(" \t\r\n]"):
            yield rest.replace("\n", " ") + "\n"


def _split(text: str) -> tuple[str, str]:
    """A line for each whole record, and the text after the last of them.

    Braces are not counted between records, where damage would upset the count for good. A record ends at `}, {`
    outside any inner array.
    """
    records, start, arrays = [], 0, 0
    for token in _TOKEN.finditer(text):
        if token[0] == "[":
            arrays += 1
        elif token[0] == "]" and arrays:
            arrays -= 1
        elif token[0] == "]" and not text[token.end() : token.end() + 80].strip():
            records.append(text[start : token.start()])
            start = token.end()
        elif token[0][0] == "}" and len(token[0]) > 1 and not arrays:
            records.append(text[start : token.start() + 1])
            start = token.end() - 1
    return "".join(record.replace("\n", " ").replace("\r", " ") + "\n" for record in records), text[start:]
