"""DNS tunnels: ever new names under one domain, which carry data to its name server."""

from collections.abc import Iterator

import polars as pl

from tocsin.detectors.network.judging import sites
from tocsin.detectors.network.judging.signs.lookups import lookups_by, without_forwarders
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import LEAST_POINTS, Sign, doublings, ramp
from tocsin.findings import Reason
from tocsin.phrases import counted, lasting, size

_BURST_SECONDS = 600
_ORDINARY_BURST = 250
_ORDINARY_TOTAL = 2500
# So many characters are a machine's name, and no data.
_PLAIN_CHARACTERS = 8
_MOST_POINTS = 13
_SHOWN_CHARACTERS = 70
# A blocklist is asked about an address by writing it backwards.
_REVERSED_ADDRESS = r"^(\d{1,3}\.){4}|^([0-9a-f]\.){32}"
# Virus scanners and mail filters send their makers hashes and domains in this way, by design.
_REPUTATION_SERVICES = """sophosxl.net sophosxl.com mcafee.com trendmicro.com e5.sk spamhaus.org spamhaus.net surbl.org
    uribl.com cymru.com senderbase.org barracudabrts.com spameatingmonkey.net""".split()  # noqa: SIM905


def find(scene: Scene) -> Iterator[Sign]:
    if scene.lookups.is_empty():
        return
    lookups = scene.lookups.filter(~pl.col("site").is_in([*sites.INFRASTRUCTURE, *_REPUTATION_SERVICES]))
    # A name whose address the host then went to was asked for that address.
    used = scene.traffic.seen.answers.lazy().join(scene.calls.select("src", "dst"), on=["src", "dst"], how="semi")
    names = (
        lookups.lazy()
        .join(used.select("src", "name"), on=["src", "name"], how="anti")
        .group_by("src", "site", text=pl.col("name").cast(pl.String).str.replace(_REVERSED_ADDRESS, ""))
        .agg(pl.min("start", "dst"))
        .with_columns(length=pl.col("text").str.len_bytes().cast(pl.Int64) - pl.col("site").str.len_bytes() - 1)
        .with_columns(carried=(pl.col("length") - _PLAIN_CHARACTERS).clip(0))
        .filter(pl.col("carried").sum().over("src", "site") > _ORDINARY_BURST)
        .sort("start", "text")
    )
    burst = (pl.col("start") - pl.min("start").over("src", "site")) // _BURST_SECONDS
    domains = names.with_columns(burst=burst).with_columns(burst=pl.sum("carried").over("src", "site", "burst"))
    totals = domains.group_by("src", "site").agg(
        pl.max("burst"),
        pl.sum("carried", "length"),
        names=pl.len(),
        example=pl.col("text").get(pl.col("length").arg_max()),
        first=pl.min("start"),
        last=pl.max("start"),
        resolvers=pl.col("dst").unique(),
    )
    amount = pl.max_horizontal(pl.col("burst") / _ORDINARY_BURST, pl.col("carried") / _ORDINARY_TOTAL)
    points = (2 * doublings(amount, 1) * ramp(pl.col("names"), 5, 25)).clip(0, _MOST_POINTS)
    found = totals.with_columns(points=points).filter(pl.col("points") >= LEAST_POINTS).collect()
    for (site,), askers in found.partition_by("site", as_dict=True).items():
        for row in without_forwarders(askers.to_dicts(), "carried", scene):
            example = (
                row["example"]
                if len(row["example"]) <= _SHOWN_CHARACTERS
                else "…" + row["example"][-_SHOWN_CHARACTERS:]
            )
            fact = (
                f"{counted(row['names'], 'different name')} under {site} carried {size(row['length'])} of text "
                f"within {lasting(row['last'] - row['first'])}, such as {example}"
            )
            yield Sign(
                "tunnel",
                row["src"],
                None,
                f"DNS tunnel through {site}",
                [Reason(fact, row["points"])],
                "T1071.004",
                "collective",
                lookups_by(row),
                ["dns"],
                domain=str(site),
                site=str(site),
                events=[(row["first"], f"first look-up under {site}"), (row["last"], f"last new name under {site}")],
            )
