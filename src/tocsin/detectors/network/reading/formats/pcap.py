"""pcap and pcapng files."""

import socket
import struct
from functools import lru_cache

import numpy as np
import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading import tables
from tocsin.detectors.network.reading.capture import counting, decoding, framing, naming
from tocsin.detectors.network.reading.sightings import Seen
from tocsin.findings import Coverage
from tocsin.intake.limits import MIB
from tocsin.options import ScanOptions

# Vendors' own protocols leave a few frames in any capture.
_FEW_PACKETS = 10
_NAMES_AT_ONCE = 16 * MIB
_ATTRIBUTES = {
    "common_name": "CN",
    "organization_name": "O",
    "organizational_unit_name": "OU",
    "country_name": "C",
    "state_or_province_name": "ST",
    "locality_name": "L",
}


def read(part: Part, options: ScanOptions) -> tables.Tables:
    counter, outcomes = counting.FlowCounter(), np.zeros(len(decoding.OUTCOMES), np.int64)
    names, named = naming.NameReader(), _Named()
    with part.reading(), part.source.open() as stream:
        for data, frames in framing.packets(stream):
            packets = np.empty((len(frames), decoding.COLUMNS), np.int64)
            decoding.decode(data, frames, packets)
            outcomes += _account(packets[:, decoding.OUTCOME], frames, part.coverage)
            named.add(*names.read(data, frames, packets), packets, frames)
            yield from _tables(counter.add(packets, frames))
            if named.size > _NAMES_AT_ONCE:
                yield from named.tables()
                named = _Named()
    yield from _tables(counter.rest())
    yield from named.tables()
    unknown = int(outcomes[decoding.UNKNOWN_PROTOCOL])
    if not outcomes[decoding.DECODED]:
        part.coverage.leave_unjudged(unknown + int(outcomes[decoding.NOT_IP]), "packets that did not decode as IP")
    elif unknown > _FEW_PACKETS:
        part.coverage.leave_unjudged(unknown, "packets of unknown protocols other than IP")


def _account(outcomes: framing.Ints, frames: framing.Ints, coverage: Coverage) -> list[int]:
    counts: list[int] = np.bincount(outcomes, minlength=len(decoding.OUTCOMES)).tolist()
    coverage.read += counts[decoding.DECODED] + counts[decoding.NOT_IP] + counts[decoding.UNKNOWN_PROTOCOL]
    coverage.skip(counts[decoding.TOO_SHORT], "some packets are too short, malformed or encrypted to decode")
    if counts[decoding.UNKNOWN_LINK]:
        link = frames[outcomes == decoding.UNKNOWN_LINK][0, framing.LINK]
        coverage.skip(counts[decoding.UNKNOWN_LINK], f"link type {link} is not supported")
    return counts


def _tables(rows: framing.Ints) -> tables.Tables:
    if not len(rows):
        return
    columns = {
        "start": pl.Series(rows[:, counting.FIRST]).cast(pl.Datetime("us", "UTC")),
        "duration": (rows[:, counting.LAST] - rows[:, counting.FIRST]) / 1e6,
        "proto": rows[:, decoding.PROTO],
    }
    for side, name in enumerate(("src", "dst")):
        columns |= {
            name: _addresses(rows[:, decoding.SRC_HIGH + 2 * side], rows[:, decoding.SRC_LOW + 2 * side]),
            f"{name}_port": rows[:, decoding.SRC_PORT + side],
            f"{name}_flags": rows[:, counting.SEEN_FLAGS + side],
            f"{name}_packets": rows[:, counting.PACKETS + side],
            f"{name}_bytes": rows[:, counting.BYTES + side],
        }
    frame = pl.DataFrame(columns)
    yield tables.flows(frame.with_columns(state=tables.tcp_state(pl.col("src_flags"), pl.col("dst_flags"))))


