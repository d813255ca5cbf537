"""`tocsin scan`."""

import logging
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Annotated

import typer
from typer import Argument, Option

from tocsin import render
from tocsin.cli import shared
from tocsin.findings import Coverage, Record
from tocsin.options import FILE_OPTIONS


def command(
    inputs: Annotated[list[str], Argument(help="Files, folders, archives, links, or - for standard input.")],
    format: Annotated[render.Format, Option("--format", "-f", help="How to write the results.")] = "text",
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write them to this file.")] = None,
    all: Annotated[bool, Option("--all", help="Also list the subjects that were not flagged.")] = False,
    kind: shared.Kind = None,
    model: shared.Models = None,
    method: shared.Method = None,
    false_alarms: Annotated[
        float | None,
        Option(metavar="RATE", help="False alarms to accept per link, program, trace, row, process tree or host-day."),
    ] = None,
    offline: shared.Offline = False,
    timezone: shared.Timezone = None,
    dates: shared.Dates = None,
    password: shared.Password = "infected",
    time_limit: shared.TimeLimit = 120,
    jobs: shared.Jobs = None,
    cluster: shared.Cluster = None,
    journal: Annotated[
        Path | None, Option(metavar="FILE", help="Keep finished work here, and resume from it if it exists.")
    ] = None,
    suppress: shared.Suppress = None,
    alias: shared.Aliases = None,
    allow: shared.Allow = None,
    block: shared.Block = None,
    protect: shared.Protect = None,
    ranking: shared.Ranking = None,
    online: Annotated[bool, Option("--online", help="Links: visit them, and look up DNS and RDAP.")] = False,
    emulate: shared.Emulate = False,
    local: shared.Local = None,
    counter: shared.Counters = None,
    learn: shared.Learn = None,
) -> None:
    """Say what is suspicious in evidence, why, and how often that is wrong.

    Exit status: 1 if something was flagged, else 2 if something was not assessed in full, else 0.
    """
    options = {name: value for name, value in locals().items() if name not in ("inputs", "format", "output")}

    from tocsin.intake.output import refuse_overwriting
    from tocsin.render.text import shortfall
    from tocsin.scanner.arguments import may_be_a_link
    from tocsin.scanner.report import Tally
    from tocsin.scanner.scanner import Scanner

    scanner, tally = Scanner(**options), Tally()
    if output:
        refuse_overwriting(
            output, [*inputs, *scanner.options.files([*FILE_OPTIONS, "suppress", "journal"])], render.is_report
        )
    # Unread inputs are named on standard error unless the report on screen names them.
    report_on_screen = format == "text" and output is None
    streams_to_terminal = format in ("jsonl", "ocsf", "ecs") and output is None and sys.stdout.isatty()

    def records(out: IO[str]) -> Iterator[Record]:
        with closing(shared.ProgressBar("Scanning", wanted=not streams_to_terminal)) as bar:
            for record in scanner.scan(*inputs, progress=bar, outputs=[out.fileno(), *filter(None, [output])]):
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
    if bare := next(filter(may_be_a_link, inputs), None) if not kind else None:
        logging.getLogger("tocsin").warning("if %s is a link, give it a scheme or pass --kind url", bare)
    if tally.exit_status == 2 and not tally.fell_short and not report_on_screen:
        logging.getLogger("tocsin").warning("nothing was assessed: no input is of a known kind")
    raise typer.Exit(tally.exit_status)
