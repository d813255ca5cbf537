"""Whole JSON documents."""

from typing import TypeVar

import msgspec

from tocsin.errors import InputError
from tocsin.intake.source import Source

Document = TypeVar("Document")


def decoded(source: Source, shape: type[Document]) -> Document:
    try:
        return msgspec.json.decode(source.read_text(), type=shape, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"its JSON is cut off or not as expected: {error}") from error
