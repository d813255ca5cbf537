"""Models from labelled recordings, and baselines from ordinary ones."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from tocsin.detectors.events.model import FEATURE_VERSION, SHIPPED, Parts, pack, score_of, unpack
from tocsin.detectors.events.ngram_model import NgramModel
from tocsin.detectors.events.profile import profile
from tocsin.detectors.events.scoring import Scorer, learn_baseline
from tocsin.detectors.events.trees import Host, Process
from tocsin.errors import TocsinError
from tocsin.models import modelfile
from tocsin.models.calibration import Calibration
from tocsin.models.modelfile import Card, Model
from tocsin.rules.behaviour import SIGN, STRONG

FALSE_ALARMS = 0.02
UNLABELLED = ("", "unknown")
_FOLDS = 5
_LEARNED_FROM = 0.7
_TREES = "distinct harmless process trees"


class Labelled(NamedTuple):
    """`label` holds for the processes whose events have none. Hosts of one `source` are held back together."""

    host: Host
    source: str
    label: str
    harmless: str
    calibrates: bool = True
    """False where the harmless labels are too unreliable to set a threshold with."""

    def is_hostile(self, process: Process) -> bool | None:
        events = [process.start] if process.start else list((process.events or {}).values())
        labels = {(event.label or self.label).lower() for event in events}.difference(UNLABELLED)
        return labels != {self.harmless.lower()} if labels else None


def examples(hosts: Iterable[Labelled]) -> Iterator[tuple[tuple[str, ...], bool, Labelled]]:
    """The n-grams of each distinct labelled process of each host."""
    for each in hosts:
        processes = (process for tree in each.host.trees for process in tree)
        for tokens, hostile in dict.fromkeys(
            (profile(process).tokens, each.is_hostile(process)) for process in processes
        ):
            if tokens and hostile is not None:
                yield tokens, hostile, each


def fit_ngrams(hosts: Iterable[Labelled]) -> NgramModel:
    rows = list(examples(hosts))
    if len({hostile for _, hostile, _ in rows}) < 2:
        raise TocsinError("a model needs harmless and hostile processes, each in at least two recordings")
    recordings = [f"{each.source}\0{each.host.recording}" for _, _, each in rows]
    return NgramModel.fit([tokens for tokens, _, _ in rows], [hostile for _, hostile, _ in rows], recordings)


def _held_back_scores(hosts: Sequence[Labelled]) -> Iterator[float]:
    """Of harmless trees, each by a model that saw nothing of its source."""
    sources = sorted({each.source for each in hosts if each.calibrates})
    for fold in range(min(_FOLDS, len(sources))):
        held = sources[fold::_FOLDS]
        scorer = Scorer(fit_ngrams(each for each in hosts if each.source not in held))
        for each in hosts:
            for tree in scorer.score(each.host) if each.source in held else ():
                if set(map(each.is_hostile, tree.processes)) - {None} == {False}:
                    yield score_of(tree.points)


def _calibrated(model: Model, scores: list[float], rate: float, floor: float) -> Model:
    calibration = Calibration.fit(scores)
    model.calibration, model.manifest.thresholds["suspicious"] = calibration, max(calibration.threshold(rate), floor)
    model.manifest.card.figures |= {"false alarms asked for": rate, _TREES: len(scores)}
    model.manifest.card.notes += filter(None, [calibration.shortfall(rate, _TREES)])
    return model


def train_model(hosts: Sequence[Labelled], rate: float = FALSE_ALARMS) -> Model:
    model = pack(Parts(fit_ngrams(hosts)))
    if not (scores := list(_held_back_scores(hosts))):
        raise TocsinError("no wholly harmless process tree is left to set a threshold with")
    model.manifest.card = Card(split="the threshold is from harmless trees, each scored by a model without its source")
    # However quiet the harmless logs were, a finding needs the weight of one strong behaviour.
    return _calibrated(model, scores, rate, score_of(STRONG))


def train_baseline(hosts: Sequence[Host], rate: float = FALSE_ALARMS) -> Model:
    """The shipped n-grams, with these hosts' habits."""
    shipped = modelfile.load(SHIPPED, feature_version=FEATURE_VERSION)
    ngrams = unpack(shipped).ngrams
    model = pack(Parts(ngrams, learn_baseline(list(hosts))))
    cuts = [int(len(host.trees) * _LEARNED_FROM) for host in hosts]
    early = [msgspec.structs.replace(host, trees=host.trees[:cut]) for host, cut in zip(hosts, cuts, strict=True)]
    late = [msgspec.structs.replace(host, trees=host.trees[cut:]) for host, cut in zip(hosts, cuts, strict=True)]
    scorer = Scorer(ngrams, learn_baseline(early))
    scores = [score_of(tree.points) for host in late for tree in scorer.score(host)]
    model.manifest.card = Card(
        split="the threshold is from each host's latest 30% of trees, scored by the earlier ones"
    )
    supported = Calibration.fit(scores).shortfall(rate) is None
    return _calibrated(model, scores, rate, score_of(SIGN) if supported else shipped.manifest.thresholds["suspicious"])
