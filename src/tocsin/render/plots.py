"""ROC, precision-recall, calibration and feature importance as one picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from tocsin.errors import TocsinError
from tocsin.intake.output import replacing
from tocsin.learn.metrics import Evaluation
from tocsin.render.inert import shortened, visible

_FORMATS = ("png", "svg", "pdf")
_PANELS = {
    "roc": ("ROC", "false alarms", "detection"),
    "pr": ("Precision and recall", "recall", "precision"),
    "calibration": ("Calibration", "mean score", "share that is positive"),
}
_BARS = 15


def plot_format(path: Path) -> str:
    """Asked before the work starts, so that a wrong name wastes none."""
    if (format := path.suffix[1:].lower()) not in _FORMATS:
        raise TocsinError(f"{path}: a plot's name must end in .png, .svg or .pdf")
    return format


def write_plots(evaluations: Sequence[Evaluation], path: Path) -> None:
    """Each evaluation is one curve; the importances are those of the first."""
    importances = list(evaluations[0].importances.items())[:_BARS][::-1]
    # Column names are the user's data, and a $ in one is no formula.
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(11, 9) if importances else (15, 4.8), layout="constrained")
        axes = list(figure.subplots(2, 2).flat if importances else figure.subplots(1, 3))
        for panel, (name, (title, across, up)) in zip(axes, _PANELS.items(), strict=False):
            panel.set(title=title, xlabel=across, ylabel=up, ylim=(0, 1.02))
            panel.grid(alpha=0.25)
            for each in evaluations:
                panel.plot(
                    *each.curves.get(name, ([], [])), label=each.method, marker="o" if name == "calibration" else ""
                )
        axes[0].set_xscale("symlog", linthresh=1e-3)
        axes[0].set_xticks([0, 0.001, 0.01, 0.1, 1], ["0", "0.1%", "1%", "10%", "100%"])
        axes[0].set_xlim(0, 1)
        axes[0].legend(loc="lower right", frameon=False)
        axes[2].plot([0, 1], [0, 1], color="grey", linestyle=":")
        if importances:
            names = [shortened(visible(name), 40) for name, _ in importances]
            axes[3].barh(range(len(names)), [share for _, share in importances], tick_label=names)
            axes[3].set(title=f"Feature importance: {evaluations[0].method}", xlabel="share")
        with replacing(path) as draft:
            figure.savefig(draft, format=plot_format(path), dpi=110)
