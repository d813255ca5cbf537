"""Links and saved pages."""

from pathlib import Path
from typing import Annotated

from msgspec import Struct

from tocsin.detectors.kind import Kind
from tocsin.links.options import ListOptions
from tocsin.links.scoring import SHIPPED
from tocsin.options import Flag, Reach


class LinkOptions(Struct, frozen=True):
    ranking: Annotated[str | None, Flag("Links: a ranking of domains by popularity.", "FILE", Reach.FEATURES)] = None
    online: Annotated[
        bool, Flag("Links: visit them, and look up DNS and RDAP.", None, Reach.FEATURES, intrusive=True)
    ] = False


KIND = Kind(
    package=__name__,
    finding="link",
    record="link",
    unit="link",
    options=(ListOptions, LinkOptions),
    takes_links=True,
    reads_others=True,
    looks_ahead=True,
    # Requests have limits of their own.
    is_untimed=lambda options: options.of(LinkOptions).online,
    shipped={"page": Path(__file__).parent / "pages" / "page.model", "url": SHIPPED},
    learns_from_verdicts=True,
    ecs_categories=("threat",),
    ecs_type="indicator",
    ecs_fields=lambda one: {
        "url": {"original": one.subject, "full": one.details["url"], "domain": one.details["host"]}
    },
)
