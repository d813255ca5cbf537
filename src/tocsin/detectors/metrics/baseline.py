"""Judges in a model file, one for each series."""

from tocsin.detectors.metrics import KIND
from tocsin.detectors.metrics.judges import JUDGES, Judge
from tocsin.detectors.metrics.series import Series
from tocsin.errors import TocsinError
from tocsin.models.modelfile import Card, Manifest, Model

SHIPPED_MODEL = KIND.shipped["metrics"]


def to_model(judges: dict[str, Judge], card: Card) -> Model:
    method = next(iter(judges.values())).method
    arrays = {
        f"{index}/{name}": array for index, judge in enumerate(judges.values()) for name, array in judge.arrays.items()
    }
    return Model(Manifest(kind="metrics", method=method, settings={"series": list(judges)}, card=card), arrays)


def judge_for(series: Series, model: Model, *, alone: bool) -> Judge | None:
    """The judge of the series with this name. A lone series is matched with a lone judge whatever their names."""
    names = [name.casefold() for name in model.manifest.settings.get("series", [])]
    if series.name.casefold() not in names and not (alone and len(names) == 1):
        return None
    prefix = f"{names.index(series.name.casefold()) if len(names) > 1 else 0}/"
    try:
        judge = JUDGES[model.manifest.method](
            {name.removeprefix(prefix): array for name, array in model.arrays.items() if name.startswith(prefix)}
        )
        judge.restart()
    except KeyError as error:
        raise TocsinError(f"damaged model file: it lacks {error}") from error
    return judge
