"""The JSON Lines of the EMBER 2017, 2018 and 2024 data sets."""

import struct
from collections.abc import Iterator, Sequence

import msgspec

from tocsin.ember.features.columns import FeatureSet, Matrix
from tocsin.ember.features.ember import EMBER2024
from tocsin.ember.features.record import Record
from tocsin.errors import InputError
from tocsin.findings import Coverage
from tocsin.intake import limits
from tocsin.intake.source import Source

_DECODER = msgspec.json.Decoder(Record)


def read_rows(source: Source, coverage: Coverage) -> Iterator[Record]:
    with source.open() as stream:
        while line := stream.readline(4 * limits.LINE_BYTES):
            if line.isspace():
                continue
            try:
                record = _DECODER.decode(line.removeprefix(b"\xef\xbb\xbf"))
            except (ValueError, RecursionError) as error:
                coverage.skip(1, f"some lines are not EMBER rows ({str(error).partition(' (byte')[0]})")
            else:
                coverage.read += 1
                yield record


def vectorised(features: FeatureSet, records: Sequence[Record]) -> Matrix:
    """For records that may have come from a file, and so may lack anything."""
    if features is EMBER2024 and any(record.pefilewarnings is None for record in records):
        raise InputError("rows of EMBER 2017 and 2018 lack most of the 2024 columns; pass --features compact")
    try:
        return features.vectorise(records)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, struct.error) as error:
        raise InputError(f"a row is not in EMBER's layout ({type(error).__name__}: {error})") from error
