"""Rules as the engine runs them, and as the cache keeps them."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

ANY_FIELD = ""
"""The field of a keyword."""
# Values are matched in lower case between these marks, which no value can then hold. With them, "equals",
# "starts with" and "ends with" are all searches for a piece of text.
START, END = "A", "Z"


@lru_cache(maxsize=4096)
def field_key(name: str) -> str:
    """Tools differ in the case and spacing of a field's name."""
    return name.lower().replace(" ", "").replace("_", "")


class _Node(Struct, array_like=True, tag=True, eq=False, gc=False):
    pass


class Literals(_Node):
    field: str
    needles: list[str]


class Pattern(_Node):
    field: str
    regex: str


class Networks(_Node):
    field: str
    networks: list[str]


class Comparison(_Node):
    """`operator` is a name in the module `operator`. With a `time_part`, that part of a time is compared."""

    field: str
    operator: str
    number: float
    time_part: str = ""


class Exists(_Node):
    field: str


class Reference(_Node):
    """The field holds another's value. It may have more before or after it."""

    field: str
    other: str
    more_before: bool
    more_after: bool


class AllOf(_Node):
    parts: list[Condition]


class AnyOf(_Node):
    parts: list[Condition]


class Not(_Node):
    part: Condition


Test = Literals | Pattern | Networks | Comparison | Exists | Reference
Condition = Test | AllOf | AnyOf | Not


def tests_in(condition: Condition) -> Iterator[Test]:
    pending = [condition]
    while pending:
        node = pending.pop()
        if isinstance(node, AllOf | AnyOf):
            pending += node.parts
        elif isinstance(node, Not):
            pending.append(node.part)
        else:
            yield node


class About(Struct, eq=False, gc=False):
    """What a rule says of itself. Others refer to it by `id` or `name`; one without an id has its name there."""

    title: str
    id: str
    name: str
    author: str
    points: float
    attack: list[str]
    is_builtin: bool = False


class Detection(Struct, gc=False):
    about: About
    category: str
    service: str
    condition: Condition


class Filter(Struct, gc=False):
    """A further condition for the `rules` that it names, or if it names none, for all of its source."""

    rules: list[str]
    category: str
    service: str
    condition: Condition


class Correlation(Struct, gc=False):
    """`condition` is over `Exists(rule)` for the temporal types, and otherwise a `Comparison` of the statistic."""

    about: About
    type: str
    rules: list[str]
    group_by: list[str]
    aliases: dict[str, dict[str, str]]
    seconds: int
    condition: Condition
    fields: list[str] = []
    percentile: float = 50


class Failure(Struct, gc=False):
    """A rule that cannot run."""

    name: str
    cause: str
    file: str = ""


class Bundle(Struct):
    """All that some files gave. `foreign` counts the rules for other logs than Windows'."""

    detections: list[Detection] = []
    filters: list[Filter] = []
    correlations: list[Correlation] = []
    failures: list[Failure] = []
    foreign: int = 0
