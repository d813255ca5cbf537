"""What the service remembers of its scans. It is written behind the requests, by one thread."""

import logging
import math
import random
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event, Lock

import msgspec

from tocsin.detectors import KIND_OF_LINKS
from tocsin.detectors.learning.adapting import Example
from tocsin.errors import TocsinError
from tocsin.findings import Case, Finding
from tocsin.intake.output import replacing
from tocsin.scanner.report import Report
from tocsin.service.database import UNAVAILABLE
from tocsin.service.live_models import LEARNING_KINDS, LiveModels
from tocsin.service.store import ScannedCase, Store

RESERVOIR = 2000
_LINKS = KIND_OF_LINKS.name
# Once this many results have passed, each new one has the same chance, so the reservoir keeps following the traffic.
_RESERVOIR_HORIZON = 100 * RESERVOIR
_UNCERTAIN_LOG_ODDS = 1.0
_GATHER_SECONDS = 0.2
_LONGEST_BACKLOG = 100_000
_PRUNE_SECONDS = 60
_RETRY_SECONDS = 1.0


class Memory:
    """Keeps flagged findings and, unless a browser asked, near misses, programs and a reservoir of features.

    Findings that the database cannot take wait in a file in `state` until it can, also across a restart.
    """

    def __init__(self, store: Store, models: LiveModels, state: Path) -> None:
        self._store, self._models = store, models
        self._writer = ThreadPoolExecutor(1, "tocsin-store")
        self._lock, self._awaited = Lock(), Event()
        self._findings: list[Finding] = []
        self._cases: list[ScannedCase] = []
        self._examples: dict[str, Example] = {}
        self._ordinary: list[tuple[int, Example | Finding]] = []
        self._scheduled, self._pruned = False, 0.0
        self._passed: Counter[str] = Counter()
        if links := models.links:
            self._passed[links.base] = store.example_counts(links.base)[1]
        self._threshold = _log_odds(links.threshold) if links else 0.0
        self._near_miss = 1 / (1 + math.exp(_UNCERTAIN_LOG_ODDS - self._threshold))
        self._waiting_room = state / "unstored-findings.json"
        self._is_failing = self._cannot_keep = self._is_closing = False
        if self._waiting_room.exists():
            try:
                waiting = msgspec.json.decode(self._waiting_room.read_bytes(), type=list[Finding | ScannedCase])
            except msgspec.DecodeError as error:
                raise TocsinError(f"{self._waiting_room} is damaged; move it away to start without it") from error
            self._findings = [each for each in waiting if isinstance(each, Finding)]
            self._cases = [each for each in waiting if isinstance(each, ScannedCase)]
            self._schedule()

    @property
    def is_behind(self) -> bool:
        return len(self._findings) > _LONGEST_BACKLOG

    def keeps(self, finding: Finding, *, from_browser: bool = False) -> bool:
        if finding.flagged or "review" in finding.details:
            return True
        if finding.kind == _LINKS:
            return not from_browser and finding.score >= self._near_miss
        return finding.kind in LEARNING_KINDS

    def remember(
        self, report: Report, shown: Sequence[Finding], examples: Mapping[str, Example], *, from_browser: bool
    ) -> None:
        """The models' own findings are stored. `shown` is the same ones with the analysts' verdicts applied."""
        found, wanted = report.findings, {each.id for each in shown if self.keeps(each, from_browser=from_browser)}
        kept = [each for each in found if each.id in wanted]
        if kept and (self._cannot_keep or (self._is_failing and self.is_behind)):
            raise TocsinError("the database is not available, and no more findings can wait for it")
        sample = [] if from_browser else random.sample(found, min(len(found), RESERVOIR))
        for kind, monitor in self._models.monitors.items():
            monitor.add([each.false_alarms.rate for each in sample if each.kind == kind and each.false_alarms])
        with self._lock:
            self._findings += kept
            self._cases += [ScannedCase(case, _parts(case, kept), report.coverage) for case in report.cases]
            self._examples |= examples
            for each in sample:
                self._offer(each, examples.get(each.id), weight=len(found) // len(sample))
            self._schedule()

    def settle(self) -> None:
        """Return once everything remembered so far can be read."""
        self._awaited.set()
        self._writer.submit(self._write).result()

    def store_now(self, found: Sequence[Finding]) -> None:
        """For a verdict or a report to be attached to. What is stored already may say more, and stays."""
        self.settle()
        self._store.save_findings(found, [self._certainty(each, None) for each in found], replace=False)

    def keep_link_examples(self, found: Sequence[Finding]) -> None:
        """A stored link can be read again, so its features are only worked out once it has a verdict."""
        links = [each for each in found if each.kind == _LINKS and each.details.get("url")]
        if links and self._models.links:
            examples = zip(links, self._models.links.examples_of(links), strict=True)
            self._store.save_examples({each.id: example for each, example in examples if example})

    def close(self) -> None:
        with self._lock:
            self._is_closing = True
        self._awaited.set()
        self._writer.submit(self._logged, self._write)
        self._writer.shutdown()

    def _offer(self, finding: Finding, example: Example | None, weight: int) -> None:
        """Reservoir sampling (Vitter's algorithm R)."""
        links = self._models.links
        if example is None and not (links and finding.kind == _LINKS and finding.details["url"]):
            return
        base = example.base if example else links.base if links else ""
        if base not in self._passed:
            self._passed[base] = self._store.example_counts(base)[1]
        passed = self._passed[base]
        slot = passed if passed < RESERVOIR else int(random.random() * min(passed, _RESERVOIR_HORIZON))
        self._passed[base] += 1 if passed < RESERVOIR else weight
        if slot < RESERVOIR:
            self._ordinary.append((slot, example or finding))

    def _certainty(self, finding: Finding, example: Example | None) -> float:
        """The distance from the threshold in log-odds; for other kinds, how rare a false alarm of its strength is."""
        if example or (
            finding.kind == _LINKS and finding.false_alarms and finding.false_alarms.per == KIND_OF_LINKS.unit
        ):
            return abs(example.margin if example else _log_odds(finding.score) - self._threshold)
        rate = finding.false_alarms.rate if finding.false_alarms else 1
        return max(-math.log10(max(rate, 1e-9)), 0) + 2 * (finding.verdict == "malicious")

    def _schedule(self) -> None:
        if not self._scheduled and not self._is_closing and (self._findings or self._ordinary):
            self._scheduled = True
            self._writer.submit(self._logged, self._write_soon)

    def _write_soon(self) -> None:
        self._awaited.wait(_RETRY_SECONDS if self._is_failing else _GATHER_SECONDS)
        self._write()

    def _write(self) -> None:
        self._awaited.clear()
        with self._lock:
            found, examples, ordinary = self._findings, self._examples, self._ordinary
            self._findings, self._examples, self._ordinary, self._scheduled = [], {}, [], False
            cases, self._cases = self._cases, []
        try:
            self._store.save_examples(examples)
            self._store.save_findings(found, [self._certainty(each, examples.get(each.id)) for each in found])
            self._store.save_cases(cases)
        except UNAVAILABLE:
            self._put_back(found, cases, examples)
            raise
        self._is_failing = self._cannot_keep = False
        self._waiting_room.unlink(missing_ok=True)
        self._store.save_examples(
            {f"slot {slot}": each for slot, each in ordinary if isinstance(each, Example)}, ordinary=True
        )
        if (
            urls := {f"slot {slot}": each for slot, each in ordinary if isinstance(each, Finding)}
        ) and self._models.links:
            read = zip(urls, self._models.links.examples_of(list(urls.values())), strict=True)
            self._store.save_examples({slot: example for slot, example in read if example}, ordinary=True)
        if time.monotonic() - self._pruned > _PRUNE_SECONDS:
            self._pruned = time.monotonic()
            self._store.prune()

    def _put_back(self, found: list[Finding], cases: list[ScannedCase], examples: dict[str, Example]) -> None:
        with self._lock:
            self._findings, self._examples = found + self._findings, examples | self._examples
            self._cases = cases + self._cases
            waiting, self._is_failing = [*self._findings, *self._cases], True
            self._schedule()
        try:
            with replacing(self._waiting_room) as draft:
                draft.chmod(0o600)
                draft.write_bytes(msgspec.json.encode(waiting))
        except TocsinError:
            self._cannot_keep = True
            raise
        self._cannot_keep = False

    @staticmethod
    def _logged(work: Callable[[], None]) -> None:
        try:
            work()
        except UNAVAILABLE as error:
            logging.getLogger("tocsin").warning("findings wait for the database: %s", getattr(error, "orig", error))
        except Exception as error:  # Scans go on without the database.
            logging.getLogger("tocsin").error("some findings could not be stored: %s", error)


def _parts(case: Case, found: Sequence[Finding]) -> list[str]:
    wholes = set(case.findings)
    return [each.id for each in found if each.parent in wholes and each.flagged]


def _log_odds(score: float) -> float:
    return math.log(max(score, 1e-15)) - math.log(max(1 - score, 1e-15))
