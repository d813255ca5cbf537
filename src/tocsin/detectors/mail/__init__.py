"""Mail: one verdict for each message, from its sender, wording, links and attachments."""

from pathlib import Path
from typing import Any

from tocsin.detectors.kind import Kind
from tocsin.findings import Finding
from tocsin.links.options import ListOptions


def _ecs_fields(finding: Finding) -> dict[str, Any]:
    details = finding.details
    addresses = {"from": {"address": [details["sender_address"]]}, "to": {"address": details["to"]}}
    return {"email": addresses | {"subject": details["subject"], "message_id": details["message_id"]}}


KIND = Kind(
    package=__name__,
    finding="message",
    record="message",
    unit="message",
    has_times=True,
    options=(ListOptions,),
    reads_carriers=True,
    campaigns=lambda finding: finding.details["campaigns"],
    shipped={"mail": Path(__file__).with_name("mail.model")},
    learns_from_verdicts=True,
    ecs_categories=("email", "threat"),
    ecs_fields=_ecs_fields,
)
