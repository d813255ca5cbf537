"""The options of every kind that can hold a link, a name or a hash."""

from typing import Annotated

from msgspec import Struct

from tocsin.options import Flag, Reach


class ListOptions(Struct, frozen=True):
    allow: Annotated[tuple[str, ...], Flag("Links, domains, addresses or SHA-256 hashes never to flag.", "FILE")] = ()
    block: Annotated[
        tuple[str, ...], Flag("Links, domains, addresses, networks or hashes always to flag.", "FILE", Reach.FEATURES)
    ] = ()
    protect: Annotated[tuple[str, ...], Flag("Flag look-alikes of this domain.", "DOMAIN")] = ()
