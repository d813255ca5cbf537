"""Options and output that `train`, `evaluate`, `compare` and `features` have in common."""

import json
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from tocsin.detectors import KINDS
from tocsin.errors import TocsinError
from tocsin.scanner.keywords import checked

if TYPE_CHECKING:
    from tocsin.detectors.learning.trainer import TrainOptions
    from tocsin.learn.metrics import Evaluation

Kind = Annotated[str, Argument(metavar="KIND", help=f"One of {', '.join(sorted(KINDS))}.")]
Data = Annotated[list[str], Argument(metavar="DATA...", help="Files, folders or archives.")]
Label = Annotated[
    str | None, Option("--label", metavar="COLUMN", help="With labels a classifier; without, a baseline.")
]
Normal = Annotated[
    str | None,
    Option("--normal", metavar="LABEL", help="The harmless class, unless it is 0, normal, benign or the like."),
]
Sequences = Annotated[
    list[str] | None, Option("--sequence", metavar="COLUMN", help="A column of tokens separated by spaces. Repeatable.")
]
Categories = Annotated[
    list[str] | None, Option("--category", metavar="COLUMN", help="A column whose numbers are only names. Repeatable.")
]
Drop = Annotated[list[str] | None, Option("--drop", metavar="COLUMN", help="A column to leave out. Repeatable.")]
Group = Annotated[
    str | None, Option("--group", metavar="COLUMN", help="Keep rows with one value on one side of a split.")
]
Time = Annotated[
    str | None, Option("--time", metavar="COLUMN", help="Hold back the latest rows instead of random ones.")
]
Test = Annotated[list[str] | None, Option("--test", metavar="FILE", help="Measure on this data instead. Repeatable.")]
Folds = Annotated[
    int | None, Option("--folds", min=1, metavar="N", help="Default: 5, or 1 (a fifth held back once) for large data.")
]
FalseAlarms = Annotated[
    float | None,
    Option("--false-alarms", metavar="RATE", help="The share of harmless rows to flag, or incidents a day."),
]
Balance = Annotated[
    Literal["smote", "weights", "sampling"] | None, Option("--balance", help="Even out the classes in training folds.")
]
Select = Annotated[int | None, Option("--select", min=1, metavar="N", help="Keep the N most informative features.")]
Views = Annotated[list[str] | None, Option("--view", metavar="NAME", help="Programs and traces: a view. Repeatable.")]
Features = Annotated[
    str | None, Option("--features", metavar="NAME", help="Another feature set, such as uci or compact.")
]
Parameters = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="One of the method's own parameters. Repeatable.")
]
Seed = Annotated[int, Option("--seed", min=0, max=2**31 - 1, metavar="N", help="For splits and methods.")]
Format = Annotated[Literal["text", "json"], Option("--format", "-f", help="How to write the figures.")]
Plot = Annotated[
    Path | None, Option("--plot", metavar="FILE", help="Draw ROC, PR, calibration and importances as PNG, SVG or PDF.")
]

_PLURALS = {
    "sequence": "sequences",
    "category": "categories",
    "view": "views",
}


def train_options(arguments: dict[str, Any]) -> TrainOptions:
    """Sort a command's arguments into the options for training and those for reading evidence."""
    from dataclasses import fields

    from tocsin.detectors.learning.trainer import TrainOptions

    given = {_PLURALS.get(name, name): value for name, value in arguments.items() if value is not None}
    given["parameters"] = dict(map(_parameter, given.get("parameters", ())))
    own = {field.name: given[field.name] for field in fields(TrainOptions) if field.name in given}
    if plot := given.get("plot"):
        from tocsin.render.plots import plot_format

        plot_format(plot)
    own = {name: tuple(value) if isinstance(value, list) else value for name, value in own.items()}
    own["scan"] = checked(arguments["scan"])
    return TrainOptions(**own)


def _parameter(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise TocsinError(f"--set {text}: write it as NAME=VALUE")
    with suppress(ValueError):
        return name.replace("-", "_"), json.loads(value)
    return name.replace("-", "_"), value


def warn(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        logging.getLogger("tocsin").warning("%s", note)


def report(evaluations: Sequence[Evaluation], format: str, plot: Path | None, *, comparing: bool = False) -> None:
    """Figures go to standard output, and notes on them to standard error."""
    from tocsin.cli.shared import output_stream
    from tocsin.render import figures

    with output_stream(None) as out:
        if format == "json":
            print(figures.as_json(evaluations if comparing else evaluations[0]), file=out)
        else:
            print(
                figures.comparison_text(evaluations) if comparing else figures.evaluation_text(evaluations[0]), file=out
            )
    warn(note for evaluation in evaluations for note in evaluation.notes)
    if plot:
        from tocsin.render.plots import write_plots

        write_plots(evaluations, plot)
