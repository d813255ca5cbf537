"""A capture as one flow table, with its addresses as small numbers."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tocsin.detectors.base import Part, Recording
from tocsin.detectors.network import TrafficOptions
from tocsin.detectors.network.reading.addresses import Addresses, Mask, local_addresses, parse_networks
from tocsin.detectors.network.reading.files import Outline, by_pair, captures, read_file
from tocsin.detectors.network.reading.sightings import ADDRESS, Sightings
from tocsin.detectors.network.reading.tables import FLOW_SCHEMA
from tocsin.intake.source import Source
from tocsin.options import ScanOptions

DAY = 86_400
_SOCKET = ("src", "src_port", "dst", "dst_port", "proto")
NO_FLOWS = pl.DataFrame(schema={"start": pl.Float64, **FLOW_SCHEMA})
_IDENTITY = (*_SOCKET, "duration", "src_bytes", "dst_bytes", "state")


@dataclass
class Traffic:
    """One capture, or the share of it that concerns the hosts in `owned`.

    `flows` is in order of `start`, which is in seconds. `src` and `dst` are codes of `addresses`, `src_local` and
    `dst_local` are settled, and `row` indexes `uids`. There may be no flows, but only what was `seen`.
    """

    source: str
    zoned: bool
    first: float
    span: float
    addresses: Addresses
    code_of: pl.DataFrame
    local: Mask
    owned: Mask
    seen: Sightings
    parts: list[Part]
    flows: pl.DataFrame = field(default_factory=pl.DataFrame)
    uids: pl.Series = field(default_factory=pl.Series)
    whole_since: float = -math.inf
    """Before this time there is only what a watch has kept of each channel."""

    def moment(self, seconds: float) -> datetime:
        return datetime(1970, 1, 1, tzinfo=UTC if self.zoned else None) + timedelta(seconds=seconds)

    @cached_property
    def names(self) -> dict[int, str]:
        """The shortest of each address's names."""
        names = pl.concat(frame.select("dst", "name") for frame in (self.seen.answers, self.seen.sessions)).unique()
        names = names.cast({"name": pl.String}).filter(~pl.col("name").str.contains(ADDRESS))
        return dict(names.sort(pl.col("name").str.len_bytes(), "name", descending=True).iter_rows())

    def named(self, code: int) -> str:
        """An address, with its name where one was seen."""
        return self.addresses.text(code) + (f" ({self.names[code]})" if code in self.names else "")

    def note(self, text: str) -> None:
        for part in self.parts:
            part.coverage.note(text)

    def coded(self, batches: list[pl.DataFrame]) -> pl.DataFrame:
        """Flows as they were read, with codes for addresses. Empties `batches`, to let go of their memory."""
        flows = _with_codes(pl.concat(batches or [NO_FLOWS]), self.code_of, "src", "dst")
        batches.clear()
        return flows.with_columns(**{f"{side}_local": self.local[flows[side].to_numpy()] for side in ("src", "dst")})

    def filled(self, pieces: list[pl.DataFrame]) -> Traffic:
        """With coded flows put in order. Empties `pieces`."""
        columns = pl.concat(pieces).to_dict()
        pieces.clear()
        uids = columns.pop("uid")
        rows = _distinct_rows_in_order(pl.DataFrame(columns), uids)
        # A column at a time, so that there are never two whole tables in memory.
        flows = pl.DataFrame({name: columns.pop(name).rechunk().gather(rows) for name in list(columns)} | {"row": rows})
        return replace(self, flows=flows, uids=uids)


def read_traffic(recording: Recording, options: ScanOptions) -> Iterator[Traffic]:
    parse_networks(options.of(TrafficOptions).local)
    return traffic_in([read_file(part, options) for part in recording.parts], options)


def traffic_in(files: list[tuple[Outline, list[pl.DataFrame]]], options: ScanOptions) -> Iterator[Traffic]:
    for numbers, blank in blank_captures([outline for outline, _ in files], options):
        traffic = blank.filled([blank.coded(files[number][1]) for number in numbers])
        if traffic.flows.height or traffic.seen.timed():
            yield traffic


def blank_captures(outlines: list[Outline], options: ScanOptions) -> Iterator[tuple[list[int], Traffic]]:
    """For each capture, the numbers of its files and a `Traffic` that lacks only its flows."""
    for numbers in captures(outlines):
        files = [outlines[number] for number in numbers]
        with_flows = [file for file in files if file.pairs.height]
        seen = Sightings.of(piece for file in files for piece in file.seen.pieces()).with_certificates()
        if not with_flows:
            _count_what_needs_flows(files)
        if not (timed := with_flows or [file for file in files if file.seen.timed()]):
            continue
        ends = [*(file.pairs for file in with_flows), *seen.timed()]
        texts = pl.concat(frame[side].unique() for frame in ends for side in ("src", "dst")).unique()
        addresses, codes = Addresses.code(texts)
        code_of = pl.DataFrame({"text": texts.cast(pl.String), "code": codes})
        seen = seen.changed(partial(_coded_sightings, code_of=code_of))
        pairs = _coded_pairs(with_flows, code_of) if with_flows else _pairs_in(seen)
        local, note = local_addresses(addresses, pairs, parse_networks(options.of(TrafficOptions).local))
        first = min(file.first for file in timed)
        traffic = Traffic(
            source=_common_name([file.part for file in timed]),
            zoned=timed[0].zoned,
            first=first,
            span=max(file.last for file in timed) - first,
            addresses=addresses,
            code_of=code_of,
            local=local,
            owned=np.ones(len(addresses), bool),
            seen=seen,
            parts=[file.part for file in files],
        )
        traffic.note(note)
        yield numbers, traffic


