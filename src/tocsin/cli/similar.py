"""`tocsin similar`."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from tocsin.cli import shared
from tocsin.errors import TocsinError
from tocsin.options import Reach, ScanOptions
from tocsin.render.inert import visible

if TYPE_CHECKING:
    from tocsin.learn.data.samples import Sample
    from tocsin.learn.similarity.index import Index

# A record for JSON Lines, and the same for people.
Line = tuple[dict[str, Any] | None, str]


def _matches(index: Index, sample: Sample, top: int) -> Iterator[Line]:
    yield (
        None,
        f"Closest to {visible(sample.name)}\n{'overall':>9}{''.join(f'{view:>11}' for view in index.views)}  file",
    )
    others = [match for match in index.closest(sample, top + 1) if not _is_same_file(match.name, sample.name)]
    for rank, match in enumerate(others[:top], 1):
        identical = match.identity == sample.identity
        record = {"type": "match", "query": sample.name, "rank": rank, "file": match.name, "sha256": match.identity}
        cells = "".join(f"{match.views[view]:>11.0%}" if view in match.views else f"{'-':>11}" for view in index.views)
        yield (
            record | {"likeness": match.likeness, "views": match.views, "identical": identical},
            f"{match.likeness:>9.0%}{cells}  {visible(match.name)}{' (identical)' * identical}",
        )


def _is_same_file(first: str, second: str) -> bool:
    return first == second or Path(first).absolute() == Path(second).absolute()


def _clusters(index: Index, at_least: float) -> Iterator[Line]:
    clusters = index.clusters(at_least)
    for number, files in enumerate(clusters, 1):
        listing = "\n  ".join([f"Cluster {number}: {len(files):,} files", *map(visible, files)])
        yield {"type": "cluster", "number": number, "files": files}, listing if len(files) > 1 else ""
    yield None, f"{sum(len(files) == 1 for files in clusters):,} of {len(index.names):,} files are in no cluster."


@shared.with_scan_options(Reach.TRAIN, lambda option: option.name not in ("password", "jobs"))
def command(
    scan: dict[str, Any],
    file: Annotated[str | None, Argument(metavar="[FILE]", help="The program to find look-alikes of.")] = None,
    *,
    where: Annotated[str, Option("--in", metavar="FOLDER_OR_INDEX", help="A folder, an archive or a saved index.")],
    save: Annotated[Path | None, Option("--save", metavar="INDEX", help="Keep the index for later searches.")] = None,
    clusters: Annotated[bool, Option("--clusters", help="Group the whole collection.")] = False,
    likeness: Annotated[float, Option("--likeness", min=0.01, max=1, help="What joins files in a cluster.")] = 0.6,
    top: Annotated[int, Option("--top", min=1, metavar="N", help="How many files to list.")] = 10,
    view: Annotated[list[str] | None, Option("--view", metavar="NAME", help="Repeatable. Default: all.")] = None,
    format: Annotated[Literal["text", "jsonl"], Option("--format")] = "text",
) -> None:
    """List the programs in a collection that are most like a file, or group the collection."""
    if not (file or save or clusters):
        raise TocsinError("name a FILE to look for, or pass --save or --clusters")
    if save and save.is_file() and save.stat().st_size and not _is_index(save):
        raise TocsinError(f"cannot write {save}: it exists and is not an index")
    import msgspec

    from tocsin.detectors.pe.similar import open_index, sketch_files

    options = ScanOptions(**scan)
    # The query first, so that a mistyped name does not cost the wait for an index.
    samples, unread = sketch_files(file, view or (), options) if file else ([], [])
    index, not_indexed = open_index(where, view or (), options)
    if save:
        index.save(save)
    lines = [line for sample in samples for line in _matches(index, sample, top)]
    with shared.output_stream(None) as output:
        for record, text in [*lines, *(_clusters(index, likeness) if clusters else ())]:
            if line := text if format == "text" else record and msgspec.json.encode(record).decode():
                print(line, file=output)
    for note in [*(f"{sample.name}: {note}" for sample in samples for note in sample.notes), *unread, *not_indexed]:
        logging.getLogger("tocsin").warning("%s", note)
    if unread or not_indexed:
        raise typer.Exit(2)


def _is_index(path: Path) -> bool:
    from tocsin.learn.similarity import index
    from tocsin.models import modelfile

    manifest = modelfile.peek(path)
    return manifest is not None and manifest.kind == index.KIND
