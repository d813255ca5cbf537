"""The choices that a user can make for a scan. Each detector reads the ones that concern it."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

DateOrder = Literal["day-first", "month-first"]

FILE_OPTIONS = ("models", "allow", "block", "ranking")


class ScanOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each field is the `tocsin scan` option of the same name; repeatable options are plural."""

    kind: str | None = None
    all: bool = False
    models: tuple[str, ...] = ()
    method: str | None = None
    false_alarms: float | None = None
    offline: bool = False

    timezone: str | None = None
    dates: DateOrder | None = None
    password: str = "infected"
    time_limit: float = 120.0

    jobs: int | None = None
    cluster: str | None = None
    journal: str | None = None

    suppress: str | None = None
    aliases: tuple[str, ...] = ()

    # Links and programs. `allow`, `block` and `ranking` name files.
    allow: tuple[str, ...] = ()
    block: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    ranking: str | None = None
    online: bool = False
    features: str | None = None
    views: tuple[str, ...] = ()
    emulate: bool = False

    # Traffic and counters.
    local: tuple[str, ...] = ()
    counters: tuple[str, ...] = ()
    learn: float | None = None

    def files(self, options: Iterable[str]) -> list[str]:
        """The paths that these options name."""
        values = (getattr(self, option) or () for option in options)
        return [path for value in values for path in ((value,) if isinstance(value, str) else value)]
