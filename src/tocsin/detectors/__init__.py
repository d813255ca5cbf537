"""The table of kinds. Each is a package whose `KIND` describes it."""

import importlib

from tocsin.detectors.kind import Kind
from tocsin.errors import TocsinError

KINDS: dict[str, Kind] = {}


def register(package: str) -> None:
    kind: Kind = importlib.import_module(package).KIND
    KINDS[kind.name] = kind


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise TocsinError(f"there is no kind {name!r}; choose one of {', '.join(sorted(KINDS))}")
    return KINDS[name]


def method_for(kind: Kind, name: str | None) -> str | None:
    """`scan --method` is meant for the kinds that have that method. The others in the scan keep their defaults."""
    own_methods = [method for each in KINDS.values() for method in each.methods]
    if name is None or name in own_methods:
        return name if name in kind.methods else None
    from tocsin.learn import methods

    methods.lookup(name, own_methods)
    return name if kind.takes_core_methods else None


# In the order of asking: the kinds with the most telling content come first.
for _name in ("pe", "mail", "network", "events", "trace", "url", "metrics", "table", "file"):
    register(f"{__name__}.{_name}")

KIND_OF_LINKS = next(kind for kind in KINDS.values() if kind.takes_links)
