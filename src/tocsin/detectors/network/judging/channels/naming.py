"""What names, certificates and requests say about each host's use of a server."""

from dataclasses import dataclass

import polars as pl

from tocsin.detectors.network.judging import sites
from tocsin.detectors.network.reading.sightings import ADDRESS, Sightings

SERVICE = ("src", "dst", "dst_port")
# What OpenSSL and the common set-up scripts fill in when nobody answers their questions.
_DEFAULT_CERTIFICATE = (
    r"(?i)Internet Widgits|Some-?State|SomeOrganization|Default (City|Company)|My Company|snakeoil"
    r"|CN=(localhost|(www\.)?example\.(com|org|net))\b"
)
# Sensors start and stop their logs a little apart.
_SLACK_SECONDS = 600
# A program that was just fetched calls home within this time.
_FIRST_RUN_SECONDS = 600
COUNTS = ("requests", "posts", "bare_requests", "bare_hellos", "named_hellos", "programs")
NAMELESS = {
    **dict.fromkeys(COUNTS, pl.lit(0)),
    **dict.fromkeys(("name", "site", "label", "subject", "agent"), pl.lit(None, pl.String)),
    **dict.fromkeys(("obscure", "established", "dynamic", "rare_agent", "is_default", "after_download"), pl.lit(False)),
    **dict.fromkeys(("unnamed", "log_odds"), pl.lit(0.0)),
}
"""What `Naming.added_to` adds, where the recording has no names."""


@dataclass(frozen=True)
class Naming:
    """`services` has a row for each `SERVICE` with a session, and `answers` for each address that was looked up."""

    services: pl.DataFrame
    answers: pl.DataFrame
    own_answers: pl.DataFrame
    answered: tuple[float, float] | None
    greeted: tuple[float, float] | None

    @classmethod
    def of(cls, seen: Sightings) -> Naming | None:
        if seen.sessions.is_empty() and seen.answers.is_empty():
            return None
        text = pl.col("name").cast(pl.String)
        is_request, is_named = pl.col("method").is_not_null(), pl.col("is_named")
        sessions = seen.sessions.with_columns(is_named=~text.str.contains(ADDRESS).fill_null(True))
        subject = pl.col("subject").cast(pl.String)
        certificates = sessions.select("subject", "issuer").unique().drop_nulls("subject")
        certificates = certificates.filter(
            (pl.col("subject") == pl.col("issuer")) | subject.str.contains(_DEFAULT_CERTIFICATE)
        )
        own_made = sessions.join(certificates, on=["subject", "issuer"], how="semi", nulls_equal=True)
        services = sessions.group_by(SERVICE).agg(
            requests=is_request.sum(),
            posts=(pl.col("method") == "POST").sum(),
            bare_requests=(is_request & ~is_named).sum(),
            bare_hellos=(~is_request & ~is_named).sum(),
            named_hellos=(~is_request & is_named).sum(),
            programs=pl.col("is_program").sum(),
            fetched_at=pl.col("start").filter("is_program").min(),
        )
        for facts in (
            _commonest(sessions.filter(is_named), SERVICE, "name").rename({"name": "claimed"}),
            _commonest(sessions, SERVICE, "agent"),
            _commonest(own_made, SERVICE, "subject"),
        ):
            services = services.join(facts, on=SERVICE, how="left")
        first_answers = seen.answers.group_by("dst").agg(looked_up_at=pl.min("start"))
        return cls(
            services,
            first_answers.join(_commonest(seen.answers, ("dst",), "name"), on="dst"),
            _commonest(seen.answers, ("src", "dst"), "name").rename({"name": "asked"}),
            _period(seen.answers),
            _period(sessions.filter(~is_request, is_named)),
        )

    def added_to(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """`pairs` have `SERVICE`, the times `first` and `last`, and `begun`: whether any flow was seen to begin."""
        pairs = pairs.join(self.services, on=SERVICE, how="left").join(self.answers, on="dst", how="left")
        pairs = pairs.join(self.own_answers, on=["src", "dst"], how="left")
        pairs = pairs.with_columns(name=pl.coalesce("claimed", "asked", "name"))
        pairs = pairs.join(sites.describe(pairs["name"]), on="name", how="left")
        looked_up = (pl.col("looked_up_at") <= pl.col("last") + _SLACK_SECONDS).fill_null(False)
        # A missing name counts only where it would have been seen, and for half where look-ups were not recorded.
        has_sessions = pl.col("requests").is_not_null() | _during(self.greeted) & (pl.col("dst_port") == 443)
        would_show = pl.when(_during(self.answered)).then(1).otherwise(has_sessions / 2)
        # Anyone can send a famous name to their own server.
        is_borne_out = pl.col("subject").is_null() & (looked_up | ~_during(self.answered))
        trusted = pl.col("established").fill_null(False)
        known_agent = trusted.any().over("src", "agent") & pl.col("agent").is_not_null()
        downloads = pairs.filter(~pl.col("established").fill_null(pl.col("name").is_not_null()), pl.col("programs") > 0)
        downloads = downloads.select("src", downloaded_at="fetched_at").sort("downloaded_at")
        pairs = pairs.sort("first").join_asof(
            downloads,
            left_on="first",
            right_on="downloaded_at",
            by="src",
            tolerance=_FIRST_RUN_SECONDS,
            check_sortedness=False,
        )
        return pairs.with_columns(
            after_download=pl.col("downloaded_at").is_not_null(),
            unnamed=(~looked_up & pl.col("claimed").is_null() & pl.col("begun")) * would_show,
            is_default=pl.col("subject").str.contains(_DEFAULT_CERTIFICATE).fill_null(False),
            obscure=~pl.col("established").fill_null(True),
            established=trusted & is_borne_out,
            rare_agent=(pl.col("requests") > 0) & ~known_agent & ~trusted,
        )


def _commonest(frame: pl.DataFrame, key: tuple[str, ...], column: str) -> pl.DataFrame:
    counts = frame.drop_nulls(column).group_by(*key, column).len().cast({column: pl.String})
    return counts.sort("len", column, descending=[True, False]).unique(key, keep="first").drop("len")


def _period(frame: pl.DataFrame) -> tuple[float, float] | None:
    return frame.select(pl.min("start"), last=pl.max("start")).row(0) if frame.height else None


def _during(period: tuple[float, float] | None) -> pl.Expr:
    if period is None:
        return pl.lit(False)
    return (pl.col("last") >= period[0] - _SLACK_SECONDS) & (pl.col("first") <= period[1] + _SLACK_SECONDS)
