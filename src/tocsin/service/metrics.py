"""Counters for Prometheus. No label ever holds evidence."""

import collections

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from tocsin.scanner.report import Report

_SECONDS = (0.002, 0.005, 0.01, 0.05, 0.25, 1, 5, 30, 120)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter("tocsin_requests", "Requests answered", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "tocsin_request_seconds", "Time to answer", ["route"], buckets=_SECONDS, registry=registry
        )
        self._findings = Counter("tocsin_findings", "Subjects judged", ["kind", "verdict"], registry=registry)
        self._inputs = Counter("tocsin_inputs", "Inputs by their coverage", ["status"], registry=registry)
        self.drift = Gauge(
            "tocsin_score_drift", "Population stability index of recent scores", ["kind"], registry=registry
        )

    def observe(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def count(self, report: Report) -> None:
        for labels, count in collections.Counter([(each.kind, each.verdict) for each in report.findings]).items():
            self._findings.labels(*labels).inc(count)
        for coverage in report.coverage:
            self._inputs.labels(coverage.status).inc()
