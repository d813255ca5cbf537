"""Whether the labels of some data suit training, or a model that is to be measured on them."""

from collections.abc import Sequence

import numpy as np

from tocsin.detectors.learning.labels import harmless_label
from tocsin.errors import TocsinError
from tocsin.learn.data.dataset import Dataset


def check_for_training(inputs: Sequence[str], dataset: Dataset) -> None:
    if dataset.labels is None:
        return
    where, classes = ", ".join(inputs), np.unique(dataset.labels).tolist()
    if len(classes) == 1:
        raise TocsinError(
            f"{where}: there is only one class, {classes[0]!r}. A classifier needs two; to learn what is normal from "
            "a table's rows, leave the label column out with --drop instead of naming it with --label"
        )
    if dataset.harmless is None:
        dataset.notes.append(
            f"none of the classes ({listed(classes)}) is known to be harmless, so the model names classes and has "
            "no threshold; if one is, name it with --normal"
        )
    elif dataset.harmless not in classes:
        raise TocsinError(f"{where}: no row has the label {dataset.harmless!r}; there are {listed(classes)}")


def adapt_for_testing(
    inputs: Sequence[str], dataset: Dataset, classes: Sequence[str], harmless: str | None, *, detects: bool
) -> list[str]:
    """Spell the labels as a model does whose `classes` include `harmless`, and give notes on what still differs.

    A baseline has no classes, and a model that only names classes does not detect.
    """
    where = ", ".join(inputs)
    if dataset.labels is None:
        raise TocsinError(f"{where}: figures need labelled rows; name the label column with --label")
    written, codes = np.unique(dataset.labels, return_inverse=True)
    spellings = {label.lower(): label for label in classes}
    labels = [label if label in classes else spellings.get(label.lower(), label) for label in written.tolist()]
    strangers = [label for label in labels if label not in classes]
    if not detects:
        dataset.harmless = None
        if strangers == labels:
            raise TocsinError(f"{where}: its labels ({listed(labels)}) are not the model's ({listed(classes)})")
    else:
        own = dataset.harmless and spellings.get(dataset.harmless.lower(), dataset.harmless)
        if own not in labels and strangers:
            own = harmless_label(np.array(strangers), None) or own
        if own is None or (own not in labels and strangers == labels and len(labels) > 1):
            raise TocsinError(f"{where}: which of the labels ({listed(labels)}) is harmless? Name it with --normal")
        dataset.harmless = own if harmless is None or harmless in labels else harmless
        labels = [dataset.harmless if label == own else label for label in labels]
    dataset.labels = np.array(labels)[codes]
    unknown = [label for label in labels if classes and label not in classes]
    return [f"the model never saw the classes {listed(unknown)}"] if unknown else []


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
