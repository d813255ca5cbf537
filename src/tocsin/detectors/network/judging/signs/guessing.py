"""Password guessing: many short sessions with a login service, none of which gets far."""

from collections.abc import Iterator

import polars as pl

from tocsin.detectors.network.judging import services
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import (
    HAS_PAYLOAD,
    INBOUND,
    IS_TCP,
    LEAST_POINTS,
    MOST_POINTS_FOR_FAILING_FROM_OUTSIDE,
    Sign,
    between,
    doublings,
)
from tocsin.findings import Reason
from tocsin.phrases import counted, lasting, size

_LOGINS = services.INTERACTIVE_LOGINS | services.OTHER_LOGINS
_BURST_SECONDS = 600
_SUSPICIOUS_BURST = 3
_MOST_POINTS = 11
_VOLUME = pl.col("src_bytes") + pl.col("dst_bytes")

IS_LOGIN = IS_TCP & (
    pl.col("dst_port").is_in(list(services.INTERACTIVE_LOGINS)) | INBOUND & pl.col("dst_port").is_in(list(_LOGINS))
)
# Enough for a key exchange and a few wrong passwords, but not for work.
IS_GUESS = IS_LOGIN & ~pl.col("failed") & HAS_PAYLOAD & (_VOLUME < 12_000) & (pl.col("duration") < 130)


def find(scene: Scene) -> Iterator[Sign]:
    key = ("src", "dst", "dst_port")
    sessions = scene.calls.filter(IS_LOGIN, ~pl.col("failed")).with_columns(guess=IS_GUESS)
    bursts = sessions.filter("guess").group_by(*key, (pl.col("start") - scene.traffic.first) // _BURST_SECONDS).len()
    guess_times = pl.col("start").filter("guess")
    first_work = pl.col("start").filter(_VOLUME > 50_000).min()
    sources = sessions.group_by(key).agg(
        pl.col("src_local").first(),
        guesses=pl.sum("guess"),
        first=guess_times.min(),
        last=guess_times.max(),
        first_work=first_work,
        just_before_work=guess_times.is_between(first_work - _BURST_SECONDS, first_work).sum(),
        work=_VOLUME.max(),
    )
    sources = sources.join(bursts.group_by(key).agg(burst=pl.max("len")), on=key)
    points = 2 * doublings(pl.col("burst"), _SUSPICIOUS_BURST)
    found = sources.with_columns(points=points.clip(0, _MOST_POINTS)).filter(pl.col("points") >= LEAST_POINTS).collect()
    got_in = (pl.col("first_work") > pl.col("first")) & (pl.col("first_work") > pl.col("last") - _BURST_SECONDS)
    # Guessing may go on after one guess has worked.
    got_in |= pl.col("just_before_work") > 2 * _SUSPICIOUS_BURST
    found = found.with_columns(got_in=got_in.fill_null(False))
    alone = pl.col("src_local") | pl.col("got_in")
    yield from _by_one_source(scene, found.filter(alone))
    yield from _from_the_internet(found.filter(~alone))


def _by_one_source(scene: Scene, sources: pl.DataFrame) -> Iterator[Sign]:
    for row in sources.iter_rows(named=True):
        src, dst, service = row["src"], row["dst"], _LOGINS[row["dst_port"]]
        fact = (
            f"{counted(row['guesses'], f'short {service} session')} within {lasting(row['last'] - row['first'])}, "
            f"up to {row['burst']:,} in ten minutes"
        )
        reasons = [Reason(fact, row["points"])]
        if row["got_in"]:
            reasons.append(Reason(f"then a session that moved {size(row['work'])}: a guess may have worked", 3))
        whom = f"at {scene.traffic.named(dst)}" if row["src_local"] else f"from {scene.text(src)}"
        yield Sign(
            "guessing",
            src if row["src_local"] else dst,
            dst if row["src_local"] else src,
            f"{service} password guessing {whom}",
            reasons,
            "T1110",
            "collective",
            between(src, dst) & (pl.col("dst_port") == row["dst_port"]),
            [f"tcp.port == {row['dst_port']}"],
        )


def _from_the_internet(sources: pl.DataFrame) -> Iterator[Sign]:
    targets = sources.group_by("dst", "dst_port").agg("src", pl.sum("guesses"), pl.max("points", "burst"))
    for row in targets.iter_rows(named=True):
        service = _LOGINS[row["dst_port"]]
        fact = (
            f"{counted(row['guesses'], f'short {service} session')} from {counted(len(row['src']), 'source')}, up to "
            f"{row['burst']:,} from one in ten minutes; none was followed by a long session"
        )
        yield Sign(
            f"guessed at {row['dst_port']}",
            row["dst"],
            None,
            f"Failed {service} password guessing from the Internet",
            [Reason(fact, min(row["points"], MOST_POINTS_FOR_FAILING_FROM_OUTSIDE))],
            "T1110",
            "collective",
            (pl.col("dst") == row["dst"]) & (pl.col("dst_port") == row["dst_port"]) & pl.col("src").is_in(row["src"]),
            [f"tcp.port == {row['dst_port']}"],
        )
