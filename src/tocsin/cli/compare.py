"""`tocsin compare`."""

from contextlib import closing
from typing import Annotated, Any

from typer import Option

from tocsin.cli import learning, shared
from tocsin.options import Reach


@shared.with_scan_options(Reach.TRAIN)
def command(
    scan: dict[str, Any],
    kind: learning.Kind,
    data: learning.Data,
    contenders: Annotated[
        list[str] | None, Option("--method", metavar="NAME", help="Repeatable. Default: all that suit the data.")
    ] = None,
    label: learning.Label = None,
    normal: learning.Normal = None,
    sequence: learning.Sequences = None,
    category: learning.Categories = None,
    drop: learning.Drop = None,
    group: learning.Group = None,
    time: learning.Time = None,
    test: learning.Test = None,
    folds: learning.Folds = None,
    false_alarms: learning.FalseAlarms = None,
    balance: learning.Balance = None,
    select: learning.Select = None,
    view: learning.Views = None,
    features: learning.Features = None,
    parameters: learning.Parameters = None,
    seed: learning.Seed = 0,
    format: learning.Format = "text",
    plot: learning.Plot = None,
) -> None:
    """Race methods on the same splits of your data."""
    options = learning.train_options(locals())

    from tocsin.training import compare

    with closing(shared.ProgressBar("Comparing")) as bar:
        evaluations = compare(kind, data, contenders or (), options, bar)
    learning.report(evaluations, format, plot, comparing=True)
