"""The terms of the model of channels. A channel's points are the sum of each term times its learned weight.

No term falls as its evidence grows, and no weight may change its sign, so the model is monotone.
"""

from typing import NamedTuple

import polars as pl

from tocsin.detectors.network.judging import services
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import IS_TCP, OUTBOUND, UNUSUAL_PORT, doublings, ramp

_FEWEST_CALLS = 8
_HALF_AN_HOUR = 1800
# Past some hundreds of calls, more say no more.
_MOST_HABIT = 6
HABITS = ("regular", "retries", "open", "polling")


class Term(NamedTuple):
    """`prior` is the weight that fitting starts from and is drawn back to. `reason` is filled in from the channel."""

    value: pl.Expr
    prior: float
    reason: str


def _any(count: str) -> pl.Expr:
    return pl.col(count).fill_null(0) > 0


_RHYTHMIC = ramp(pl.col("regular"), 0, 2) * (1 - pl.col("refused"))
_UNVOUCHED = OUTBOUND * (1 - pl.col("established"))
_STRANGE = OUTBOUND * pl.max_horizontal(pl.col("unnamed").ceil(), "obscure")

TERMS = {
    "habit": Term(pl.max_horizontal(HABITS), 1, ""),
    "failing": Term(pl.col("refused"), 2.5, "{failures:,} of {calls:,} attempts were refused or unanswered"),
    "odd_port": Term(
        OUTBOUND & UNUSUAL_PORT & ~pl.col("in_swarm"), 2.5, "{service} is not that of an everyday service"
    ),
    # A sensor that loses a connection's first packet cannot tell its protocol either, so one is not enough.
    "disguised": Term(
        (pl.col("knows_services") & IS_TCP & pl.col("dst_port").is_in(services.WEB) & ~pl.col("recognised"))
        * ramp(pl.col("opened"), 1, 3),
        2,
        "data passed on {service} that was neither HTTP nor TLS",
    ),
    "uniform": Term(
        _RHYTHMIC * ramp(pl.col("size_spread"), 0.3, 0.1) * _any("opened"),
        1.5,
        "each call sends about the same, {sent}",
    ),
    # Timers are exact. Calls that are regular but never exact were spread on purpose.
    "jittered": Term(
        _RHYTHMIC * ramp(pl.col("jitter"), 0.02, 0.05) * (pl.col("interval").fill_null(0) > 20),
        1,
        "the interval varies as if on purpose, where a timer would be exact",
    ),
    "frequent": Term(
        _RHYTHMIC * ramp(pl.col("interval").log(2), 7, 4), 1, "it calls far more often than a check for updates would"
    ),
    "rotating": Term(
        (doublings(pl.col("servers").list.len(), 1) / 2).clip(0, 1) * (1 - pl.col("obscure")),
        0.5,
        "the calls rotate over {server_count:,} servers",
    ),
    "unnamed": Term(OUTBOUND * pl.col("unnamed"), 2.5, "no name was seen for the server, in a look-up or a request"),
    "kept_up": Term(
        OUTBOUND * pl.col("unnamed") * ramp(pl.max_horizontal(HABITS), 1, 4),
        1,
        "ordinary programs look up a server that they use this much",
    ),
    "obscure": Term(OUTBOUND * pl.col("obscure"), 1, "{site} is not an established site"),
    "lure": Term(
        pl.col("obscure") * ramp(pl.col("log_odds"), -4, 2),
        1,
        "the link model finds {name} like the names of bad sites",
    ),
    "generated": Term(pl.col("obscure") * ramp(pl.col("generated"), -2, 0), 2.5, "{site} looks made up by a program"),
    "dynamic": Term(pl.col("obscure") * pl.col("dynamic"), 1.5, "{site} is a name from a provider of dynamic DNS"),
    "no_server_name": Term(
        _STRANGE * _any("bare_hellos") * ~_any("named_hellos"), 0.5, "TLS was opened with no server name"
    ),
    "self_signed": Term(
        _UNVOUCHED * pl.col("subject").is_not_null(), 2.5, "the certificate is self-signed or a default: {subject}"
    ),
    "default_certificate": Term(
        _UNVOUCHED * pl.col("is_default"), 2, "the certificate has a set-up tool's sample values in place of an owner"
    ),
    "bare_address": Term(
        OUTBOUND & _any("bare_requests") & pl.col("name").is_null(), 1.5, "HTTP requests give an address as their host"
    ),
    "rare_agent": Term(_STRANGE * pl.col("rare_agent"), 1, "{agent}"),
    "posts": Term(
        _STRANGE * doublings(pl.col("posts") + 1, 1).clip(0, 3) / 3 * ramp(pl.col("sent").log(2), 17, 13),
        2,
        "{posts:,} of {requests:,} requests are small POSTs",
    ),
    "program": Term(_STRANGE * _any("programs") * (1 + _any("bare_requests")), 1.5, "a program was fetched from it"),
    "after_download": Term(
        _STRANGE * pl.col("after_download"),
        1.5,
        "it began minutes after the host fetched a program from an unknown place",
    ),
    "established": Term(pl.col("established"), -2, "but {site} is an established site"),
    "bulky": Term(
        ramp(pl.col("received").log(2), 14, 17) * _UNVOUCHED, -1, "but the answers are as large as downloads"
    ),
    "internal": Term(pl.col("src_local") & pl.col("dst_local"), -4, "but both ends are local"),
}


def with_terms(channels: pl.DataFrame, scene: Scene) -> pl.DataFrame:
    """Adds a column for each of `HABITS`, and `term_NAME` for each of `TERMS`."""
    in_swarm = pl.col("in_swarm")
    refused = ramp(pl.col("failures") / pl.col("calls"), 0.1, 0.5) * ramp(pl.col("failures"), 1, 5) * ~in_swarm
    # At random times the typical gap is 70% off the median; calls with ±50% of jitter are 25% off.
    regular = ramp(pl.col("jitter"), 0.5, 0.27) * pl.when(in_swarm).then(0.5).otherwise(1)
    lasts = pl.max_horizontal(ramp(pl.col("span"), 120, 900), ramp(pl.col("calls"), 30, 120))
    # Parallel connections add up to more time than has passed.
    held_open = pl.max_horizontal("longest", pl.col("connected") / pl.max_horizontal(1, pl.col("flows") / 16))
    # A line is held to one place. Only calls rotate.
    is_one_place = (pl.col("servers").list.len() == 1) | (pl.col("obscure") > 0)
    channels = channels.with_columns(
        scene.learned.generated(channels["label"]),
        refused=refused,
        regular=(doublings(pl.col("calls"), _FEWEST_CALLS) * regular * lasts).clip(0, _MOST_HABIT),
        retries=(doublings(pl.col("failures"), _FEWEST_CALLS) * refused * lasts).clip(0, _MOST_HABIT),
        open=doublings(held_open, _HALF_AN_HOUR).clip(0, 4) * is_one_place,
        polling=doublings(pl.col("polls"), 2 * _FEWEST_CALLS).clip(0, 4) * is_one_place * ~in_swarm,
        knows_services=scene.survey.knows_services,
    )
    return channels.with_columns(
        term.value.cast(pl.Float64).fill_nan(0).fill_null(0).alias(f"term_{name}") for name, term in TERMS.items()
    )


def points(weights: dict[str, float]) -> pl.Expr:
    return pl.sum_horizontal(pl.col(f"term_{name}") * weight for name, weight in weights.items())
