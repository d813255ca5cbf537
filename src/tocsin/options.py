"""The choices that a user can make for a scan.

An option is a field with a `Flag`, declared where it is read: the general ones here, and a kind's own in a struct that
its description lists. The commands' flags and Python's keywords are both made from those fields.
"""

from enum import IntEnum
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

DateOrder = Literal["day-first", "month-first"]


class Reach(IntEnum):
    """The commands that have an option. Each also has those of the values before its own."""

    TRAIN = 0
    FEATURES = 1
    SCAN = 2


class Flag(NamedTuple):
    """`singular` names a repeatable option's flag. One that is `intrusive` is never applied to strangers' uploads."""

    help: str
    metavar: str | None = None
    reach: Reach = Reach.SCAN
    singular: str | None = None
    short: str | None = None
    least: float | None = None
    intrusive: bool = False

    @property
    def names_files(self) -> bool:
        """The files must exist, and a cluster's workers are sent them."""
        return self.metavar in ("FILE", "PATH")


class ScanOptions(Struct, frozen=True, kw_only=True):
    kind: Annotated[str | None, Flag("The kind of evidence, if content cannot tell.", "KIND", Reach.FEATURES)] = None
    all: Annotated[bool, Flag("Also list the subjects that were not flagged.")] = False
    models: Annotated[
        tuple[str, ...], Flag("A model or baseline from `train`, or an EMBER model.", "PATH", Reach.FEATURES, "model")
    ] = ()
    method: Annotated[str | None, Flag("Another method than the default, for kinds that have several.", "NAME")] = None
    false_alarms: Annotated[
        tuple[str, ...], Flag("False alarms to accept per link, host-day and so on.", "[KIND=]RATE")
    ] = ()
    offline: Annotated[bool, Flag("Never download a model.")] = False

    timezone: Annotated[str | None, Flag("For times given without one.", "ZONE", Reach.TRAIN)] = None
    dates: Annotated[DateOrder | None, Flag("How to read 01/02/2026 if the file cannot tell.", None, Reach.TRAIN)] = (
        None
    )
    password: Annotated[str, Flag("For encrypted archives.", "TEXT", Reach.TRAIN)] = "infected"
    time_limit: Annotated[float, Flag("For one file, plus a second per MiB. 0 is no limit.", "SECONDS", least=0)] = (
        120.0
    )

    jobs: Annotated[
        int | None, Flag("Processes to use. Default: all cores.", "N", Reach.TRAIN, short="-j", least=1)
    ] = None
    cluster: Annotated[str | None, Flag("A Dask scheduler to do the work.", "ADDRESS", Reach.TRAIN)] = None
    journal: Annotated[str | None, Flag("Keep finished work in this file, and resume from it.", "JOURNAL")] = None

    suppress: Annotated[str | None, Flag("A TOML file of known findings to silence.", "FILE")] = None
    aliases: Annotated[
        tuple[str, ...], Flag("Tie a host's name to its address in cases.", "NAME=ADDRESS", singular="alias")
    ] = ()

    # What `tocsin features` asks a detector to write.
    features: str | None = None
    views: tuple[str, ...] = ()

    own: tuple[Any, ...] = ()

    def of[Own: Struct](self, declaration: type[Own]) -> Own:
        """The values of a kind's own options."""
        return next((values for values in self.own if type(values) is declaration), None) or declaration()

    def keywords(self) -> dict[str, Any]:
        """Every option by name, as `Scanner` takes them."""
        return {name: value for each in (self, *self.own) for name, value in asdict(each).items() if name != "own"}
