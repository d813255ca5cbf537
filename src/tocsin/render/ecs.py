"""Elastic Common Schema documents, one a line. What ECS has no field for is under `tocsin`."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import IO, Any

import msgspec

from tocsin import __version__
from tocsin.detectors import KINDS
from tocsin.findings import Case, Finding, Record, iso
from tocsin.render.jsonl import json_line

VERSION = "8.17.0"
# The values that Elastic Security gives to low, medium and high.
_SEVERITIES = {"unflagged": 21, "suspicious": 47, "malicious": 73}


def write(records: Iterable[Record], out: IO[str]) -> None:
    now = iso(datetime.now(UTC))
    for record in records:
        if isinstance(record, Finding):
            document = _finding(record)
        elif isinstance(record, Case):
            event = {"kind": "alert", "id": record.id} | ({"start": record.start} if record.start else {})
            document = {"message": record.title, "event": event, "tocsin": record}
        else:
            outcome = {"assessed": "success", "ignored": "unknown"}.get(record.status, "failure")
            document = {
                "message": f"{record.source}: {record.status}",
                "event": {"kind": "state", "outcome": outcome, "reason": "; ".join(record.notes)},
                "tocsin": record,
            }
        document["event"] |= {"module": "tocsin", "dataset": f"tocsin.{type(record).__name__.lower()}", "created": now}
        observer = {"product": "tocsin", "version": __version__}
        stamp = document["event"].get("start", now)
        out.write(json_line({"@timestamp": stamp, "ecs": {"version": VERSION}, "observer": observer, **document}))


def _finding(finding: Finding) -> dict[str, Any]:
    # A time without a zone stays so. Elasticsearch takes it for UTC.
    times = {name: text for name in ("start", "end") if (text := getattr(finding, name))}
    entities, kind = finding.entities, KINDS[finding.kind]
    document = {
        "message": finding.title,
        "event": {
            "kind": "alert" if finding.flagged else "event",
            "category": kind.ecs_categories,
            "type": [kind.ecs_type],
            "id": finding.id,
            "reason": "; ".join(reason.text for reason in finding.reasons),
            "severity": _SEVERITIES[finding.verdict],
            "risk_score": 100 * finding.score,
            **times,
        },
        "rule": {"name": finding.model},
        "log": {"file": {"path": finding.source}},
        "related": {
            "ip": entities.addresses,
            "hosts": [*entities.hosts, *entities.domains],
            "hash": entities.hashes,
            "user": entities.users,
        },
        "tocsin": msgspec.structs.replace(finding, pictures=[]),
    }
    if finding.attack:
        technique = {"id": sorted({id.partition(".")[0] for id in finding.attack})}
        parts = {"subtechnique": {"id": ids}} if (ids := [id for id in finding.attack if "." in id]) else {}
        document["threat"] = {"framework": "MITRE ATT&CK", "technique": technique | parts}
    if entities.hosts:
        document["host"] = {"name": entities.hosts[0].lower()}
    return document | kind.ecs_fields(finding)
