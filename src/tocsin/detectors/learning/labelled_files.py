"""Reading a collection of files in parallel, and labelling them by their folders or from a table."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path

from tocsin import workers
from tocsin.detectors.base import Recording
from tocsin.detectors.learning.labels import HARMLESS_WORDS
from tocsin.detectors.routing import gather
from tocsin.errors import InputError, TocsinError
from tocsin.findings import Coverage
from tocsin.intake.layout import find_layout
from tocsin.intake.source import Source, cause_of
from tocsin.intake.walk import Walker
from tocsin.options import ScanOptions

_FILES_WORTH_SHARING = 32
_MOST_NOTES = 10
_SEPARATOR = re.compile(r"[/\\!]")


class Collection:
    """The recordings of one kind under some inputs. `notes` tells what could not be read."""

    def __init__(self, walker: Walker, inputs: Sequence[str], kind: str) -> None:
        recordings, left_over = gather(walker.walk(inputs), kind)
        self.recordings = [recording for recording in recordings if recording.kind == kind]
        self._faults = [record for record in left_over if record.status != "ignored"]
        self._where = ", ".join(inputs)
        self.require(self.recordings, f"nothing of the kind {kind}")

    def read[Result](
        self, work: Callable[[Recording], Result], recordings: Sequence[Recording], options: ScanOptions
    ) -> Iterator[tuple[Recording, Result]]:
        """In order, without those that fail. `work` must be importable, as other processes may run it."""
        outcomes: Iterator[tuple[list[Result], list[Coverage]] | None]
        if options.cluster or (workers.cores_for(options) > 1 and len(recordings) >= _FILES_WORTH_SHARING):
            outcomes = workers.spread(_attempt, work, recordings, options)
        else:
            outcomes = map(partial(_attempt, work), recordings)
        for recording, outcome in zip(recordings, outcomes, strict=True):
            if outcome is None:
                recording.parts[0].coverage.refuse(workers.KILLED_WORKER)
            results, coverage = outcome or ([], [recording.parts[0].coverage])
            self.account(coverage)
            yield from ((recording, result) for result in results)

    def account(self, coverage: Sequence[Coverage]) -> None:
        self._faults += [record for record in coverage if record.status in ("partial", "unassessed")]

    @property
    def notes(self) -> list[str]:
        lines = [f"{record.source}: {'; '.join(record.notes)}" for record in self._faults]
        more = len(lines) - _MOST_NOTES
        return lines[:_MOST_NOTES] + [f"{more:,} more files could not be read in full"] * (more > 0)

    def require(self, found: Sequence[object], lack: str) -> None:
        if not found:
            raise TocsinError("\n".join([f"{self._where}: there is {lack}", *self.notes]))


def _attempt[Result](work: Callable[[Recording], Result], recording: Recording) -> tuple[list[Result], list[Coverage]]:
    coverage = [part.coverage for part in recording.parts]
    try:
        return [work(recording)], coverage
    except (InputError, OSError) as error:
        cause = cause_of(error)
    except TocsinError:
        raise
    except Exception as error:  # One hostile sample must not cost a collection.
        logging.getLogger("tocsin").debug("while reading %r", coverage[0].source, exc_info=True)
        cause = f"an unexpected error stopped it ({type(error).__name__}: {error})"
    coverage[0].refuse(cause)
    return [], coverage


def folder_labels(names: Sequence[str], normal: str | None) -> list[str]:
    """The folder at the level where the files part ways, or where a harmless label stands. "" for a file above it."""
    folders = [_SEPARATOR.split(name)[:-1] for name in names]
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*folders, strict=False))))
    harmless = {normal.lower()} if normal else HARMLESS_WORDS
    levels = Counter(
        at for path in folders for at, name in enumerate(path[shared:], shared) if name.lower() in harmless
    )
    level = min(levels, default=shared)
    return [path[level] if level < len(path) else "" for path in folders]


def table_labels(names: Sequence[str], table: Path) -> list[str]:
    """From a table of two columns: a file's name, with or without its extension, and its class."""
    from tocsin.intake.tables import read_table

    source = Source(str(table), table)
    if not (layout := find_layout(source)) or len(layout.names) < 2:
        raise TocsinError(f"{table}: a table of labels needs two columns, the file's name and its class")
    rows = read_table(source, layout, columns=layout.names[:2]).drop_nulls().iter_rows()
    classes = {_file_name(name): label for name, label in [tuple(layout.names[:2]), *rows]}
    spellings = ((file, file.rpartition(".")[0], file.partition(".")[0]) for file in map(_file_name, names))
    return [next(filter(None, map(classes.get, each)), "") for each in spellings]


def _file_name(path: str) -> str:
    return _SEPARATOR.split(path)[-1].lower()


def labels_of(recordings: Sequence[Recording], label: str | None, normal: str | None) -> list[str]:
    """`label` counts here only if it names a file."""
    names = [recording.parts[0].source.name for recording in recordings]
    return table_labels(names, Path(label)) if label and Path(label).is_file() else folder_labels(names, normal)
