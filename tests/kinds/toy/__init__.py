"""A kind that only the tests know: parcels, whose lines are either `ALARM` or something to scan in its own right."""

from typing import Annotated

from msgspec import Struct

from tocsin.detectors.kind import Kind
from tocsin.options import Flag


class ParcelOptions(Struct, frozen=True):
    alarm_word: Annotated[str, Flag("Parcels: the word to flag.", "WORD")] = "ALARM"


KIND = Kind(package=__name__, finding="parcel", record="line", unit="parcel", options=(ParcelOptions,))
