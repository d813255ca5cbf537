"""A recording's files as one flow table for each capture among them."""

import importlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from tocsin.detectors.base import Part, Recording
from tocsin.detectors.network import tables
from tocsin.detectors.network.addresses import Addresses, Mask, local_addresses, parse_networks
from tocsin.intake.source import Source
from tocsin.options import ScanOptions

DAY = 86_400
_LONGEST_PAUSE = 4 * DAY
_IDENTITY = ("start", "src", "src_port", "dst", "dst_port", "proto", "duration", "src_bytes", "dst_bytes", "state")


@dataclass
class Traffic:
    """One capture.

    `flows` is in order of `start`, which is in seconds. `src` and `dst` are codes of `addresses`, `src_local` and
    `dst_local` are settled, and `row` indexes `uids`. `lookups` are the failed ones.
    """

    source: str
    flows: pl.DataFrame
    uids: pl.Series
    addresses: Addresses
    local: Mask
    names: dict[int, str]
    lookups: pl.DataFrame
    zoned: bool
    parts: list[Part]

    @cached_property
    def first(self) -> float:
        return float(self.flows["start"][0])

    @cached_property
    def span(self) -> float:
        return float(self.flows["start"][-1]) - self.first

    def moment(self, seconds: float) -> datetime:
        return datetime(1970, 1, 1, tzinfo=UTC if self.zoned else None) + timedelta(seconds=seconds)

    def named(self, code: int) -> str:
        """An address, with its name where a neighbouring log gave one."""
        return self.addresses.text(code) + (f" ({self.names[code]})" if code in self.names else "")

    def note(self, text: str) -> None:
        for part in self.parts:
            part.coverage.note(text)


@dataclass
class _File:
    part: Part
    flows: list[pl.DataFrame] = field(default_factory=list)
    names: list[pl.DataFrame] = field(default_factory=list)
    lookups: list[pl.DataFrame] = field(default_factory=list)
    zoned: bool = True

    def add(self, table: tables.Flows | tables.Names | tables.FailedLookups) -> None:
        if table.frame.is_empty():
            return
        if isinstance(table, tables.Names):
            self.names.append(table.frame)
            return
        self.zoned &= table.frame["start"].dtype != pl.Datetime("us")
        in_seconds = table.frame.with_columns(pl.col("start").dt.epoch("us") / 1e6)
        (self.flows if isinstance(table, tables.Flows) else self.lookups).append(in_seconds)


def read_traffic(recording: Recording, options: ScanOptions) -> Iterator[Traffic]:
    parse_networks(options.local)
    files = [_File(part) for part in recording.parts]
    for file in files:
        with file.part.reading():
            for table in importlib.import_module(f"{__package__}.formats.{file.part.format}").read(file.part, options):
                file.add(table)
    with_flows = [file for file in files if file.flows]
    for file in files:
        if not with_flows and (file.names or file.lookups):
            file.part.coverage.refuse("it has names but no flows; scan it together with its conn log")
    name_logs = [file for file in files if not file.flows]
    for capture in _captures(with_flows):
        traffic = _assemble(capture, [*capture, *name_logs], options)
        if traffic.flows.height:
            yield traffic


@dataclass
class _Outline:
    """When some files' flows began, and between whom."""

    files: list[_File]
    first: float
    last: float
    busiest: set[str]
    senders: set[str]

    @classmethod
    def of(cls, file: _File) -> "_Outline":
        flows = pl.concat(file.flows)
        ends = pl.concat([flows["src"], flows["dst"]]).value_counts(name="flows").cast({"src": pl.String})
        busiest = ends.filter(pl.col("flows") == pl.col("flows").max())["src"]
        first, last = flows.select(pl.min("start"), last=pl.max("start")).row(0)
        return cls([file], first, last, set(busiest), set(flows["src"].unique()))

    def goes_on_in(self, later: "_Outline") -> bool:
        shared = later.busiest & (self.busiest | self.senders) or self.busiest & later.senders
        return bool(shared) and later.first - self.last < _LONGEST_PAUSE and later.files[0].zoned == self.files[0].zoned


def _captures(files: list[_File]) -> list[list[_File]]:
    """Files are one capture if one's busiest host is in the other, and they follow one another within days."""
    if len(files) < 2:
        return [files] if files else []
    captures: list[_Outline] = []
    for outline in sorted(map(_Outline.of, files), key=lambda outline: outline.first):
        if earlier := next((capture for capture in reversed(captures) if capture.goes_on_in(outline)), None):
            earlier.files += outline.files
            earlier.last = max(earlier.last, outline.last)
            earlier.busiest |= outline.busiest
            earlier.senders = outline.senders
        else:
            captures.append(outline)
    return [capture.files for capture in captures]


