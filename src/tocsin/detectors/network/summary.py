"""What a watch keeps of a traffic log: the latest flows whole, and of earlier ones a few for each channel."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from tocsin.detectors.base import Recording, Summary
from tocsin.detectors.network import KIND
from tocsin.detectors.network.judging.channels.measuring import KEY
from tocsin.detectors.network.judging.signs.sign import FAILED
from tocsin.detectors.network.reading.files import Outline, read_file
from tocsin.detectors.network.reading.sightings import SCHEMAS, Sightings
from tocsin.detectors.network.reading.traffic import DAY, NO_FLOWS, Traffic, traffic_in
from tocsin.findings import Finding
from tocsin.models import modelfile
from tocsin.options import ScanOptions

RECENT_ROWS = 150_000
EARLIER_FLOWS = 350_000
_MEMORY_SECONDS = 3 * DAY
# How many of its latest flows a channel keeps if it has a habit, as far as there is room, and if it has none.
_DEPTHS = (512, 256, 128, 64, 32)
_SHALLOW = 6
_SESSIONS_PER_SERVICE = 16
_FLAGGED, _HABITUAL, _PASSING = range(3)


class _Kept(NamedTuple):
    """`flows` and `seen` are as they were read. `now` is the time that the log has reached."""

    flows: pl.DataFrame = NO_FLOWS
    seen: Sightings = Sightings.of()
    zoned: bool = True
    whole_since: float = -math.inf
    now: float = -math.inf


class TrafficSummary(Summary[Traffic]):
    def __init__(self, file: Path, options: ScanOptions) -> None:
        self._file, self._options = file, options
        self._kept = _load(file) if file.exists() else _Kept()

    def read(self, recording: Recording) -> Iterator[Traffic]:
        (part,), kept = recording.parts, self._kept
        outline, batches = read_file(part, self._options)
        if not (timed := batches or outline.seen.timed()):
            return
        # The median, so that one record with a wrong clock cannot make all the others look old.
        now = pl.concat(frame.select("start") for frame in timed).select(pl.median("start")).item()
        flows = pl.concat([kept.flows, *batches])
        seen = Sightings.of([*kept.seen.pieces(), *outline.seen.pieces()])
        batches = [flows] if flows.height else []
        for traffic in traffic_in([(Outline.of(part, outline.zoned, batches, seen), batches)], self._options):
            addresses = traffic.code_of.drop_nulls()["text"].cast(pl.Categorical).implode()
            flows = flows.filter(pl.col("src").is_in(addresses), pl.col("dst").is_in(addresses))
            # A log that goes back in time, as when an old one is replayed, is whole from there on.
            whole_since = kept.whole_since if now >= kept.whole_since else outline.first
            self._kept = _Kept(flows, seen, outline.zoned, whole_since, now)
            yield replace(traffic, whole_since=whole_since)

    def shrink(self, flagged: Sequence[Finding]) -> None:
        kept = self._kept
        forgotten = kept.now - _MEMORY_SECONDS
        flows = kept.flows.unique(maintain_order=True).sort("start", maintain_order=True)
        overflow = flows["start"][-RECENT_ROWS] if flows.height > RECENT_ROWS else -math.inf
        whole_since = max(kept.whole_since, overflow, forgotten)
        is_recent = pl.col("start") >= whole_since
        earlier = _thinned(flows.filter(pl.max("start").over(KEY) >= forgotten), flagged, whole_since)
        flows = pl.concat([earlier, flows.filter(is_recent).tail(RECENT_ROWS)])
        self._kept = kept._replace(flows=flows, seen=_names_of(flows, kept.seen, forgotten), whole_since=whole_since)

    def save(self) -> None:
        kept, blobs = self._kept, {}
        for table, frame in (("flows", kept.flows), *kept.seen.pieces()):
            frame.write_parquet(content := io.BytesIO())
            blobs[table] = content.getvalue()
        settings = {"zoned": kept.zoned, "whole_since": str(kept.whole_since), "now": str(kept.now)}
        manifest = modelfile.Manifest(kind=KIND.name, method="summary", settings=settings)
        modelfile.Model(manifest, blobs=blobs).save(self._file)


def _load(file: Path) -> _Kept:
    stored = modelfile.load(file, kind=KIND.name)
    frames, settings = {table: pl.read_parquet(blob) for table, blob in stored.blobs.items()}, stored.manifest.settings
    seen = Sightings.of((table, frames[table]) for table in SCHEMAS)
    return _Kept(frames["flows"], seen, settings["zoned"], float(settings["whole_since"]), float(settings["now"]))


def _thinned(flows: pl.DataFrame, flagged: Sequence[Finding], before: float) -> pl.DataFrame:
    """Of the flows `before`, each channel's first, which its id depends on, and its latest.

    Flagged channels are the last to be dropped, so that what was flagged never passes for new or normal.
    """
    if flows.is_empty() or flows["start"][0] >= before:
        return flows.clear()
    pairs = [
        f"{one} {other}"
        for finding in flagged
        for host in finding.details.get("hosts", [finding.subject])
        for peer in finding.details["peers"]
        for one, other in ((host, peer), (peer, host))
    ]
    gaps = pl.col("start").diff().filter(pl.col("start").diff() > 2)
    channels = flows.group_by(KEY).agg(
        pl.len(),
        last=pl.max("start"),
        gaps=gaps.len(),
        jitter=(gaps - gaps.median()).abs().median() / gaps.median(),
        failing=FAILED.all(),
    )
    has_habit = (pl.col("gaps") >= _SHALLOW - 2) & ((pl.col("jitter") < 0.5) | pl.col("failing"))
    is_flagged = pl.concat_str("src", "dst", separator=" ").is_in(pairs)
    channels = channels.with_columns(
        tier=pl.when(is_flagged).then(_FLAGGED).when(has_habit).then(_HABITUAL).otherwise(_PASSING)
    )
    habits = channels.filter(pl.col("tier") != _PASSING)["len"]
    depth = next((depth for depth in _DEPTHS if 2 * habits.clip(0, depth).sum() <= EARLIER_FLOWS), _DEPTHS[-1])
    allowed = pl.when(pl.col("tier") == _PASSING).then(_SHALLOW).otherwise(depth)
    earlier = flows.filter(pl.col("start") < before).join(channels, on=KEY, maintain_order="left")
    place = pl.int_range(pl.len()).over(KEY)
    earlier = earlier.filter((place == 0) | (place + allowed >= pl.len().over(KEY)))
    earlier = earlier.sort("tier", "last", descending=[False, True], maintain_order=True)
    return earlier.head(EARLIER_FLOWS).select(flows.columns)


def _names_of(flows: pl.DataFrame, seen: Sightings, forgotten: float) -> Sightings:
    """The latest of each table, and whatever names a server that is kept, which would otherwise seem to have none."""
    seen = seen.changed(lambda frame: frame.unique(maintain_order=True).sort("start", maintain_order=True))
    latest = seen.changed(lambda frame: frame.filter(pl.col("start") >= forgotten).tail(RECENT_ROWS))
    server = pl.col("dst")
    answers = seen.answers.join(flows, on="dst", how="semi").filter(
        server.is_first_distinct() | server.is_last_distinct()
    )
    sessions = seen.sessions.join(flows, on=["src", "dst", "dst_port"], how="semi", maintain_order="left")
    sessions = sessions.filter(pl.int_range(pl.len(), 0, -1).over("src", "dst", "dst_port") <= _SESSIONS_PER_SERVICE)
    return latest._replace(
        answers=pl.concat([answers, latest.answers]).unique(maintain_order=True),
        sessions=pl.concat([sessions.tail(EARLIER_FLOWS), latest.sessions]).unique(maintain_order=True),
        certificates=seen.certificates.unique(maintain_order=True).tail(RECENT_ROWS),
    )
