"""The `tocsin` command: its table of subcommands, its messages and how it ends."""

import gc
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from tocsin import __version__
from tocsin.cli import settings, shared
from tocsin.errors import TocsinError
from tocsin.garbage_collection import collect_seldom
from tocsin.render.inert import visible

COMMANDS = ("scan", "watch", "features", "train", "evaluate", "compare", "similar", "models", "rules", "serve")

_log = logging.getLogger("tocsin")


class _Messages(logging.Handler):
    """Writes to whatever standard error is at the time, which a progress bar replaces."""

    def emit(self, record: logging.LogRecord) -> None:
        first, *rest = self.format(record).split("\n")
        print("tocsin: " + "\n  ".join(map(visible, [first, *rest])), file=sys.stderr)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"tocsin {__version__}")
        raise typer.Exit


def _before_any_command(
    context: typer.Context,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of options.")] = None,
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """An offline threat detector: it says what is suspicious, why, and how often it is wrong."""
    _log.setLevel(logging.DEBUG if debug else logging.INFO)
    if context.invoked_subcommand in ("scan", "watch", "serve"):
        # These never need BLAS threads, which take a tenth of a second of CPU just to start.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    context.default_map = settings.read_defaults(config, lambda: typer.main.get_command(build()))


def build(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        name="tocsin",
        callback=_before_any_command,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    for name in names:
        module = importlib.import_module(f"tocsin.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name, short_help=module.command.__doc__.partition("\n")[0])(module.command)
    return app


def main() -> None:
    """Any failure ends with status 2, because 1 means that something was flagged."""
    collect_seldom()
    # Windows would write a pipe in the local code page.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # Unwinding removes unpacked evidence and unfinished outputs, which dying at once would leave behind.
    # SIGBREAK is Windows' Ctrl-Break.
    for ending in {"SIGTERM", "SIGBREAK"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[ending], lambda number, _: sys.exit(128 + number))
    _log.addHandler(_Messages())
    _log.propagate = False
    # Building the commands that are not called would take a tenth of a short scan's time.
    command = typer.main.get_command(build([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS))
    settings.name_variables(command)
    gc.freeze()  # All that has been loaded stays, so the collector need not walk it.
    try:
        command.main(prog_name="tocsin")
    except Exception as error:
        _log.error("%s", _explain(error), exc_info=_log.isEnabledFor(logging.DEBUG))
        if isinstance(error, OSError):
            shared.abandon_output()
        sys.exit(2)


def _explain(error: Exception) -> str:
    if isinstance(error, TocsinError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'cannot write the output'}: {error.strerror.lower()}"
    return f"unexpected error ({type(error).__name__}: {error}); `tocsin --debug` shows where"
