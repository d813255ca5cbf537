"""CSV of the outside links, domains, addresses and hashes of flagged findings, as `--block` reads it.

Values are not defanged, since they are for other tools.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import IO

from tocsin.findings import Finding, Record
from tocsin.render.inert import as_cell
from tocsin.scanner import sides

_HASHES = {32: "md5", 40: "sha1", 64: "sha256"}
# Names come from hostile logs, and what is no name must not reach a spreadsheet or a firewall.
_NAME = re.compile(r"\w[\w.-]*")


def write(records: Iterable[Record], out: IO[str]) -> None:
    writer = csv.writer(out, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(("type", "value", "finding", "verdict"))
    written = set()
    for finding in records:
        if isinstance(finding, Finding) and finding.flagged:
            for type, value in _indicators(finding):
                if (type, value) not in written:
                    written.add((type, value))
                    writer.writerow((type, as_cell(value), finding.id, finding.verdict))


def _indicators(finding: Finding) -> Iterator[tuple[str, str]]:
    if link := finding.details.get("url"):
        yield "url", link
    yield from (
        ("domain", name) for name in sides.outside_domains(finding) if _NAME.fullmatch(name) and _is_one_owners(name)
    )
    yield from (("address", address) for address in sides.outside_addresses(finding))
    yield from ((_HASHES[len(digest)], digest) for digest in finding.entities.hashes if len(digest) in _HASHES)


def _is_one_owners(name: str) -> bool:
    """Blocking a shortener or a site of shared pages would block everyone on it."""
    from tocsin.links.link import parse_or_none
    from tocsin.links.platforms import Platform

    link = parse_or_none(f"http://{name}/")
    return link is not None and link.platform not in (Platform.SHORTENER, Platform.PAGES)