class _Named:
    """Gathers the records of `naming`, since making tables costs the same for a few of them as for many."""

    def __init__(self) -> None:
        self._rows: list[framing.Ints] = []
        self._lines: list[bytes] = []
        self.size = 0

    def add(self, records: framing.Ints, lines: bytes, packets: framing.Ints, frames: framing.Ints) -> None:
        numbers, types = records.T
        self._rows.append(np.column_stack([packets[numbers, : decoding.PROTO], frames[numbers, framing.MICROS], types]))
        self._lines.append(lines)
        self.size += len(lines)

    def tables(self) -> tables.Tables:
        if not self.size:
            return
        rows = np.concatenate(self._rows)
        from_server = np.isin(rows[:, -1], (naming.ANSWER, naming.NO_SUCH_NAME, naming.CERTIFICATE, naming.PROGRAM))
        ends = np.where(from_server[:, None], rows[:, [2, 3, 0, 1, 5, 4]], rows[:, : decoding.PROTO])
        fields = pl.Series(b"".join(self._lines).decode().split("\n")[:-1]).str.split_exact("\t", naming.FIELDS - 1)
        records = fields.struct.unnest().select(
            pl.when(pl.all() != "").then(pl.all()),
            type=rows[:, -1],
            start=pl.Series(rows[:, -2]).cast(pl.Datetime("us", "UTC")),
            src=_addresses(ends[:, decoding.SRC_HIGH], ends[:, decoding.SRC_LOW]),
            dst=_addresses(ends[:, decoding.DST_HIGH], ends[:, decoding.DST_LOW]),
            src_port=ends[:, decoding.SRC_PORT],
            dst_port=ends[:, decoding.DST_PORT],
        )
        yield from _lookups(records.filter(pl.col("type") <= naming.NO_SUCH_NAME))
        yield _sessions(records.filter(pl.col("type") > naming.NO_SUCH_NAME))


def _lookups(records: pl.DataFrame) -> tables.Tables:
    records = records.with_columns(name="field_0", failed=pl.col("type") == naming.NO_SUCH_NAME)
    yield Seen("lookups", records)
    answers = records.drop_nulls("field_1").select(
        "start", "src", "name", dst=pl.col("field_1").str.extract_all(r"\w+")
    )
    answers = answers.explode("dst")
    spelled = {
        digits: socket.inet_ntop(socket.AF_INET if len(digits) == 8 else socket.AF_INET6, bytes.fromhex(digits))
        for digits in answers["dst"].unique()
    }
    yield Seen("answers", answers.with_columns(pl.col("dst").replace(spelled)))


def _sessions(records: pl.DataFrame) -> Seen:
    """What a server sent goes with the last thing that its client said on that connection."""
    kind, field = pl.col("type"), [pl.col(f"field_{at}") for at in range(naming.FIELDS)]
    opens = kind.is_in([naming.HELLO, naming.REQUEST])
    certificates = records.filter(kind == naming.CERTIFICATE)
    names = {digits: _name_in(digits) for digits in {*certificates["field_0"], *certificates["field_1"]}}
    is_same = pl.all_horizontal(
        pl.col(name) == pl.col(name).shift(-1) for name in ("src", "dst", "src_port", "dst_port")
    )
    reply = pl.when(is_same).then(kind.shift(-1))

    def certified(at: int) -> pl.Expr:
        digits = pl.when(reply == naming.CERTIFICATE).then(field[at].shift(-1))
        return digits.replace_strict(names, default=None, return_dtype=pl.String)

    sessions = records.sort(pl.col("src", "dst").to_physical(), "src_port", maintain_order=True).with_columns(
        name=pl.when(kind == naming.HELLO).then(field[0]).otherwise(field[2]),
        issuer=certified(0),
        subject=certified(1),
        method=pl.when(kind == naming.REQUEST).then(field[0]),
        uri=field[1],
        agent=field[3],
        is_program=reply.eq_missing(naming.PROGRAM),
    )
    return Seen("sessions", sessions.filter(opens))


@lru_cache(maxsize=4096)
def _name_in(digits: str | None) -> str | None:
    """A certificate's issuer or subject, much as Zeek writes it."""
    from asn1crypto.x509 import Name

    try:
        parts = Name.load(bytes.fromhex(digits or "")).native.items()
        return ",".join(f"{_ATTRIBUTES.get(attribute, attribute)}={value}" for attribute, value in reversed(parts))
    except ValueError, TypeError, AttributeError, KeyError:
        return None


def _addresses(high: framing.Ints, low: framing.Ints) -> pl.Series:
    """Each distinct address is spelled out once."""
    words = pl.DataFrame({"high": high, "low": low})
    distinct = words.unique()
    texts = [
        socket.inet_ntoa(struct.pack(">I", low & 0xFFFFFFFF))
        if not high and low >> 32 == 0xFFFF
        else socket.inet_ntop(socket.AF_INET6, struct.pack(">qq", high, low))
        for high, low in distinct.iter_rows()
    ]
    distinct = distinct.with_columns(text=pl.Series(texts, dtype=pl.Categorical))
    return words.join(distinct, on=["high", "low"], how="left", maintain_order="left")["text"]
