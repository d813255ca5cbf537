"""Dealing the review queue, so that two reviewers never hold the same finding."""

import threading
import time
from collections.abc import Sequence

from tocsin.service.search import Filters
from tocsin.service.store import Store, StoredFinding

_HOLD_SECONDS = 600


class Dealer:
    """A desk, which is one open page, holds one finding until it asks for the next or its time is up."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._hands: dict[str, tuple[str, float]] = {}

    def deal(self, desk: str, skipped: Sequence[str], wanted: str | None) -> tuple[StoredFinding | None, int]:
        """The `wanted` finding or else the next, and how many wait. Skipped ones come last, in the order given."""
        with self._lock:
            now = time.monotonic()
            self._hands = {other: hand for other, hand in self._hands.items() if other != desk and hand[1] > now}
            held = [id for id, _ in self._hands.values()]
            fresh, waiting = self._store.findings(
                Filters(review="open"), uncertain_first=True, without=[*held, *skipped], limit=1
            )
            if wanted:
                fresh = self._store.findings_by_id([wanted]) or fresh
            again = (each for each in self._store.findings_by_id([] if fresh else skipped) if each.waiting)
            if item := next((each for each in (*fresh, *again) if wanted or each.finding.id not in held), None):
                self._hands[desk] = item.finding.id, now + _HOLD_SECONDS
            return item, waiting

    def release(self, desk: str) -> None:
        with self._lock:
            self._hands.pop(desk, None)
