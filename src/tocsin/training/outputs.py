"""Keeping a command from writing over what it reads."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tocsin.errors import TocsinError


def refuse_overwriting(output: Path | str, inputs: Iterable[str]) -> None:
    for each in inputs:
        with suppress(OSError, ValueError):  # Either may be missing, or a link and no file.
            if Path(output).samefile(each):
                raise TocsinError(f"cannot write {output}: it is also an input")
