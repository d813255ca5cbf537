"""`tocsin scan`."""

import logging
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Annotated, Any

import typer
from typer import Argument, Option

from tocsin import render
from tocsin.cli import shared
from tocsin.detectors import KIND_OF_LINKS
from tocsin.findings import Coverage, Record
from tocsin.options import Reach
from tocsin.scanner.keywords import files_of


@shared.with_scan_options(Reach.SCAN)
def command(
    scan: dict[str, Any],
    inputs: Annotated[list[str], Argument(help="Files, folders, archives, links, or - for standard input.")],
    format: Annotated[render.Format, Option("--format", "-f", help="How to write the results.")] = "text",
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write them to this file.")] = None,
) -> None:
    """Say what is suspicious in evidence, why, and how often that is wrong.

    Exit status: 1 if something was flagged, else 2 if something was not assessed in full, else 0.
    """
    from tocsin.intake.output import refuse_overwriting
    from tocsin.render.text import shortfall
    from tocsin.scanner.arguments import may_be_a_link
    from tocsin.scanner.report import Tally
    from tocsin.scanner.scanner import Scanner

    scanner, tally = Scanner(**scan), Tally()
    if output:
        read = [*inputs, *map(str, files_of(scanner.options)), scanner.options.journal or ""]
        refuse_overwriting(output, read, render.is_report)
    # Unread inputs are named on standard error unless the report on screen names them.
    report_on_screen = format == "text" and output is None
    streams_to_terminal = format in ("jsonl", "ocsf", "ecs") and output is None and sys.stdout.isatty()

    def records(out: IO[str]) -> Iterator[Record]:
        with closing(shared.ProgressBar("Scanning", wanted=not streams_to_terminal)) as bar:
            for record in scanner.scan(*inputs, progress=bar, outputs=[*_descriptors(out), *filter(None, [output])]):
                tally.add(record)
                if not report_on_screen and isinstance(record, Coverage) and record.status in ("partial", "unassessed"):
                    logging.getLogger("tocsin").warning("%s", shortfall(record).replace("\n      ", "; "))
                yield record

    try:
        with shared.output_stream(output) as out, closing(records(out)) as stream:  # type: ignore[type-var]
            render.write(stream, format, out)
    except BrokenPipeError:
        # The reader has seen enough. The scan may be unfinished, so it cannot end with 0.
        shared.abandon_output()
        raise typer.Exit(tally.exit_status or 2) from None
    if bare := next(filter(may_be_a_link, inputs), None) if not scanner.options.kind else None:
        logging.getLogger("tocsin").warning(
            "if %s is a link, give it a scheme or pass --kind %s", bare, KIND_OF_LINKS.name
        )
    if tally.exit_status == 2 and not tally.fell_short and not report_on_screen:
        logging.getLogger("tocsin").warning("nothing was assessed: no input is of a known kind")
    raise typer.Exit(tally.exit_status)


def _descriptors(stream: IO[str]) -> list[int]:
    """A program that calls the command line may have put a buffer in place of standard output."""
    try:
        return [stream.fileno()]
    except OSError:
        return []
