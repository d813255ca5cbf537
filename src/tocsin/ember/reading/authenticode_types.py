"""ASN.1 types from Microsoft's "Windows Authenticode Portable Executable Signature Format"."""

from typing import Any

from asn1crypto import algos, core


def _sequence(name: str, *fields: tuple[Any, ...]) -> Any:
    return type(name, (core.Sequence,), {"_fields": list(fields)})


def _choice(name: str, *alternatives: tuple[Any, ...]) -> Any:
    return type(name, (core.Choice,), {"_alternatives": list(alternatives)})


def _maybe(**tag: int) -> dict[str, int]:
    return {"optional": True, **tag}


Text = _choice("Text", ("unicode", core.BMPString, {"implicit": 0}), ("ascii", core.IA5String, {"implicit": 1}))
Moniker = _sequence("Moniker", ("class_id", core.OctetString), ("data", core.OctetString))
Link = _choice(
    "Link",
    ("url", core.IA5String, {"implicit": 0}),
    ("moniker", Moniker, {"implicit": 1}),
    ("file", Text, {"explicit": 2}),
)
ImageData = _sequence("ImageData", ("flags", core.BitString, _maybe()), ("file", Link, _maybe(explicit=0)))
TypedImageData = _sequence("TypedImageData", ("type", core.ObjectIdentifier), ("value", ImageData))
IndirectData = _sequence("IndirectData", ("data", TypedImageData), ("message_digest", algos.DigestInfo))
Opus = _sequence(
    "Opus",
    ("program_name", Text, _maybe(explicit=0)),
    ("more_info", Link, _maybe(explicit=1)),
    ("publisher_info", Link, _maybe(explicit=2)),
)
Statement: Any = type("Statement", (core.SequenceOf,), {"_child_spec": core.ObjectIdentifier})
AgencyInformation = _sequence(
    "AgencyInformation",
    ("policy", Link, {"explicit": 0}),
    ("policy_text", Text, _maybe(explicit=1)),
    ("logo", core.Sequence, _maybe(implicit=2)),
    ("logo_link", Link, _maybe(explicit=3)),
)
FinancialCriteria = _sequence("FinancialCriteria", ("known", core.Boolean, _maybe()), ("met", core.Boolean, _maybe()))
