"""Options and output handling that several commands have in common."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import IO, Annotated, Any

from typer import Option

from tocsin.options import Reach
from tocsin.scanner.keywords import Declared, declared

Command = Callable[..., None]
OF_ONE_RUN = ("all", "jobs", "cluster", "journal")
"""The options that make no sense for a command that runs until it is stopped."""


def with_scan_options(
    reach: Reach, leave_out: Callable[[Declared], bool] = lambda _: False
) -> Callable[[Command], Command]:
    """Gives a command a flag for each declared option, and passes it their values as its parameter `scan`."""
    options = [option for option in declared() if option.flag.reach <= reach and not leave_out(option)]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            command(scan={option.name: arguments.pop(option.name) for option in options}, **arguments)

        signature = inspect.signature(command)
        own = [parameter for name, parameter in signature.parameters.items() if name != "scan"]
        parameters = [*own, *map(_parameter, options)]
        run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parameter(option: Declared) -> inspect.Parameter:
    flag, is_repeatable = option.flag, option.default == ()
    names = filter(None, ("--" + (flag.singular or option.name).replace("_", "-"), flag.short))
    described = Option(*names, metavar=flag.metavar, min=flag.least, help=flag.help + " Repeatable." * is_repeatable)
    annotation = Annotated[list[str] | None if is_repeatable else option.type, described]  # type: ignore[valid-type]
    default = None if is_repeatable else option.default
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


@contextmanager
def output_stream(path: Path | None) -> Iterator[IO[str]]:
    """Standard output, or a file that appears only once it is whole."""
    if path is None or str(path) == "-":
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
            from rich.progress import Progress, TimeElapsedColumn

            self._bar = Progress(
                *Progress.get_default_columns(),
                TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                # One step of training can outlast the usual half minute, which would leave no time to estimate from.
                speed_estimate_period=3600,
            )
            self._task = self._bar.add_task(label, total=None)
            self._bar.start()

    def __call__(self, done: int, total: int) -> None:
        if self._bar:
            self._bar.update(self._task, completed=done, total=total if done else None)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
