"""Training on labelled mail."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tocsin.detectors import KIND_OF_LINKS
from tocsin.detectors.learning.adapting import FeedLearner
from tocsin.detectors.learning.labelled_files import table_labels
from tocsin.detectors.learning.labels import HARMLESS_WORDS
from tocsin.detectors.learning.reference import Traits
from tocsin.detectors.learning.trainer import Trainer, TrainOptions, recordings_of, require_read
from tocsin.detectors.mail import KIND
from tocsin.detectors.mail.adapting import TRAITS, MailFeedLearner, traits_of
from tocsin.detectors.mail.detector import examined_batches
from tocsin.detectors.mail.judging.examine import Examined, Examiner
from tocsin.detectors.mail.judging.model import CLASSES, METHOD, SIGNS, SignModel, as_rows
from tocsin.detectors.mail.judging.report import blank_finding
from tocsin.errors import TocsinError
from tocsin.learn.data.dataset import Dataset, Fitted
from tocsin.links.judged import LinkJudge
from tocsin.models.modelfile import Model

_UNWANTED_WORDS = frozenset({"unwanted", "phishing", "phish", "spam", "junk", "scam", "scams", "malicious", "bad"})
_LEGITIMATE_WORDS = HARMLESS_WORDS - {"no", "ok", "false"}


class MailTrainer(Trainer):
    kind = KIND.name
    own_methods = (METHOD,)
    default_false_alarms = 0.005
    malicious_rarity = 8
    trait_names = TRAITS
    reference_rows = 20_000

    def load(self, inputs: Sequence[str], options: TrainOptions) -> Dataset:
        """A campaign's messages stay on one side of every split."""
        examiner = Examiner(LinkJudge(KIND_OF_LINKS.name, options.scan))
        rows, traits, files = [], [], []
        facts: list[tuple[int, str]] = []
        with recordings_of(self.kind, inputs, options) as recordings:
            parts = [part for recording in recordings if recording.kind == self.kind for part in recording.parts]
            for batch in (batch for part in parts for batch in examined_batches(part, examiner)):
                rows.append(as_rows([each.signs for each in batch.messages]))
                traits.append(traits_of(batch.messages))
                files += [batch.part.source.name] * len(batch.messages)
                facts += map(_identity_and_group, batch.messages)
            notes = require_read(part.settle() for part in parts)
        if not rows:
            raise TocsinError(f"{', '.join(inputs)}: there is no mail in it")
        identities, groups = zip(*facts, strict=True)
        return Dataset(
            np.vstack(rows),
            np.array(_labels(files, options)),
            CLASSES[0],
            groups=np.unique(groups, return_inverse=True)[1],
            grouped_by="campaign",
            identities=np.array(identities, np.uint64),
            subjects=np.array(files),
            traits=np.vstack(traits),
            columns=list(SIGNS),
            notes=notes,
        )

    def default_method(self, dataset: Dataset, options: TrainOptions) -> str:
        return METHOD

    def contenders(self, dataset: Dataset, options: TrainOptions) -> list[str]:
        return [METHOD, "logistic", "naive-bayes", "forest", "lightgbm"]

    def fit(self, dataset: Dataset, options: TrainOptions) -> Fitted:
        if options.method != METHOD:
            return super().fit(dataset, options)
        if options.select or options.balance or options.parameters:
            raise TocsinError(f"{METHOD} takes no --select, --balance or --set")
        if dataset.is_harmless.all() or not dataset.is_harmless.any():
            raise TocsinError("too few different messages of each class to hold any back")
        # A thousand copies of one mailing teach no more than a few.
        _, group, copies = np.unique(np.asarray(dataset.groups), return_inverse=True, return_counts=True)
        return SignModel.fit(dataset.rows, ~dataset.is_harmless, 1 / np.sqrt(copies[group]))

    def traits(self, dataset: Dataset, *, anonymous: bool = False) -> Traits:
        return np.asarray(dataset.traits)

    def feed_learner(self, model: Model, budget: float | None) -> FeedLearner:
        return MailFeedLearner(model, budget)

    def restore(self, model: Model) -> Fitted:
        return SignModel.from_model(model) if model.manifest.method == METHOD else super().restore(model)


def _identity_and_group(examined: Examined) -> tuple[int, str]:
    finding, sender = blank_finding(examined, ""), examined.envelope.sender
    by_sender = sender.address if sender.is_free else sender.site
    return int(finding.id, 16), next(iter(finding.details["campaigns"][::-1]), by_sender or finding.id)


def _labels(files: Sequence[str], options: TrainOptions) -> list[str]:
    """From a table of files and classes, or else from the name of the file or of the nearest folder that tells."""
    names = list(dict.fromkeys(files))
    written = table_labels(names, Path(options.label)) if options.label else names
    legitimate = _LEGITIMATE_WORDS | {(options.normal or "").lower()}
    labels = {}
    for name, text in zip(names, written, strict=True):
        told = [
            CLASSES[bool(words & _UNWANTED_WORDS)]
            for piece in re.split(r"[/\\!]", text.lower())
            if bool((words := {piece, *re.findall(r"[a-z]+", piece)}) & _UNWANTED_WORDS)
            != bool(words & legitimate - {""})
        ]
        if not told and not (text if options.label else options.start):
            raise TocsinError(
                f"{name}: put it in a folder named legitimate or phishing, or give a table of classes with --label"
            )
        labels[name] = told[-1] if told else CLASSES[text != "0"]
    return [labels[name] for name in files]


TRAINER = MailTrainer()
