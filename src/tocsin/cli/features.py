"""`tocsin features`."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from tocsin.cli import learning, shared
from tocsin.options import Reach


@shared.with_scan_options(Reach.FEATURES)
def command(
    scan: dict[str, Any],
    inputs: Annotated[list[str], Argument(help="Files, folders, archives or links, all of one kind.")],
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The Parquet file to write.")],
    view: learning.Views = None,
    features: learning.Features = None,
    export: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write each program's picture or call graph here.")
    ] = None,
) -> None:
    """Write one row of features for each subject; for traffic, one for each flow.

    Exit status: 2 if some input was not read in full, else 0.
    """
    options = learning.train_options(locals())

    from tocsin.training import write_features

    rows, coverage = write_features(inputs, output, options)
    short = [record for record in coverage if record.status in ("partial", "unassessed")]
    learning.warn(f"{record.source}: {record.status}: {'; '.join(record.notes)}" for record in short)
    logging.getLogger("tocsin").info("wrote %s rows to %s", f"{rows:,}", output)
    raise typer.Exit(2 if short else 0)
