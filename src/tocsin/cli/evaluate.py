"""`tocsin evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from tocsin.cli import learning, shared
from tocsin.options import Reach


@shared.with_scan_options(Reach.TRAIN)
def command(
    scan: dict[str, Any],
    path: Annotated[Path, Argument(metavar="MODEL", help="A model from `train`.")],
    data: learning.Data,
    label: learning.Label = None,
    normal: learning.Normal = None,
    group: learning.Group = None,
    format: learning.Format = "text",
    plot: learning.Plot = None,
) -> None:
    """Measure a model on labelled data, at the threshold that it was saved with."""
    options = learning.train_options(locals())

    from tocsin.training import evaluate

    learning.report([evaluate(path, data, options)], format, plot)
