"""The files that start an attack: documents, shortcuts, scripts, and programs for other systems than Windows."""

from tocsin.detectors.kind import Kind
from tocsin.links.options import ListOptions
from tocsin.rules.options import RuleOptions

KIND = Kind(
    package=__name__,
    finding="file",
    record="file",
    unit="file",
    options=(ListOptions, RuleOptions),
    reads_others=True,
    reads_carriers=True,
    ecs_categories=("malware", "file"),
    ecs_fields=lambda one: {"file": {"path": one.subject, "hash": {"sha256": one.details["sha256"]}}},
)
