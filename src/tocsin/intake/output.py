"""Writing a file so that a failed run leaves the earlier one in place."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tocsin.errors import TocsinError
from tocsin.intake.source import cause_of, in_store
from tocsin.intake.walk import files_under, is_store


def refuse_overwriting(
    target: Path | str, inputs: Iterable[str], is_earlier_output: Callable[[Path], bool] = lambda _: False
) -> None:
    """A slip in the arguments must not cost the evidence. Only an earlier output may be replaced inside a folder."""
    if not os.path.isfile(target):  # noqa: PTH113 (unlike Path, it takes any text)
        return
    existing = Path(target).stat()
    for given in inputs:
        for path, status in files_under(given, set()):
            is_same = isinstance(status, os.stat_result) and os.path.samestat(status, existing)
            if is_same and (path == given or not is_earlier_output(Path(target))):
                raise TocsinError(f"cannot write {target}: it is also an input")


@contextmanager
def replacing(target: Path | str) -> Iterator[Path]:
    """A path to write to, which takes the place of `target` only if the block succeeds."""
    if isinstance(target, str) and is_store(target):
        yield from _uploading(target)
        return
    target = Path(target)
    try:
        if target.exists() and not target.is_file():
            # A device or a pipe has no earlier content to protect, and must not be renamed over.
            yield target
            return
        final = target.resolve()
        draft = final.with_name(f".{final.name}.{secrets.token_hex(4)}.tmp")
        draft.touch(exist_ok=False)
        try:
            if final.exists():
                shutil.copymode(final, draft)
            yield draft
            with draft.open("ab") as written:
                os.fsync(written.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TocsinError(f"cannot write {target}: {cause_of(error)}") from error


def _uploading(url: str) -> Iterator[Path]:
    """An object store shows an upload only once it is whole."""
    with tempfile.TemporaryDirectory(prefix="tocsin-") as scratch:
        yield (draft := Path(scratch, "draft"))
        try:
            filesystem, path = in_store(url)
            filesystem.put_file(str(draft), path)
        except Exception as error:  # Each store's client has errors of its own.
            raise TocsinError(f"cannot write {url}: {cause_of(error)}") from error
