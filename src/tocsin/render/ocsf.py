"""OCSF Detection Findings (class 2004), one a line. A case is a finding whose related events are its members."""

import time
from collections.abc import Iterable
from typing import IO, Any

from tocsin import __version__
from tocsin.detectors import KINDS
from tocsin.findings import Case, Coverage, Finding, Record, instant, stable_id
from tocsin.render.jsonl import json_line

VERSION = "1.5.0"
_CLASS, _CREATE = 2004, 1
_SEVERITIES = {"unflagged": (1, "Informational"), "suspicious": (3, "Medium"), "malicious": (4, "High")}
_HOSTNAME, _ADDRESS, _URL, _HASH = 1, 2, 6, 8
_STATISTICAL, _LEARNING = 3, 4


def write(records: Iterable[Record], out: IO[str]) -> None:
    now = int(time.time() * 1000)
    for record in records:
        if isinstance(record, Finding):
            out.write(json_line(_finding(record, now)))
        elif isinstance(record, Case):
            out.write(json_line(_case(record, now)))
        elif record.status in ("partial", "unassessed"):
            out.write(json_line(_shortfall(record, now)))


def _event(verdict: str, moment: int, info: dict[str, Any]) -> dict[str, Any]:
    severity_id, severity = _SEVERITIES[verdict]
    return {
        "activity_id": _CREATE,
        "activity_name": "Create",
        "category_uid": 2,
        "category_name": "Findings",
        "class_uid": _CLASS,
        "class_name": "Detection Finding",
        "type_uid": _CLASS * 100 + _CREATE,
        "time": moment,
        "severity_id": severity_id,
        "severity": severity,
        "status_id": 1,
        "is_alert": verdict != "unflagged",
        "message": info["title"],
        "metadata": {
            "version": VERSION,
            "product": {"name": "tocsin", "vendor_name": "tocsin", "version": __version__},
        },
        "finding_info": info,
    }


def _finding(finding: Finding, now: int) -> dict[str, Any]:
    times = {
        name: millis
        for name, text in (("start_time", finding.start), ("end_time", finding.end))
        if (millis := _millis(text)) is not None
    }
    info = {
        "uid": finding.id,
        "title": finding.title,
        "desc": "; ".join(reason.text for reason in finding.reasons),
        "types": [finding.kind],
        "data_sources": [finding.source],
        "analytic": {
            "name": finding.model,
            "type_id": _STATISTICAL if KINDS[finding.kind].is_statistical else _LEARNING,
        },
        "attacks": [_attack(technique) for technique in finding.attack],
    }
    entities = finding.entities
    observed = (
        ("host", _HOSTNAME, entities.hosts),
        ("domain", _HOSTNAME, entities.domains),
        ("address", _ADDRESS, entities.addresses),
        ("hash", _HASH, entities.hashes),
        ("url", _URL, [finding.details["url"]] if finding.details.get("url") else []),
    )
    own = ("parent", "subject", "verdict", "score", "false_alarms", "start", "end", "details")
    return (
        _event(finding.verdict, times.get("start_time", now), info)
        | times
        | {
            "risk_score": round(100 * finding.score),
            "resources": [{"name": finding.subject, "type": finding.kind}],
            "observables": [
                {"name": name, "type_id": type_id, "value": value}
                for name, type_id, values in observed
                for value in values
            ],
            "unmapped": {name: getattr(finding, name) for name in own},
        }
    )


def _case(case: Case, now: int) -> dict[str, Any]:
    info = {
        "uid": case.id,
        "title": case.title,
        "types": ["case"],
        "related_events": [{"uid": id} for id in case.findings],
    }
    return _event(case.verdict, _millis(case.start) or now, info) | {"unmapped": case}


def _shortfall(coverage: Coverage, now: int) -> dict[str, Any]:
    """OCSF has no class for what a scanner could not judge, so that is an informational finding."""
    info = {
        "uid": stable_id("coverage", coverage.source, coverage.kind),
        "title": f"Not assessed{' in full' * (coverage.status == 'partial')}: {coverage.source}",
        "desc": "; ".join(coverage.notes),
        "types": ["coverage"],
        "data_sources": [coverage.source],
    }
    return _event("unflagged", now, info) | {"unmapped": coverage}


def _attack(technique: str) -> dict[str, Any]:
    parent, dot, _ = technique.partition(".")
    return {"technique": {"uid": parent}} | ({"sub_technique": {"uid": technique}} if dot else {})


def _millis(text: str | None) -> int | None:
    """OCSF times are absolute, so one without a zone is taken for UTC. `unmapped` has it as it was."""
    return int(instant(text).timestamp() * 1000) if text else None
