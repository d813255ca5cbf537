"""Evaluations and model cards as text."""

from collections.abc import Iterator, Sequence

import msgspec

from tocsin.learn.metrics import Evaluation, Figure
from tocsin.models.modelfile import Model
from tocsin.render.inert import visible

_PLAIN_NUMBERS = ("AUC", "PR-AUC", "log-loss", "F1", "macro F1")
_LARGEST_CONFUSION = 16
_COMPARED = ("AUC", "PR-AUC", "detection at 1% false alarms", "false alarms", "accuracy", "F1", "macro F1", "log-loss")


def evaluation_text(evaluation: Evaluation) -> str:
    """Overall figures, each class, and the confusion matrix."""
    speed = f"{evaluation.rows_per_second:,.0f} rows per CPU second"
    lines = [f"{evaluation.method}: {evaluation.rows:,} rows, {speed}", f"Split: {evaluation.split}", ""]
    overall = [
        [name, _number(name, figure.value), _interval(name, figure)] for name, figure in evaluation.figures.items()
    ]
    lines += _table([["", "value", "95% interval"], *overall])
    classes = [["class", "rows", "flagged", "precision", "recall", "F1"]]
    classes += [
        [each.label, f"{each.rows:,}", *map(_with_interval, (each.flagged, each.precision, each.recall, each.f1))]
        for each in evaluation.per_class
    ]
    lines += ["", *_table(_without_empty_columns(classes))]
    if len(evaluation.predicted) <= _LARGEST_CONFUSION:
        counts = zip(evaluation.actual, evaluation.confusion, strict=True)
        confusion = [[label, *(f"{count:,}" for count in row)] for label, row in counts]
        lines += ["", *_table([["actual \\ predicted", *evaluation.predicted], *confusion])]
    if strongest := list(evaluation.importances.items())[:5]:
        lines += ["", "Strongest features: " + ", ".join(f"{name} ({share:.0%})" for name, share in strongest)]
    return _joined(lines)


def comparison_text(evaluations: Sequence[Evaluation]) -> str:
    """One line a method, with the interval of the figure that ranks them."""
    names = [name for name in _COMPARED if any(name in each.figures for each in evaluations)]
    rows = [
        [
            "method",
            names[0],
            "95% interval",
            *(name.removesuffix(" false alarms") for name in names[1:]),
            "fit s",
            "rows/s",
        ]
    ]
    for each in evaluations:
        first, *rest = (_number(name, each.figures[name].value) if name in each.figures else "" for name in names)
        interval = _interval(names[0], each.figures.get(names[0]))
        rows.append(
            [each.method, first, interval, *rest, f"{each.training_seconds:.2f}", f"{each.rows_per_second:,.0f}"]
        )
    return _joined([f"{evaluations[0].rows:,} rows. Split: {evaluations[0].split}", "", *_table(rows)])


def card_text(model: Model, *, notes: bool = True) -> str:
    """All that `tocsin models show` prints."""
    manifest, card = model.manifest, model.manifest.card
    lines = [model.name, f"Features: {manifest.features}, version {manifest.feature_version}"]
    lines += [f"{title}: {text}" for title, text in (("Data", card.data), ("Split", card.split)) if text]
    lines += [f"Threshold for {verdict}: {score:.6g}" for verdict, score in manifest.thresholds.items()]
    if card.figures:
        lines += ["", *_table([[name, _number(name, value)] for name, value in card.figures.items()])]
    for block in (manifest.settings.get("description"), [f"Note: {note}" for note in card.notes if notes]):
        lines += ["", *block] if block else []
    return _joined(lines)


def as_json(value: object) -> str:
    """Evaluations or a manifest, for scripts."""
    return msgspec.json.encode(value).decode()


def _number(name: str, value: float) -> str:
    if name.endswith(_PLAIN_NUMBERS):
        return f"{value:.4f}"
    is_share = 0 <= value <= 1 and " per " not in name and not name.endswith("-days")
    return f"{value:.2%}" if is_share else f"{value:,.6g}"


def _interval(name: str, figure: Figure | None) -> str:
    return f"{_number(name, figure.low)} to {_number(name, figure.high)}" if figure else ""


def _with_interval(figure: Figure | None) -> str:
    return f"{figure.value:.1%} ({figure.low * 100:.1f}-{figure.high * 100:.1f})" if figure else ""


def _without_empty_columns(rows: list[list[str]]) -> list[list[str]]:
    kept = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return [list(row) for row in zip(*kept, strict=True)]


def _table(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)]).rstrip()


def _joined(lines: list[str]) -> str:
    return "\n".join(visible(str(line)) for line in lines)
