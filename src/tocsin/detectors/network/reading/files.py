"""Reading one file of traffic, and telling which files are one capture."""

import importlib
from dataclasses import dataclass, field

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading import tables
from tocsin.detectors.network.reading.sightings import Sightings
from tocsin.options import ScanOptions

_LONGEST_PAUSE = 4 * 86_400
_FLOWS_AT_ONCE = 500_000


@dataclass
class Outline:
    """All that a file holds but its flows. Times are in seconds, and are those of the flows if it has any.

    `pairs` has a row for each `src` and `dst`, with their `flows` and whether the log marks each end as local.
    """

    part: Part
    zoned: bool = True
    first: float = 0
    last: float = 0
    pairs: pl.DataFrame = field(default_factory=pl.DataFrame)
    seen: Sightings = field(default_factory=Sightings.of)

    @classmethod
    def of(cls, part: Part, zoned: bool, batches: list[pl.DataFrame], seen: Sightings) -> Outline:
        outline = cls(part, zoned, seen=seen)
        if timed := batches or seen.timed():
            starts = pl.concat(frame.select("start") for frame in timed)
            outline.first, outline.last = starts.select(pl.min("start"), last=pl.max("start")).row(0)
        if batches:
            # In slices, since grouping takes several times the memory of what is grouped.
            ends = pl.concat(batches).select("src", "dst", "src_local", "dst_local", flows=pl.lit(1, pl.UInt32))
            pairs = [by_pair(piece) for piece in ends.iter_slices(_FLOWS_AT_ONCE)]
            outline.pairs = pairs[0] if len(pairs) == 1 else by_pair(pl.concat(pairs))
        return outline


def read_file(part: Part, options: ScanOptions) -> tuple[Outline, list[pl.DataFrame]]:
    """The outline, and the flows in batches."""
    zoned, batches, pieces = True, [], []
    with part.reading():
        for table in importlib.import_module(f"{__package__}.formats.{part.format}").read(part, options):
            if table.frame.is_empty():
                continue
            zoned &= table.frame.schema.get("start") != pl.Datetime("us")
            if isinstance(table, tables.Flows):
                batches.append(table.frame.with_columns(pl.col("start").dt.epoch("us") / 1e6))
            else:
                pieces.append((table.table, table.typed()))
    if part.coverage.unjudged and not batches and all(table == "files" for table, _ in pieces):
        part.coverage.refuse("it holds no flows")
    return Outline.of(part, zoned, batches, Sightings.of(pieces)), batches


def by_pair(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.group_by("src", "dst").agg(pl.any("src_local", "dst_local"), pl.sum("flows"))


@dataclass
class _Capture:
    files: list[int]
    zoned: bool
    first: float
    last: float
    busiest: set[str]
    senders: set[str]


def captures(outlines: list[Outline]) -> list[list[int]]:
    """Files are one capture if one's busiest host is in the other, and they follow one another within days.

    A log without flows joins the capture that is nearest to it.
    """
    with_flows = [number for number, outline in enumerate(outlines) if outline.pairs.height]
    without = [number for number, one in enumerate(outlines) if not one.pairs.height and any(map(len, one.seen))]
    if len(with_flows) <= 1:
        return [with_flows + without] if with_flows or without else []
    found: list[_Capture] = []
    for number in sorted(with_flows, key=lambda number: outlines[number].first):
        outline = outlines[number]
        busiest, senders = _busiest(outline.pairs), set(outline.pairs["src"].unique())
        for earlier in reversed(found):
            shares_a_host = busiest & earlier.busiest or busiest & earlier.senders or senders & earlier.busiest
            if shares_a_host and outline.first - earlier.last < _LONGEST_PAUSE and outline.zoned == earlier.zoned:
                earlier.files.append(number)
                earlier.last, earlier.senders = max(earlier.last, outline.last), senders
                earlier.busiest |= busiest
                break
        else:
            found.append(_Capture([number], outline.zoned, outline.first, outline.last, busiest, senders))
    for number in without:
        for capture in _homes(outlines[number], found):
            capture.files.append(number)
    return [capture.files for capture in found]


def _homes(outline: Outline, found: list[_Capture]) -> list[_Capture]:
    """Certificates have no time or host, and serve every capture."""
    clients = {client for frame in outline.seen.timed() for client in frame["src"].unique()}

    def distance(capture: _Capture) -> tuple[float, bool]:
        pause = max(0, capture.first - outline.last, outline.first - capture.last)
        return pause, clients.isdisjoint(capture.senders | capture.busiest)

    return [min(found, key=distance)] if clients else found


def _busiest(pairs: pl.DataFrame) -> set[str]:
    ends = pl.concat(pairs.select("flows", address=side) for side in ("src", "dst")).group_by("address").sum()
    return set(ends.filter(pl.col("flows") == pl.col("flows").max())["address"])
