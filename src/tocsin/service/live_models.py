"""The scanner in use, and its updates: learning, swapping and rolling back."""

import logging
import threading
from pathlib import Path

import msgspec

from tocsin.errors import TocsinError
from tocsin.intake.output import replacing
from tocsin.learn import modelfile
from tocsin.scanner.scanner import Scanner
from tocsin.service.config import Config
from tocsin.service.drift import Drift, DriftMonitor
from tocsin.service.examples import KINDS, Learner, link_learner, program_learner
from tocsin.service.promotion import decide
from tocsin.service.store import Store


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
    changed: bool
    detail: str


class LiveModels:
    """`scanner` is replaced whole, so a request in progress finishes with the one that it began with."""

    def __init__(self, config: Config, store: Store) -> None:
        self._store, self._folder = store, config.state / "models"
        self._options = config.scan | {"all": True, "online": False, "emulate": False, "jobs": 1, "cluster": None}
        self._changing = threading.Lock()
        self._files: dict[str, Path] = {}
        self._programs: Learner | None = None
        self.base = self.scanner = Scanner(**self._options)
        self.links = link_learner(self.base)
        self.monitors = {kind: DriftMonitor() for kind in KINDS}
        for kind in filter(store.has_updates, KINDS):
            self._swap(kind)
            if kind not in self._files:
                logging.getLogger("tocsin").warning("the %s model has changed, so its learned update is not used", kind)

    def learner(self, kind: str) -> Learner | None:
        """The model for programs is loaded on demand, and never downloaded from here."""
        if kind == "url":
            return self.links
        self._programs = self._programs or program_learner(Scanner(**self._options | {"offline": True}))
        return self._programs

    def statuses(self) -> list[ModelStatus]:
        """The link and program models, and then any others that the service was started with."""
        others = [found for path in self.base.options.models if (found := modelfile.peek(Path(path)))]
        return [
            *map(self._status, KINDS),
            *(ModelStatus(each.kind, each.method) for each in others if each.kind not in KINDS),
        ]

    def _status(self, kind: str) -> ModelStatus:
        if (learner := self.learner(kind)) is None:
            return ModelStatus(kind, getattr(getattr(self.base.assessor.detector(kind), "model", None), "name", None))
        status = ModelStatus(kind, learner.base, True, *self._store.example_counts(learner.base))
        status.drift = self.monitors[kind].drift()
        if update := self._store.live_update(learner.base):
            status.update, status.updated, status.file = update.summary, update.created, str(self._files.get(kind))
        return status

    def update(self, kind: str) -> Outcome:
        with self._changing:
            if (learner := self.learner(kind)) is None:
                return Outcome(False, f"there is no {kind} model that can learn from verdicts")
            live = modelfile.load(self._files[kind]) if kind in self._files else None
            examples = self._store.reviewed_examples(learner.base), self._store.ordinary_examples(learner.base)
            try:
                model, summary = decide(learner, live, *examples)
            except TocsinError as error:
                return Outcome(False, f"Not updated: {error}")
            if model is None:
                return Outcome(False, f"Not updated: {summary}")
            self._folder.mkdir(exist_ok=True)
            model.save(draft := self._folder / "candidate")
            self._store.add_update(kind, learner.base, summary, draft.read_bytes())
            draft.unlink()
            self._swap(kind)
            return Outcome(True, f"Updated: {summary}")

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
            **msgspec.structs.asdict(self.base.options) | {"models": [*self.base.options.models, *self._files.values()]}
        )
        scanner.assessor.detector("url")
        self.scanner = scanner
