"""The scanner in use, and its updates: learning, swapping and rolling back."""

import logging
import threading
from pathlib import Path

import msgspec

from tocsin.detectors import KIND_OF_LINKS, KINDS
from tocsin.detectors.learning.adapting import Learner
from tocsin.errors import TocsinError
from tocsin.intake.output import replacing
from tocsin.models import modelfile
from tocsin.scanner.keywords import declared
from tocsin.scanner.scanner import Scanner
from tocsin.service.config import Config
from tocsin.service.drift import Drift, DriftMonitor
from tocsin.service.promotion import decide
from tocsin.service.store import Store

LEARNING_KINDS = tuple(sorted((name for name in KINDS if KINDS[name].learns_from_verdicts), reverse=True))


class ModelStatus(msgspec.Struct):
    """`file` gives `tocsin scan --model` the same scores as the service."""

    kind: str
    name: str | None
    learns: bool = False
    verdicts: int = 0
    ordinary: int = 0
    update: str | None = None
    updated: float | None = None
    file: str | None = None
    drift: Drift | None = None


class Outcome(msgspec.Struct):
    """`doubted` has the ids of findings whose verdicts stand in the way of an update."""

    changed: bool
    detail: str
    doubted: tuple[str, ...] = ()


class LiveModels:
    """`scanner` is replaced whole, so a request in progress finishes with the one that it began with."""

    def __init__(self, config: Config, store: Store) -> None:
        self._store, self._folder = store, config.state / "models"
        self._options = config.scan | {"all": True, "jobs": 1, "cluster": None}
        self._options |= {option.name: option.default for option in declared() if option.flag.intrusive}
        self._changing = threading.Lock()
        self._files: dict[str, Path] = {}
        self.base = self.scanner = Scanner(**self._options)
        self.links = self.base.assessor.detector(KIND_OF_LINKS.name).learner()
        self._learners = {KIND_OF_LINKS.name: self.links} if self.links else {}
        self.monitors = {kind: DriftMonitor() for kind in LEARNING_KINDS}
        for kind in filter(store.has_updates, LEARNING_KINDS):
            self._swap(kind)
            if kind not in self._files:
                logging.getLogger("tocsin").warning("the %s model has changed, so its learned update is not used", kind)

    def learner(self, kind: str) -> Learner | None:
        """Other models than the link model are loaded on demand, and never downloaded from here."""
        if kind not in self._learners and (
            learner := Scanner(**self._options | {"offline": True}).assessor.detector(kind).learner()
        ):
            self._learners[kind] = learner
        return self._learners.get(kind)

    def statuses(self) -> list[ModelStatus]:
        """The link and program models, and then any others that the service was started with."""
        others = [found for path in self.base.options.models if (found := modelfile.peek(Path(path)))]
        return [
            *map(self._status, LEARNING_KINDS),
            *(ModelStatus(each.kind, each.method) for each in others if each.kind not in LEARNING_KINDS),
        ]

    def _status(self, kind: str) -> ModelStatus:
        if (learner := self.learner(kind)) is None:
            return ModelStatus(kind, self.base.assessor.detector(kind).model_name)
        status = ModelStatus(kind, learner.base, True, *self._store.example_counts(learner.base))
        status.drift = self.monitors[kind].drift()
        if update := self._store.live_update(learner.base):
            status.update, status.updated, status.file = update.summary, update.created, str(self._files.get(kind))
        return status

    def update(self, kind: str) -> Outcome:
        with self._changing:
            if (learner := self.learner(kind)) is None:
                return Outcome(
                    False, f"No {kind} model that can learn is loaded. Start the service with one as --model"
                )
            live = modelfile.load(self._files[kind]) if kind in self._files else None
            examples = self._store.reviewed_examples(learner.base), self._store.ordinary_examples(learner.base)
            try:
                model, summary, doubted = decide(learner, live, *examples)
            except TocsinError as error:
                return Outcome(False, f"Not updated ({learner.base}): {error}")
            if model is None:
                return Outcome(False, f"Not updated ({learner.base}): {summary}", doubted)
            self._folder.mkdir(exist_ok=True)
            model.save(draft := self._folder / "candidate")
            self._store.add_update(kind, learner.base, summary, draft.read_bytes())
            draft.unlink()
            self._swap(kind)
            return Outcome(True, f"Updated ({learner.base}): {summary}")

    def roll_back(self, kind: str) -> Outcome:
        with self._changing:
            if not (learner := self.learner(kind)) or not (update := self._store.live_update(learner.base)):
                return Outcome(False, "There is no update to roll back")
            self._store.roll_back(update.number)
            self._swap(kind)
            return Outcome(True, f"Rolled back to the {'previous update' if kind in self._files else 'base model'}")

    def _swap(self, kind: str) -> None:
        """The database holds the updates; the files are copies for the scanners to load."""
        self._files.pop(kind, None)
        if (learner := self.learner(kind)) and (update := self._store.live_update(learner.base)):
            self._folder.mkdir(exist_ok=True)
            self._files[kind] = self._folder / f"{kind}-{update.number}.model"
            with replacing(self._files[kind]) as draft:
                draft.write_bytes(update.model)
        scanner = Scanner(
            **self.base.options.keywords() | {"models": [*self.base.options.models, *self._files.values()]}
        )
        scanner.assessor.detector(KIND_OF_LINKS.name)
        self.scanner = scanner
