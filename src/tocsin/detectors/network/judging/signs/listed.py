"""The user's lists: contact with what is blocked, and silence about what is allowed."""

from collections.abc import Callable, Iterator

import polars as pl

from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import Sign, contacts, with_peers
from tocsin.findings import Reason
from tocsin.links.lists import Listing, Lists
from tocsin.phrases import counted

POINTS = 20.0


def find(scene: Scene) -> Iterator[Sign]:
    if not (lists := scene.lists):
        return
    traffic, seen = scene.traffic, scene.traffic.seen
    by_address = _entries(
        pl.int_range(len(traffic.addresses), dtype=pl.UInt32, eager=True),
        lambda code: lists.find_address(scene.text(code)),
    )
    link = pl.concat_str(
        pl.col("name").cast(pl.String), pl.col("uri").str.replace(r"^\w+://[^/]*", "").fill_null("/"), separator=" "
    )
    sessions = seen.sessions.with_columns(link=link)

    def by_link(text: str) -> Listing | None:
        name, _, rest = text.partition(" ")
        return lists.find_name(name, rest)

    def matching(frame: pl.DataFrame, column: str, what: str, entries: pl.DataFrame) -> pl.DataFrame:
        found = frame.join(entries.rename({"value": column}), on=column)
        return found.select("start", "src", "dst", "entry", what=pl.lit(what))

    def looked_up(
        frame: pl.DataFrame, column: str, what: str, look_up: Callable[[str], Listing | None]
    ) -> pl.DataFrame:
        return matching(frame, column, what, _entries(frame[column], look_up))

    met = pl.concat(
        [
            *(matching(scene.flows, side, "connection", by_address) for side in ("src", "dst")),
            *(matching(seen.alerts, side, "alert", by_address) for side in ("src", "dst")),
            matching(seen.answers, "dst", "DNS answer", by_address),
            matching(sessions, "dst", "request", by_address),
            looked_up(seen.lookups, "name", "DNS message", lists.find_name),
            looked_up(seen.answers, "name", "DNS answer", lists.find_name),
            looked_up(sessions, "link", "request", by_link),
            looked_up(sessions, "certificate", "certificate", lists.find_hash),
            looked_up(seen.files, "hash", "file", lists.find_hash),
        ]
    )
    # The resolver of a look-up is a bystander.
    met = met.with_columns(is_bystander=pl.col("what") == "DNS message").unique()
    for row in contacts(met, traffic.local, "entry", [pl.col("what").value_counts()]).iter_rows(named=True):
        entry = row["entry"]
        tally = ", ".join(sorted(counted(each["count"], each["what"]) for each in row["what"]))
        listing = Listing(blocked=True, entry=entry)
        yield Sign(
            "blocked",
            row["host"],
            None,
            f"Contact with blocked {entry}",
            [Reason(f"{listing.reason}: {tally}", POINTS)],
            None,
            "point",
            with_peers(row),
            servers=row["peers"],
            domain=entry if lists.find_name(entry) and not lists.find_address(entry) else None,
            told_by=entry,
            events=[(time, f"contact with blocked {entry}") for time in sorted({row["first"], row["last"]})],
        )


def _entries(values: pl.Series, look_up: Callable[..., Listing | None]) -> pl.DataFrame:
    distinct = values.unique().drop_nulls()
    entries = [listing.entry if listing and listing.blocked else None for listing in map(look_up, distinct)]
    return pl.DataFrame({"value": distinct, "entry": pl.Series(entries, dtype=pl.String)}).drop_nulls()


def is_allowed(sign: Sign, scene: Scene, lists: Lists) -> bool:
    """Only if all of its peers are. An allowed name counts where it is the name of the one peer or of their site."""
    peers = sign.servers or ([] if sign.peer is None else [sign.peer])
    name = (sign.domain if len(peers) <= 1 or sign.site else None) or ""
    listings = [lists.find_address(scene.text(peer)) or lists.find_name(name) for peer in peers] or [
        lists.find_name(name)
    ]
    return sign.name != "blocked" and all(listing and not listing.blocked for listing in listings)
