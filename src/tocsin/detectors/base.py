"""The interface of a detector, and the unit of work that it is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tocsin.errors import InputError
from tocsin.findings import Coverage, Finding
from tocsin.intake import limits
from tocsin.intake.source import Source, cause_of
from tocsin.options import ScanOptions

if TYPE_CHECKING:
    from pathlib import Path

    import polars as pl

    from tocsin.detectors.learning.adapting import Learner


@dataclass
class Part:
    """One file of a recording. Its reader keeps the counts and notes in `coverage`.

    A part `is_left_over` if no kind knew its format, and one only picks from it. Unless it is prose, it stays
    `unassessed`.
    """

    source: Source
    format: str
    coverage: Coverage
    is_left_over: bool = False

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Put a failure into this part's coverage, so that the other parts are still read."""
        try:
            yield
        except (InputError, OSError) as error:
            self.stop(cause_of(error))

    def stop(self, cause: str) -> None:
        """Reading went no further; what came before still counts."""
        if self.coverage.read:
            self.coverage.fall_short(cause)
        else:
            self.coverage.refuse(cause)

    def settle(self) -> Coverage:
        """The coverage, once reading is over. What gave no record was not assessed."""
        if self.source.damage:
            self.stop(self.source.damage)
        if self.source.has_holes:
            self.coverage.fall_short("zeros stand in place of some of its text, as after a power cut or a wipe")
        if not self.coverage.read and self.coverage.status in ("assessed", "partial"):
            self.coverage.refuse(
                "none of its records could be read" if self.coverage.skipped else "it holds no records"
            )
        return self.coverage

    def portable(self) -> Part:
        return replace(self, source=self.source.portable())

    def pass_over(self, cause: str) -> None:
        """It holds nothing for this detector, which matters only if the user asked for it by name."""
        self.coverage.refuse(cause)
        if not self.source.named:
            self.coverage.status = "ignored"


@dataclass
class Recording:
    """Files that are judged together. In a watch, `summary` stands for the lines that came before them."""

    kind: str
    parts: list[Part]
    summary: Summary[Any] | None = None

    @property
    def size(self) -> int:
        """About how many bytes there are to read."""
        return sum(part.source.unpacked_size for part in self.parts)

    @property
    def effort(self) -> int:
        """Its size, and the bytes that could be read in the time that it takes to begin."""
        return self.size + limits.MIB // 4

    def portable(self) -> Recording:
        return Recording(self.kind, [part.portable() for part in self.parts])


@dataclass
class Contents:
    """What the other detectors made of the things inside a whole. Unflagged subjects are included."""

    findings: list[Finding]
    coverage: list[Coverage]

    def within(self, whole: Finding) -> Iterator[Finding | Coverage]:
        """The records to report beside `whole`. What lies deeper keeps its own parent."""
        for finding in self.findings:
            finding.parent = finding.parent or whole.id
        yield from self.findings
        yield from self.coverage


class Summary[Batch](ABC):
    """What a watch keeps of a log in place of its lines. It is bounded, and lines that come twice count once."""

    @abstractmethod
    def read(self, recording: Recording) -> Iterator[Batch]:
        """Take in new lines, and give them with all that is kept."""

    @abstractmethod
    def shrink(self, flagged: Sequence[Finding]) -> None:
        """Go back within the bounds, without losing what is `flagged`."""

    @abstractmethod
    def save(self) -> None: ...


class Detector[Batch](ABC):
    """Made once in each process and used for many recordings, so it keeps models but nothing of any evidence."""

    scan_parts: Callable[[Iterable[Source]], Contents]
    """Has each of a whole's parts, made with `Source.part`, judged by its own kind. The scanner provides it."""

    model_name: str | None = None

    def __init__(self, options: ScanOptions) -> None:
        self.options = options

    @abstractmethod
    def read(self, recording: Recording) -> Iterator[Batch]:
        """Turn every format into this kind's one type: a batch of independent subjects, or a whole recording."""

    @abstractmethod
    def features(self, batch: Batch) -> pl.DataFrame:
        """One row for each subject, as `tocsin features` writes it."""

    @abstractmethod
    def findings(self, batch: Batch) -> Iterable[Finding | Coverage]:
        """What is flagged, and with `options.all` the other subjects too; and the coverage of any parts."""

    def look_ahead(self, batches: Sequence[Batch]) -> None:  # noqa: B027
        """Do at once the work on several recordings' batches that is slow one by one, and keep the results in them."""

    def summary(self, file: Path) -> Summary[Batch] | None:
        """The summary that is kept in `file`, if this kind has them. Its `read` must then use a recording's own."""
        return None

    def learner(self) -> Learner | None:
        """What learns from analysts' verdicts, if the model in use can."""
        return None
