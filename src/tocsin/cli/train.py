"""`tocsin train`."""

import logging
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tocsin.cli import learning, shared
from tocsin.options import Reach


@shared.with_scan_options(Reach.TRAIN)
def command(
    scan: dict[str, Any],
    kind: learning.Kind,
    data: learning.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    method: Annotated[str | None, Option(metavar="NAME", help="`tocsin models methods` lists them.")] = None,
    start: Annotated[
        str | None, Option("--from", metavar="shipped|MODEL", help="Links and mail: adapt that model on a feed.")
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
    """Learn a classifier from labelled data, or a baseline of what is normal, and say how it will do on new data."""
    options = learning.train_options(locals())

    from tocsin.render import figures
    from tocsin.training import train

    with closing(shared.ProgressBar("Training")) as bar:
        model, evaluation = train(kind, data, output, options, bar)
    if evaluation is None:
        print(figures.as_json(model.manifest.card) if format == "json" else figures.card_text(model, notes=False))
        learning.warn([*model.manifest.card.notes, *(["without labels there is nothing to plot"] if plot else [])])
    else:
        learning.report([evaluation], format, plot)
    logging.getLogger("tocsin").info("wrote %s", output)
