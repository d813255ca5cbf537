"""Bursts of look-ups for names that do not exist, as when malware runs through generated domains."""

from collections.abc import Iterator
from functools import cache

import polars as pl
from publicsuffixlist import PublicSuffixList

from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import LEAST_POINTS, Sign, doublings
from tocsin.findings import Reason

_BURST_SECONDS = 900
_ORDINARY_BURST = 4
# Where only the answers are known, repeats of one name cannot be told from different names.
_LOOKUPS_PER_NAME = 8
_LOCAL_ENDINGS = r"(?i)^[^.]*$|\.(arpa|local|lan|home|internal|localdomain|corp)\.?$"
_suffixes = cache(PublicSuffixList)


def find(scene: Scene) -> Iterator[Sign]:
    lookups = scene.traffic.lookups.filter(~pl.col("query").str.contains(_LOCAL_ENDINGS).fill_null(False))
    if lookups.is_empty():
        return
    # Search lists and blocklists fail under one domain. Generated names fail under many.
    domains = {name: _suffixes().privatesuffix(name) for name in lookups["query"].drop_nulls().unique()}
    lookups = lookups.with_columns(domain=pl.Series(map(domains.get, lookups["query"]), dtype=pl.String))
    bursts = lookups.group_by("src", burst=(pl.col("start") - scene.traffic.first) // _BURST_SECONDS).agg(
        lookups=pl.len(),
        domains=pl.col("domain").drop_nulls().n_unique(),
        nameless=pl.col("query").null_count(),
        examples=pl.col("query").drop_nulls().unique(maintain_order=True).head(3),
        first=pl.min("start"),
        last=pl.max("start"),
    )
    points = 2 * doublings(pl.col("domains") + pl.col("nameless") / _LOOKUPS_PER_NAME, _ORDINARY_BURST)
    worst = bursts.with_columns(points=points.clip(0, 11)).sort("points", "burst").unique("src", keep="last")
    for row in worst.filter(pl.col("points") >= LEAST_POINTS).iter_rows(named=True):
        fact = f"{row['lookups']:,} look-ups in 15 min were for names that do not exist"
        if row["domains"]:
            fact += f", under {row['domains']:,} domains such as {', '.join(row['examples'])}"
        in_burst = pl.col("start").is_between(row["first"] - 60, row["last"] + 1)
        yield Sign(
            "lookups",
            row["src"],
            None,
            "Burst of failed name look-ups",
            [Reason(fact, row["points"])],
            "T1568.002",
            "collective",
            (pl.col("src") == row["src"]) & (pl.col("dst_port") == 53) & in_burst,
            ["dns.flags.rcode == 3"],
        )
