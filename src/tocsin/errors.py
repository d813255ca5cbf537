"""Errors whose message is meant for the user."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager


class TocsinError(Exception):
    """Something the user can mend. Front ends show the message and no traceback."""


class InputError(TocsinError):
    """One input cannot be read. The message gives the cause; whoever reports it adds the input's name."""


@contextmanager
def writing_temporary_files() -> Iterator[None]:
    """A full temporary folder is the fault of neither the input nor the output."""
    try:
        yield
    except OSError as error:
        import tempfile

        cause = (error.strerror or str(error)).lower()
        raise InputError(
            f"cannot write to the temporary folder {tempfile.tempdir}: {cause}; set TMPDIR to another"
        ) from error


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Stop with the command that installs `extra` unless `module` can be imported."""
    if importlib.util.find_spec(module) is None:
        raise TocsinError(
            f'{purpose} needs the "{extra}" extra. In your clone of tocsin, run: pip install ".[{extra}]"'
        )
