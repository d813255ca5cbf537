"""The options of every kind that runs rules."""

from typing import Annotated

from msgspec import Struct

from tocsin.options import Flag, Reach


class RuleOptions(Struct, frozen=True):
    rules: Annotated[tuple[str, ...], Flag("A Sigma or YARA file, or a folder of them.", "PATH", Reach.TRAIN)] = ()
