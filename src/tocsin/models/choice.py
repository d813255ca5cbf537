"""Which of the files given with `--model` a detector uses."""

from collections.abc import Callable, Iterable
from pathlib import Path

from tocsin.errors import TocsinError
from tocsin.intake.source import Source
from tocsin.models import modelfile
from tocsin.models.modelfile import Manifest, Model


def chosen(
    paths: Iterable[str], kind: str, feature_version: int = 1, fits: Callable[[Manifest], bool] = lambda _: True
) -> Model | None:
    """The last of them that is for `kind` and `fits`. Without one, a detector uses its default."""
    for path in map(Path, reversed(list(paths))):
        if (manifest := modelfile.peek(path)) and manifest.kind == kind and fits(manifest):
            return modelfile.load(path, feature_version=feature_version)
    return None


def check_all(paths: Iterable[str]) -> None:
    """Each detector looks only for a model of its own kind, so a file that is none would pass unnoticed."""
    for path in map(Path, paths):
        if not Source(str(path), path).head.startswith(b"tree") and modelfile.peek(path) is None:
            raise TocsinError(f"{path}: not a model from `tocsin train` nor a LightGBM text model, or it is damaged")