def _assemble(files: list[_File], beside: list[_File], options: ScanOptions) -> Traffic:
    sizes = [sum(batch.height for batch in file.flows) for file in files]
    flows = pl.concat(batch for file in files for batch in file.flows)
    for file in files:
        file.flows = []
    texts = pl.concat([flows["src"].unique(), flows["dst"].unique()]).unique()
    addresses, codes = Addresses.code(texts)
    by_category = pl.repeat(None, int(texts.to_physical().to_numpy().max()) + 1, dtype=pl.UInt32, eager=True)
    by_category = by_category.scatter(texts.to_physical(), codes)
    uids = flows["uid"]
    columns = {name: flows[name] for name in flows.columns if name != "uid"}
    del flows
    for side in ("src", "dst"):
        columns[side] = by_category.gather(columns[side].to_physical())
    readable = (columns["src"].is_not_null() & columns["dst"].is_not_null()).to_numpy()
    for file, its_rows in zip(files, np.split(readable, np.cumsum(sizes)[:-1]), strict=True):
        file.part.coverage.read -= int((~its_rows).sum())
        file.part.coverage.skip(int((~its_rows).sum()), "some records have an address that is none")
    rows = _distinct_rows_in_order(pl.DataFrame(columns), readable)
    # A column at a time, so that there are never two whole tables in memory.
    flows = pl.DataFrame({name: columns.pop(name).rechunk().gather(rows) for name in list(columns)} | {"row": rows})

    local, note = local_addresses(addresses, flows, parse_networks(options.local))
    flows = flows.with_columns(src_local=local[flows["src"].to_numpy()], dst_local=local[flows["dst"].to_numpy()])
    code_of = pl.DataFrame({"text": texts.cast(pl.String), "code": codes})
    parts = [file.part for file in files]
    traffic = Traffic(
        _common_name(parts), flows, uids, addresses, local, _names(beside, code_of), _lookups(beside, code_of),
        files[0].zoned, parts,
    )  # fmt: skip
    traffic.note(note)
    return traffic


def _distinct_rows_in_order(flows: pl.DataFrame, readable: Mask) -> pl.Series:
    """By time and then by content, so that neither the order of rows nor a repeated row changes a finding."""
    order = flows["start"].arg_sort().to_numpy(writable=True)
    is_later = np.diff(flows["start"].gather(order).to_numpy()) > 0
    tied = np.flatnonzero(~(np.r_[True, is_later] & np.r_[is_later, True]))
    content = np.zeros(len(tied), np.uint64)
    for name in _IDENTITY:
        content = content * np.uint64(31) + flows[name].gather(order[tied]).to_physical().hash().to_numpy()
    by_content = np.lexsort((content, flows["start"].gather(order[tied]).to_numpy()))
    order[tied], content = order[tied][by_content], content[by_content]
    keep = readable[order]
    keep[tied[1:]] &= content[1:] != content[:-1]
    return pl.Series(order[keep])


def _common_name(parts: list[Part]) -> str:
    names = [part.source.name for part in parts]
    if len(names) == 1:
        return names[0]
    # Not `commonpath`: names may be URLs or lead into archives.
    return Source(os.path.commonprefix(names), b"").folder.rstrip("!/\\") or names[0]  # noqa: RUF071


def _coded(frame: pl.DataFrame, code_of: pl.DataFrame, *columns: str) -> pl.DataFrame:
    coded = pl.col(columns).replace_strict(code_of["text"], code_of["code"], default=None, return_dtype=pl.UInt32)
    return frame.with_columns(coded).drop_nulls(columns)


def _names(files: list[_File], code_of: pl.DataFrame) -> dict[int, str]:
    if not (frames := [frame for file in files for frame in file.names]):
        return {}
    names = _coded(pl.concat(frames), code_of, "address").sort(pl.col("name").str.len_bytes(), "name", descending=True)
    return dict(names.iter_rows())


def _lookups(files: list[_File], code_of: pl.DataFrame) -> pl.DataFrame:
    schema = {"start": pl.Float64, "src": pl.String, "query": pl.String}
    lookups = pl.concat([pl.DataFrame(schema=schema), *(frame for file in files for frame in file.lookups)])
    return _coded(lookups, code_of, "src").drop_nulls("start").unique().sort("start", "query")
