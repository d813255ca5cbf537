"""Writing the detectors' features as Parquet, a batch at a time."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import polars as pl

from tocsin.detectors.base import Recording
from tocsin.detectors.learning.trainer import TrainOptions, trainer_for
from tocsin.detectors.routing import gather
from tocsin.errors import TocsinError
from tocsin.findings import Coverage
from tocsin.intake.output import refuse_overwriting, replacing
from tocsin.intake.walk import Walker
from tocsin.options import ScanOptions
from tocsin.scanner.arguments import is_link, link_recording
from tocsin.scanner.assessor import Assessor
from tocsin.scanner.dispatch import outcomes

_BYTES_PER_SHARD = 64 << 20


def write_features(inputs: Sequence[str], output: Path | str, options: TrainOptions) -> tuple[int, list[Coverage]]:
    """The number of rows written, and what became of each input. All inputs must be of one kind."""
    refuse_overwriting(output, [*inputs, *options.scan.models])
    scan = msgspec.structs.replace(options.scan, features=options.features, views=options.views)
    links = [given for given in inputs if is_link(given, scan.kind)]
    with Walker(scan.password) as walker:
        recordings, coverage = gather(
            walker.walk(given for given in inputs if not is_link(given, scan.kind)), scan.kind
        )
        recordings = [link_recording(links), *recordings] if links else recordings
        kinds = sorted({recording.kind for recording in recordings})
        if len(kinds) > 1:
            raise TocsinError(f"one table holds one kind, and the inputs are {' and '.join(kinds)}; choose with --kind")
        if kinds and (options.views or options.features or options.export):
            trainer_for(kinds[0]).check_options(options)
        frames = trainer_for(kinds[0]).features(inputs, options) if kinds and options.export else None
        if frames is None:
            frames = _frames(recordings, scan, coverage)
        rows = _write(frames, output)
    if not rows:
        causes = [f"{record.source}: {'; '.join(record.notes)}" for record in coverage if record.notes]
        raise TocsinError("\n".join(["there are no features to write", *causes[:10]]))
    return rows, coverage


def _frames(recordings: Sequence[Recording], options: ScanOptions, coverage: list[Coverage]) -> Iterator[pl.DataFrame]:
    """Adds to `coverage` as it goes."""
    for outcome in outcomes(Assessor(options), recordings, "features"):
        for made in outcome:
            if isinstance(made, Coverage):
                coverage.append(made)
            else:
                yield made


def _write(frames: Iterator[pl.DataFrame], output: Path | str) -> int:
    """Nothing is written unless there is a row. Batches wait on disk, since a later one may bring new columns."""
    rows, size = 0, 0
    waiting: list[pl.DataFrame] = []
    with tempfile.TemporaryDirectory(prefix="tocsin-") as scratch:
        shards: list[pl.LazyFrame] = []
        for frame in filter(len, frames):
            if size > _BYTES_PER_SHARD:
                shard = Path(scratch, str(len(shards)))
                pl.concat(waiting, how="diagonal_relaxed").write_parquet(shard, compression="lz4")
                shards.append(pl.scan_parquet(shard))
                waiting, size = [], 0
            rows, size = rows + len(frame), size + int(frame.estimated_size())
            waiting.append(frame)
        if rows:
            with replacing(output) as draft:
                pl.concat([*shards, *(frame.lazy() for frame in waiting)], how="diagonal_relaxed").sink_parquet(draft)
    return rows
