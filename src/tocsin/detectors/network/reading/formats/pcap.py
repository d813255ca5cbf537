"""pcap and pcapng files."""

import socket
import struct

import numpy as np
import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading import tables
from tocsin.detectors.network.reading.capture import counting, decoding, framing
from tocsin.findings import Coverage
from tocsin.options import ScanOptions

# Vendors' own protocols leave a few frames in any capture.
_FEW_PACKETS = 10


def read(part: Part, options: ScanOptions) -> tables.Tables:
    counter, outcomes = counting.FlowCounter(), np.zeros(len(decoding.OUTCOMES), np.int64)
    with part.reading(), part.source.open() as stream:
        for data, frames in framing.packets(stream):
            packets = np.empty((len(frames), decoding.COLUMNS), np.int64)
            decoding.decode(data, frames, packets)
            outcomes += _account(packets[:, decoding.OUTCOME], frames, part.coverage)
            yield from _tables(counter.add(packets, frames))
    yield from _tables(counter.rest())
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
    failed = frame.filter((pl.col("dst_flags") & decoding.NO_SUCH_NAME) > 0)
    yield tables.FailedLookups(failed.select("start", pl.col("src").cast(pl.String), query=pl.lit(None, pl.String)))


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