def _count_what_needs_flows(files: list[Outline]) -> None:
    """Look-ups and alerts speak for themselves. Sessions and certificates are judged as parts of channels."""
    for file in files:
        count = file.seen.sessions.height + file.seen.certificates.height
        file.part.coverage.leave_unjudged(count, "TLS and HTTP records without their flows; add the conn log")


def _coded_sightings(frame: pl.DataFrame, code_of: pl.DataFrame) -> pl.DataFrame:
    return _with_codes(frame, code_of, "src", "dst")


def _pairs_in(seen: Sightings) -> pl.DataFrame:
    ends = pl.concat(frame.select("src", "dst") for frame in (seen.lookups, seen.sessions, seen.files, seen.alerts))
    return by_pair(ends.with_columns(src_local=False, dst_local=False, flows=pl.lit(1, pl.UInt32)))


def _coded_pairs(files: list[Outline], code_of: pl.DataFrame) -> pl.DataFrame:
    coded = []
    for file in files:
        coded.append(_with_codes(file.pairs, code_of, "src", "dst"))
        lost = int(file.pairs["flows"].sum()) - int(coded[-1]["flows"].sum())
        file.part.coverage.read -= lost
        file.part.coverage.skip(lost, "some records have an address that is none")
    return by_pair(pl.concat(coded))


def _with_codes(frame: pl.DataFrame, code_of: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """Rows whose text is no address of the capture are dropped."""
    if frame.is_empty():
        return frame.with_columns(pl.Series(name, dtype=pl.UInt32) for name in columns)
    for name in columns:
        texts = frame[name].cast(pl.Categorical)
        distinct = texts.unique().drop_nulls()
        codes = distinct.cast(pl.String).replace_strict(
            code_of["text"], code_of["code"], default=None, return_dtype=pl.UInt32
        )
        table = pl.repeat(None, int(distinct.to_physical().to_numpy().max(initial=0)) + 1, dtype=pl.UInt32, eager=True)
        frame = frame.with_columns(table.scatter(distinct.to_physical(), codes).gather(texts.to_physical()).alias(name))
    return frame.drop_nulls(columns) if any(frame[name].has_nulls() for name in columns) else frame


def _distinct_rows_in_order(flows: pl.DataFrame, uids: pl.Series) -> pl.Series:
    """By time and then by content, so that neither the order of rows nor a repeated row changes a finding."""
    order = flows["start"].arg_sort().to_numpy(writable=True)
    is_later = np.diff(flows["start"].gather(order).to_numpy()) > 0
    tied = np.flatnonzero(~(np.r_[True, is_later] & np.r_[is_later, True])[: len(order)])
    content = np.zeros(len(tied), np.uint64)
    for name in _IDENTITY:
        content = content * np.uint64(31) + flows[name].gather(order[tied]).to_physical().hash().to_numpy()
    starts = flows["start"].gather(order[tied]).to_numpy()
    by_content = np.lexsort((content, starts))
    order[tied], content = order[tied][by_content], content[by_content]
    keep = np.ones(len(order), bool)
    keep[tied[1:]] = (content[1:] != content[:-1]) | (starts[1:] != starts[:-1])
    keep[tied[keep[tied]]] = ~_are_interim(flows, uids, order[tied[keep[tied]]])
    return pl.Series(order[keep])


def _are_interim(flows: pl.DataFrame, uids: pl.Series, rows: NDArray[np.uint32]) -> Mask:
    """A sensor may report a long connection many times, with its totals so far. Only the fullest report counts."""
    if uids.null_count() == len(uids):
        return np.zeros(len(rows), bool)
    # By a mask, since gathering would first copy each column into one piece.
    chosen = np.zeros(flows.height, bool)
    chosen[rows] = True
    reports = flows.select("start", *_IDENTITY).filter(chosen).with_columns(uid=uids.filter(chosen))
    reports = reports[rows.argsort().argsort()].with_row_index()
    reports = reports.sort("duration", "src_bytes", "dst_bytes", "index")
    is_fullest = pl.struct("start", "uid", *_SOCKET).is_last_distinct() | pl.col("uid").is_null()
    return reports.select((~is_fullest).sort_by("index")).to_series().to_numpy()


def _common_name(parts: list[Part]) -> str:
    names = [part.source.name for part in parts]
    if len(names) == 1:
        return names[0]
    # Not `commonpath`: names may be URLs or lead into archives.
    return Source(os.path.commonprefix(names), b"").folder.rstrip("!/\\") or names[0]  # noqa: RUF071
