"""Models from labelled recordings, and baselines from ordinary ones."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from tocsin.detectors.events.judging.hosts import Host
from tocsin.detectors.events.judging.incidents import Incident
from tocsin.detectors.events.judging.model import FEATURE_VERSION, SHIPPED, Parts, pack, score_of, unpack
from tocsin.detectors.events.judging.ngram_model import NgramModel
from tocsin.detectors.events.judging.profile import profile
from tocsin.detectors.events.judging.scoring import Scorer, collapsed, learn_baseline
from tocsin.detectors.events.judging.trees import Process
from tocsin.detectors.events.reading.event import Event
from tocsin.errors import TocsinError
from tocsin.models import modelfile
from tocsin.models.calibration import Calibration
from tocsin.models.modelfile import Card, Model
from tocsin.rules.points import FLAGGING, SIGN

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

    @property
    def is_wholly_harmless(self) -> bool:
        hostile = (self.is_hostile(process) for tree in self.host.trees for process in tree)
        return self.label.lower() == self.harmless.lower() and not any(hostile)

    def is_harmless(self, incident: Incident) -> bool:
        labels = {self.is_hostile(process) for tree in incident.trees for process in tree} - {None}
        return labels == {False} if labels else self.label.lower() == self.harmless.lower()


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


def count_noise(hosts: Iterable[Labelled]) -> dict[str, int]:
    """On how many harmless sources each of others' rules fires."""
    fired = {
        (sign.rule.id, each.source)
        for each in hosts
        if each.is_wholly_harmless
        for sign in each.host.signs
        if sign.rule and sign.is_foreign
    }
    return dict(Counter(rule for rule, _ in fired))


def _distinct_scores(incidents: Iterable[Incident]) -> list[float]:
    """As a scan would list them, with repeats once."""
    return [score_of(incident.points) for incident in collapsed(incidents)]


def _held_back_scores(hosts: Sequence[Labelled], known_noise: Mapping[str, int]) -> Iterator[float]:
    """Of harmless trees, each by a model that saw nothing of its source."""
    sources = sorted({each.source for each in hosts if each.calibrates})
    for fold in range(min(_FOLDS, len(sources))):
        held = sources[fold::_FOLDS]
        others = [each for each in hosts if each.source not in held]
        scorer = Scorer(fit_ngrams(others), None, {**count_noise(others), **known_noise})
        for each in hosts:
            if each.source in held:
                yield from _distinct_scores(filter(each.is_harmless, scorer.score(each.host)))


def _calibrated(model: Model, scores: list[float], rate: float, floor: float) -> Model:
    calibration = Calibration.fit(scores)
    model.calibration, model.manifest.thresholds["suspicious"] = calibration, max(calibration.threshold(rate), floor)
    model.manifest.card.figures |= {"false alarms asked for": rate, _TREES: len(scores)}
    model.manifest.card.notes += filter(None, [calibration.shortfall(rate, _TREES)])
    return model


def train_model(hosts: Sequence[Labelled], rate: float = FALSE_ALARMS, *, afresh: bool = False) -> Model:
    """Unless `afresh`, it keeps what the shipped model knows of noisy rules."""
    noise = {} if afresh else unpack(modelfile.load(SHIPPED)).noise or {}
    model = pack(Parts(fit_ngrams(hosts), None, count_noise(hosts) | noise))
    if not (scores := list(_held_back_scores(hosts, noise))):
        raise TocsinError("no wholly harmless process tree is left to set a threshold with")
    model.manifest.card = Card(split="the threshold is from harmless trees, each scored by a model without its source")
    # However quiet the harmless logs were, a finding needs the weight of one strong behaviour.
    return _calibrated(model, scores, rate, score_of(FLAGGING))


def _halves(host: Host) -> tuple[Host, Host]:
    """The earlier part to learn from, and the later. A sign goes with its tree."""
    cut = int(len(host.trees) * _LEARNED_FROM)
    late_roots = {tree[0] for tree in host.trees[cut:]}
    starts = [tree[0].first for tree in host.trees] or host.logons or [sign.event for sign in host.signs]
    boundary = starts[int(len(starts) * _LEARNED_FROM)].time if starts else 0

    def is_late(event: Event) -> bool:
        process = host.process_of.get(event)
        return (process.root or process) in late_roots if process else event.time >= boundary

    def half(late: bool) -> Host:
        signs = [sign for sign in host.signs if is_late(sign.event) == late]
        logons = [logon for logon in host.logons if is_late(logon) == late]
        trees = host.trees[cut:] if late else host.trees[:cut]
        return msgspec.structs.replace(host, trees=trees, signs=signs, logons=logons)

    return half(False), half(True)


def train_baseline(hosts: Sequence[Host], rate: float = FALSE_ALARMS) -> Model:
    """The shipped n-grams, with these hosts' habits."""
    shipped = modelfile.load(SHIPPED, feature_version=FEATURE_VERSION)
    ngrams, _, noise = unpack(shipped)
    model = pack(Parts(ngrams, learn_baseline(hosts)))
    halves = list(map(_halves, hosts))
    scorer = Scorer(ngrams, learn_baseline(early for early, _ in halves), noise or {})
    scores = [score for _, late in halves for score in _distinct_scores(scorer.score(late))] or [0.0]
    model.manifest.card = Card(
        split="the threshold is from each host's latest 30% of trees, scored by the earlier ones"
    )
    supported = Calibration.fit(scores).shortfall(rate) is None
    return _calibrated(model, scores, rate, score_of(SIGN) if supported else shipped.manifest.thresholds["suspicious"])
