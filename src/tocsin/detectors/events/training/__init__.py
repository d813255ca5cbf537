"""`train events`: a baseline from ordinary logs, or a model from labelled ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from tocsin.detectors.base import Recording
from tocsin.detectors.events.judging.hosts import Host, read_hosts
from tocsin.detectors.events.judging.model import FEATURE_VERSION, Parts, pack, unpack
from tocsin.detectors.events.judging.ngram_model import NgramModel
from tocsin.detectors.events.training import learning
from tocsin.detectors.events.training.learning import Labelled
from tocsin.detectors.learning.labelled_files import Collection, labels_of
from tocsin.detectors.learning.labels import HARMLESS_WORDS
from tocsin.detectors.learning.trainer import Trainer, TrainOptions
from tocsin.errors import TocsinError
from tocsin.intake.walk import Walker
from tocsin.learn.data.dataset import Dataset, Fitted, Predictions
from tocsin.models.modelfile import Model
from tocsin.rules import library
from tocsin.rules.options import RuleOptions

_METHOD = "ngrams"
_HARMLESS_WORDS = HARMLESS_WORDS | {"background"}


def _hosts(options: TrainOptions, recording: Recording) -> list[Host]:
    rules = library.load(options.scan.of(RuleOptions).rules)
    return list(read_hosts(recording, options.scan, rules, label_column=options.label or "label"))


def read_labelled(inputs: Sequence[str], options: TrainOptions) -> tuple[list[Labelled], list[str]]:
    """Labels come from a table's column or else from folders. They count only if one of them means harmless."""
    with Walker(options.scan.password) as walker:
        collection = Collection(walker, inputs, "events")
        folders = labels_of(collection.recordings, options.label, options.normal)
        label_of = dict(zip(map(id, collection.recordings), folders, strict=True))
        read = collection.read(partial(_hosts, options), collection.recordings, options.scan)
        found = [
            (host, each.parts[0].source.name, label_of[id(each)])
            for each, hosts in read
            for host in hosts
            if host.trees or host.signs or host.logons
        ]
    collection.require(found, "no process, logon, file or registry event")
    in_column = {process.first.label.lower() for host, _, _ in found for tree in host.trees for process in tree} - {""}
    labels = in_column | {label.lower() for label in folders}
    # Folders numbered beyond 0 and 1 are hosts or days, not labels.
    usual = _HARMLESS_WORDS | {"0"} if in_column or labels <= {"", "0", "1"} else _HARMLESS_WORDS
    harmless = min(labels & ({options.normal.lower()} if options.normal else usual), default="")
    if not harmless and (options.label or options.normal or in_column):
        known = ", ".join(sorted(labels - {""})[:8]) or "there are none"
        raise TocsinError(f"{', '.join(inputs)}: no label is known to be harmless ({known}); see --label and --normal")
    hosts = [Labelled(host, f"{name}\0{host.recording}\0{host.name}", label, harmless) for host, name, label in found]
    return hosts, collection.notes


@dataclass
class _ProcessModel:
    """The n-gram model alone, which is the part that can be measured process by process."""

    ngrams: NgramModel

    def predict(self, rows: pl.DataFrame) -> Predictions:
        return Predictions(expit(np.array([self.ngrams.log_odds(text.split()) for text in rows["ngrams"]])))

    def to_model(self, kind: str) -> Model:
        return pack(Parts(self.ngrams))


class EventTrainer(Trainer):
    kind = "events"
    feature_version = FEATURE_VERSION
    own_methods = (_METHOD,)
    default_false_alarms = learning.FALSE_ALARMS

    def baseline(self, inputs: Sequence[str], options: TrainOptions) -> Model:
        self.refuse_row_options(options)
        if options.method not in (None, _METHOD):
            raise TocsinError(f"event logs are scanned with --method {_METHOD}; `compare events` races the others")
        hosts, notes = read_labelled(inputs, options)
        rate = options.false_alarms or self.default_false_alarms
        if any(hostile for _, hostile, _ in learning.examples(hosts)) and hosts[0].harmless:
            model = learning.train_model(hosts, rate)
        else:
            model = learning.train_baseline([each.host for each in hosts], rate)
        trees, names = sum(len(each.host.trees) for each in hosts), ", ".join(Path(each).name for each in inputs[:8])
        model.manifest.card.data = f"{trees:,} process trees in {len(hosts):,} recordings of a host, from {names}"
        model.manifest.card.notes += notes
        model.manifest.settings["reading"] = {"label": options.label, "normal": options.normal}
        return model

    def load(self, inputs: Sequence[str], options: TrainOptions) -> Dataset:
        """One row for each distinct process."""
        hosts, notes = read_labelled(inputs, options)
        # Each once, or the processes that all machines share would chain every recording into one group.
        rows = list({example[0]: example for example in learning.examples(hosts)}.values())
        if not hosts[0].harmless or not rows:
            raise TocsinError(f"{', '.join(inputs)}: figures need labelled events; name their column with --label")
        return Dataset(
            pl.DataFrame({"ngrams": [" ".join(tokens) for tokens, _, _ in rows]}),
            np.array(["hostile" if hostile else "harmless" for _, hostile, _ in rows]),
            "harmless",
            groups=np.array([each.source.replace("\0", " ") for _, _, each in rows]),
            grouped_by="recording",
            sequences=("ngrams",),
            notes=[*notes, "these figures are for single processes and their n-grams, not for whole trees"],
        )

    def contenders(self, dataset: Dataset, options: TrainOptions) -> list[str]:
        return [_METHOD, "logistic", "svm", "forest", "lightgbm", "naive-bayes"]

    def fit(self, dataset: Dataset, options: TrainOptions) -> Fitted:
        if options.method != _METHOD:
            return super().fit(dataset, options)
        processes, recordings = [text.split() for text in dataset.rows["ngrams"]], np.asarray(dataset.groups).tolist()
        return _ProcessModel(NgramModel.fit(processes, (~dataset.is_harmless).tolist(), recordings))

    def restore(self, model: Model) -> Fitted:
        return _ProcessModel(unpack(model).ngrams)


TRAINER = EventTrainer()
