"""What is known of a name by itself: whose it is, whether that site is established, and how it looks."""

from functools import cache

import polars as pl

from tocsin.links import scoring
from tocsin.links.link import Link, parse_or_none, registrable_domain
from tocsin.links.platforms import Platform
from tocsin.links.scoring.model import LinkModel
from tocsin.models import modelfile

LOCAL_NAME = r"^[^.]*$|\.(arpa|local|lan|home|internal|localdomain|corp)$"
_NAMES_AT_ONCE = 4096
# Machines call these all day and people never link to them, so the link model has not seen them.
INFRASTRUCTURE = frozenset(
    """windowsupdate.com msftncsi.com msftconnecttest.com msedge.net msauth.net msftauth.net office.net windows.com
    windows.net microsoftonline.com msocsp.com gvt1.com gvt2.com gvt3.com gstatic.com googlevideo.com ytimg.com
    ggpht.com 1e100.net pki.goog dns.google doubleclick.net googlesyndication.com googletagmanager.com mzstatic.com
    aaplimg.com apple-dns.net cdn-apple.com apple-cloudkit.com icloud-content.com fbcdn.net whatsapp.net twimg.com
    nflxvideo.net scdn.co cloudflare-dns.com quad9.net nextdns.io opendns.com lencr.org digicert.com sectigo.com
    usertrust.com globalsign.com mozilla.net mozgcp.net mozaws.net firefox.com canonical.com snapcraft.io ntp.org
    steamserver.net steamcontent.com a2z.com amazontrust.com bing.com googleapis.com live.com""".split()  # noqa: SIM905
)
_SCHEMA = {
    "name": pl.String,
    "site": pl.String,
    "label": pl.String,
    "established": pl.Boolean,
    "dynamic": pl.Boolean,
    "log_odds": pl.Float64,
}


@cache
def _link_model() -> LinkModel:
    return LinkModel.from_model(modelfile.load(scoring.SHIPPED))


def owners(names: pl.Series) -> pl.DataFrame:
    """Each distinct public `name` with its registered domain as `site`. Unlike a host's name, it may hold any text."""
    frame = names.unique().drop_nulls().to_frame("name").with_columns(text=pl.col("name").cast(pl.String))
    frame = frame.filter(~pl.col("text").str.contains(LOCAL_NAME))
    tails = frame["text"].str.extract(r"((?:[^.]+\.){0,5}[^.]+)$")
    registered = {tail: registrable_domain(tail) for tail in tails.unique().drop_nulls()}
    return frame.select("name", site=tails.replace(registered)).drop_nulls()


def _standing(link: Link, is_established: bool) -> bool | None:
    if link.platform in (Platform.PAGES, Platform.SHORTENER) or link.suffix in INFRASTRUCTURE:
        return None
    return is_established or link.site in INFRASTRUCTURE


def describe(names: pl.Series) -> pl.DataFrame:
    """A row for each distinct `name` that is a public domain.

    `site` is what one owner controls, and `label` is the part of it that the owner chose, unless a host may have.
    `dynamic` means a name from a provider of dynamic DNS. `established` is null for a well-known place where strangers
    publish, which is neither a good sign nor a bad one. `log_odds` are the link model's.
    """
    distinct = names.unique().drop_nulls().cast(pl.String)
    parsed = {
        name: parse_or_none(f"http://{name}/") for name in distinct.filter(~distinct.str.contains(LOCAL_NAME)).sort()
    }
    # A name that parses to another host, as one with a slash or an @ in it does, is not a domain.
    links = [link for name, link in parsed.items() if link and link.host == name and link.name and not link.is_address]
    frames = [pl.DataFrame(schema=_SCHEMA)]
    for start in range(0, len(links), _NAMES_AT_ONCE):
        batch = links[start : start + _NAMES_AT_ONCE]
        reading = _link_model().read(batch)
        columns = (
            [link.host for link in batch],
            [link.site for link in batch],
            [None if link.platform is Platform.HOSTING else link.name for link in batch],
            list(map(_standing, batch, reading.established.tolist(), strict=True)),
            [link.platform is Platform.DYNAMIC_DNS for link in batch],
            reading.log_odds,
        )
        frames.append(pl.DataFrame(dict(zip(_SCHEMA, columns, strict=True)), _SCHEMA))
    return pl.concat(frames)
