"""Reading one file of traffic, and telling which files are one capture."""

import importlib
from dataclasses import dataclass, field

import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.network.reading import tables
from tocsin.options import ScanOptions

_LONGEST_PAUSE = 4 * 86_400
_FLOWS_AT_ONCE = 1_200_000


@dataclass
class Outline:
    """All that a file holds but its flows, and far smaller. Times are in seconds.

    `pairs` has a row for each `src` and `dst`, with their `flows` and whether the log marks each end as local.
    """

    part: Part
    zoned: bool = True
    first: float = 0
    last: float = 0
    pairs: pl.DataFrame = field(default_factory=pl.DataFrame)
    names: list[pl.DataFrame] = field(default_factory=list)
    lookups: list[pl.DataFrame] = field(default_factory=list)


def read_file(part: Part, options: ScanOptions) -> tuple[Outline, list[pl.DataFrame]]:
    """The outline, and the flows in batches."""
    outline, batches = Outline(part), list[pl.DataFrame]()
    with part.reading():
        for table in importlib.import_module(f"{__package__}.formats.{part.format}").read(part, options):
            if table.frame.is_empty():
                continue
            if isinstance(table, tables.Names):
                outline.names.append(table.frame)
                continue
            outline.zoned &= table.frame["start"].dtype != pl.Datetime("us")
            in_seconds = table.frame.with_columns(pl.col("start").dt.epoch("us") / 1e6)
            (batches if isinstance(table, tables.Flows) else outline.lookups).append(in_seconds)
    if part.coverage.unjudged and not (batches or outline.names or outline.lookups):
        part.coverage.refuse("it holds no flows")
    if batches:
        flows = pl.concat(batches)
        outline.first, outline.last = flows.select(pl.min("start"), last=pl.max("start")).row(0)
        # In slices, since grouping takes several times the memory of what is grouped.
        ends = flows.select("src", "dst", "src_local", "dst_local", flows=pl.lit(1, pl.UInt32))
        pairs = [by_pair(piece) for piece in ends.iter_slices(_FLOWS_AT_ONCE)]
        outline.pairs = pairs[0] if len(pairs) == 1 else by_pair(pl.concat(pairs))
    return outline, batches


def by_pair(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.group_by("src", "dst").agg(pl.any("src_local", "dst_local"), pl.sum("flows"))


@dataclass
class _Capture:
    files: list[int]
    zoned: bool
    last: float
    busiest: set[str]
    senders: set[str]


def captures(outlines: list[Outline]) -> list[list[int]]:
    """Files are one capture if one's busiest host is in the other, and they follow one another within days."""
    with_flows = [number for number, outline in enumerate(outlines) if outline.pairs.height]
    for outline in outlines:
        if not with_flows and (outline.names or outline.lookups):
            outline.part.coverage.refuse("it has names but no flows; scan it together with its conn log")
    if len(with_flows) == 1:
        return [with_flows]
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
            found.append(_Capture([number], outline.zoned, outline.last, busiest, senders))
    return [capture.files for capture in found]


def _busiest(pairs: pl.DataFrame) -> set[str]:
    ends = pl.concat(pairs.select("flows", address=side) for side in ("src", "dst")).group_by("address").sum()
    return set(ends.filter(pl.col("flows") == pl.col("flows").max())["address"])
