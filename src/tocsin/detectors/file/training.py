"""There is nothing to train for this kind."""

from collections.abc import Sequence

from tocsin.detectors.file import KIND
from tocsin.detectors.learning.trainer import Trainer, TrainOptions
from tocsin.errors import TocsinError
from tocsin.learn.data.dataset import Dataset


class FileTrainer(Trainer):
    kind = KIND.name

    def load(self, inputs: Sequence[str], options: TrainOptions) -> Dataset:
        raise TocsinError("files are judged by rules and by a published model; add rules with `scan --rules`")


TRAINER = FileTrainer()
