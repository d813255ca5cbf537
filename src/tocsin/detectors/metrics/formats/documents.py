"""Whole JSON documents."""

import msgspec

from tocsin.errors import InputError
from tocsin.intake.source import Source


def decoded[Document](source: Source, shape: type[Document]) -> list[Document]:
    """The file's documents: there are several where a script has appended one reply after another."""
    try:
        return msgspec.json.Decoder(shape, strict=False).decode_lines(source.read_text())
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"its JSON is cut off or not as expected: {error}") from error
