"""Windows programs: the EMBER2024 verdict, family views and look-alikes."""

from tocsin.detectors.kind import Kind
from tocsin.links.options import ListOptions

KIND = Kind(
    package=__name__,
    finding="program",
    record="program",
    unit="program",
    options=(ListOptions,),
    published="tocsin.ember.published",
    learns_from_verdicts=True,
    ecs_categories=("malware", "file"),
    ecs_fields=lambda one: {"file": {"path": one.subject, "hash": {"sha256": one.details["sha256"]}}},
)
