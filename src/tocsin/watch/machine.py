"""Watching this machine's CPU with the judges that `scan` uses."""

import logging
import socket
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import psutil

from tocsin.detectors.metrics import CounterOptions, memory
from tocsin.detectors.metrics.detector import MetricsDetector
from tocsin.detectors.metrics.incidents import Incident, incidents_in
from tocsin.detectors.metrics.judges import JUDGES, Judge, learning_samples
from tocsin.detectors.metrics.report import finding_for
from tocsin.detectors.metrics.series import Floats, Series
from tocsin.errors import TocsinError
from tocsin.findings import Finding, Recovery, iso
from tocsin.models import modelfile
from tocsin.phrases import lasting
from tocsin.scanner.scanner import Scanner
from tocsin.watch.processes import ProcessMeter
from tocsin.watch.state import acceptance_mark

_log = logging.getLogger("tocsin")

_KEPT_SAMPLES = 400
_MOST_SAMPLES = 4000
_SAVE_SECONDS = 5
# A row of the recent past: the time, the value, and then the judge's result.
_TIME, _VALUE, _RESULT = 0, 1, slice(2, 7)


class MachineWatch:
    """Is given one sample after another, and says when an incident begins and ends."""

    def __init__(self, scanner: Scanner, state: Path, interval: float) -> None:
        self._scanner, self._state, self._interval = scanner, state, interval
        self._host = socket.gethostname()
        self._needed = learning_samples(np.array([0, interval]), scanner.options.of(CounterOptions).learn)
        self._detector = MetricsDetector(scanner.options)
        self._judge: Judge | None = None
        self._recent: Floats = np.empty((0, _RESULT.stop))
        self._open: dict[float, Recovery] = {}
        self._meter = ProcessMeter()
        if state.exists():
            self._load()
        _log.info("watching the CPU every %s; %s", lasting(interval), "on guard" if self._judge else self._progress())

    def run(self, stop_at: float) -> Iterator[Finding | Recovery]:
        psutil.cpu_percent()
        due = saved = time.monotonic()
        try:
            while (due := max(due + self._interval, time.monotonic() + self._interval / 2)) < stop_at:
                time.sleep(max(0, due - time.monotonic()))
                alerts = self.observe(time.time(), psutil.cpu_percent())
                # Sent before they are saved: after a crash, a repeat is better than a loss.
                yield from alerts
                if alerts or due - saved >= _SAVE_SECONDS:
                    self.save()
                    saved = due
        finally:
            self.save()

    def observe(self, moment: float, percent: float) -> list[Finding | Recovery]:
        self._recent = np.vstack([self._recent, [moment, percent, 0, 0, 0, 0, 0]])
        if self._judge is None:
            self._learn()
        if self._judge is None:
            return []
        self._recent[-1:, _RESULT] = self._judge.feed(self._recent[-1:, _TIME], self._recent[-1:, _VALUE])
        if self._recent[-1, _RESULT][memory.IN_LOAD] and not self._open:
            self._meter.look()
        alerts = self._alerts(self._judge)
        if not self._recent[-1, _RESULT][memory.IN_LOAD] or alerts:
            self._meter.reset()
        if acceptance_mark(self._state).exists():
            alerts += self._accept(self._judge)
        self._forget()
        return alerts

    def save(self) -> None:
        manifest = modelfile.Manifest(kind="watch", method=self._judge.method if self._judge else "")
        manifest.settings = {"interval": self._interval, "open": msgspec.to_builtins(list(self._open.items()))}
        try:
            modelfile.Model(manifest, {"recent": self._recent, **(self._judge.arrays if self._judge else {})}).save(
                self._state
            )
        except TocsinError as error:
            # A full disk is just when the watch must go on.
            _log.warning("%s", error)

    def _load(self) -> None:
        saved = modelfile.load(self._state, kind="watch")
        if (interval := saved.manifest.settings["interval"]) != self._interval:
            raise TocsinError(f"{self._state} was learned with --interval {interval:g}; use that, or another --state")
        self._recent = np.array(saved.arrays.pop("recent"))
        self._open = dict(msgspec.convert(saved.manifest.settings["open"], list[tuple[float, Recovery]]))
        if saved.manifest.method:
            self._judge = JUDGES[saved.manifest.method](saved.arrays)
            self._judge.resume(self._recent[:, _TIME], self._recent[:, _VALUE])

    def _series(self) -> Series:
        times, values = self._recent[:, _TIME].copy(), self._recent[:, _VALUE].copy()
        return Series(
            f"{self._host} CPU", times, values, host=self._host, is_cpu=True, is_percent=True, source="<live>"
        )

    def _learn(self) -> None:
        # A baseline from `--model` needs no samples.
        if len(self._recent) == 1 or len(self._recent) > self._needed:
            watched = self._detector.prepare(self._series(), learned=self._needed)
            self._judge = watched.judge if watched else None
        if self._judge:
            _log.info("on guard; the usual load is %.0f%%", self._judge.arrays["usual"][1])
        elif len(self._recent) % max(1, self._needed // 10) == 0:
            _log.info("%s", self._progress())

    def _progress(self) -> str:
        left = max(0, self._needed - len(self._recent)) * self._interval
        return f"learning: {min(1, len(self._recent) / self._needed):.0%} done, {lasting(left)} to go"

    def _incidents(self) -> dict[float, Incident]:
        return {float(self._recent[one.raised, _TIME]): one for one in incidents_in(self._recent[:, _RESULT])}

    def _alerts(self, judge: Judge) -> list[Finding | Recovery]:
        alerts: list[Finding | Recovery] = []
        for raised, incident in self._incidents().items():
            if incident.raised == len(self._recent) - 1:
                credentials = self._detector.credentials(judge, self._interval)
                finding = finding_for(
                    incident, self._series(), self._recent[:, _RESULT], judge, *credentials, self._meter.busiest()
                )
                if self._scanner.suppresses(finding):
                    continue
                self._open[raised] = Recovery(
                    id=finding.id, subject=finding.subject, title="", start=finding.start, end=None
                )
                alerts.append(finding)
            elif incident.is_over and raised in self._open:
                alerts.append(self._recovery(raised, incident.last, "Back to normal"))
        return alerts

    def _recovery(self, raised: float, last: int, title: str) -> Recovery:
        return msgspec.structs.replace(self._open.pop(raised), title=title, end=iso(self._series().moment(last)))

    def _accept(self, judge: Judge) -> list[Finding | Recovery]:
        series = self._series()
        since = max(
            (one.first for raised, one in self._incidents().items() if raised in self._open), default=-memory.TAIL
        )
        since = min(since % len(series), max(0, len(series) - memory.WINDOWS[1] - 1))
        self._judge = judge.accepting(replace(series, times=series.times[since:], values=series.values[since:]))
        self._recent[:, _RESULT] = 0
        acceptance_mark(self._state).unlink()
        _log.info("accepted %.0f%% as the usual load", self._judge.arrays["usual"][1])
        return [self._recovery(raised, -1, "Accepted as the new normal") for raised in list(self._open)]

    def _forget(self) -> None:
        """Keep the recent past. Of a very long incident, keep both ends."""
        if len(self._recent) <= (_MOST_SAMPLES if self._open else 2 * _KEPT_SAMPLES):
            return
        keep = np.arange(len(self._recent)) >= len(self._recent) - _KEPT_SAMPLES
        for raised, incident in self._incidents().items():
            if raised in self._open:
                keep[max(0, incident.first - 2 * memory.TAIL) : incident.raised + 2 * memory.TAIL] = True
        self._recent = self._recent[keep]
