"""Options and output handling that several commands have in common."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

from typer import Option

from tocsin.options import DateOrder

Models = Annotated[
    list[Path] | None,
    Option("--model", metavar="PATH", help="A model or baseline from `train`, or an EMBER LightGBM model. Repeatable."),
]
Kind = Annotated[
    str | None,
    Option("--kind", metavar="KIND", help="url, pe, trace, network, metrics, events or table, if content cannot tell."),
]
Timezone = Annotated[str | None, Option("--timezone", metavar="ZONE", help="For times given without one.")]
Dates = Annotated[DateOrder | None, Option("--dates", help="How to read 01/02/2026 if the file cannot tell.")]
Password = Annotated[str, Option("--password", metavar="TEXT", help="For encrypted zip archives.")]
Offline = Annotated[bool, Option("--offline", help="Never download a model.")]
Emulate = Annotated[bool, Option("--emulate", help="Programs: trace them in an emulator.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, metavar="N", help="Processes to use. Default: all cores.")]
Cluster = Annotated[str | None, Option("--cluster", metavar="ADDRESS", help="A Dask scheduler to do the work.")]
Local = Annotated[
    list[str] | None, Option("--local", metavar="NETWORK", help="Traffic: a local network, as 10.0.0.0/8. Repeatable.")
]
Counters = Annotated[
    list[str] | None,
    Option("--counter", metavar="TEXT", help="Counters: the series with this in their name. Repeatable."),
]
Learn = Annotated[
    float | None, Option("--learn", min=0, metavar="SECONDS", help="Counters: the length of the learning period.")
]
Method = Annotated[
    str | None, Option("--method", metavar="NAME", help="Traffic and counters: another method than the default.")
]
Suppress = Annotated[
    Path | None, Option("--suppress", metavar="FILE", help="A TOML file of known findings to silence.")
]
TimeLimit = Annotated[
    float, Option("--time-limit", min=0, metavar="SECONDS", help="For one file, plus a second per MiB. 0 is no limit.")
]
Aliases = Annotated[
    list[str] | None,
    Option("--alias", metavar="NAME=ADDRESS", help="Tie a host's name to its address in cases. Repeatable."),
]
Allow = Annotated[
    list[Path] | None,
    Option("--allow", metavar="FILE", help="Links, domains or SHA-256 hashes never to flag. Repeatable."),
]
Block = Annotated[
    list[Path] | None, Option("--block", metavar="FILE", help="Links or domains always to flag. Repeatable.")
]
Protect = Annotated[
    list[str] | None, Option("--protect", metavar="DOMAIN", help="Links: flag look-alikes of this domain. Repeatable.")
]
Ranking = Annotated[Path | None, Option("--ranking", metavar="FILE", help="Links: a ranking of domains by popularity.")]


@contextmanager
def output_stream(path: Path | None) -> Iterator[IO[str]]:
    """Standard output, or a file that appears only once it is whole."""
    if path is None or str(path) == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
        yield sys.stdout
        sys.stdout.flush()
        return
    from tocsin.intake.output import replacing

    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as stream:
        yield stream


def abandon_output() -> None:
    """Python flushes standard output as it exits, and would report the same failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class ProgressBar:
    """Shows on a terminal once there is something to wait for, and leaves nothing behind."""

    def __init__(self, label: str, *, wanted: bool = True) -> None:
        self._bar = None
        if wanted and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._task = self._bar.add_task(label, total=None)
            self._bar.start()

    def __call__(self, done: int, total: int) -> None:
        if self._bar:
            self._bar.update(self._task, completed=done, total=total if done else None)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
