"""Which kind `scan --method` is meant for. One scan can hold several kinds, and the others keep their defaults."""

from tocsin.learn import methods

_OWN_METHODS = {"habits": "metrics", "hmm": "metrics"}
_TAKES_CORE_METHODS = "network"


def method_for(kind: str, name: str | None) -> str | None:
    """`name` if it is a method of this kind, and None if it is another kind's."""
    if name is None:
        return None
    if name not in _OWN_METHODS:
        methods.lookup(name, _OWN_METHODS)
    return name if _OWN_METHODS.get(name, _TAKES_CORE_METHODS) == kind else None
