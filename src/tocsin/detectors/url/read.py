"""Lists, tables, text and saved pages as batches of parsed links."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TYPE_CHECKING

import msgspec

from tocsin.detectors.base import Part
from tocsin.intake import limits
from tocsin.intake.layout import key
from tocsin.links.link import Link, NotALinkError, parse
from tocsin.links.tables import HEADINGS, SURE_LINK, link_column
from tocsin.links.text import links_in_text, without_json_escapes

if TYPE_CHECKING:
    import polars as pl

    from tocsin.links.page import Page
    from tocsin.links.scoring.judge import Scored

_LINKS_PER_BATCH = 4096
_NAMED_SKIPS = 10
_MOST_REMEMBERED = 200_000
_BETWEEN_LINKS = re.compile(r"[,;]?\s(?<=\S\s)\s*(?=h[tx]{2}ps?\[?:)", re.IGNORECASE)


@dataclass
class Links:
    """`page` is the saved page that they were found in; `cells` are other columns of their table, if asked for."""

    part: Part
    links: list[Link]
    page: Page | None = None
    cells: dict[str, list[str | None]] = field(default_factory=dict)
    is_aside: bool = False
    """They stand in a table, but not in its column of links."""
    scored: Scored | None = None


class _PageRecord(msgspec.Struct):
    html: str
    url: str | None = None
    label: bool | int | str | None = None


def read_links(part: Part, columns: Sequence[str] = ()) -> Iterator[Links]:
    """`columns` are read too, where a table has them. Without any, the links in its other columns are."""
    with part.reading():
        if part.format == "table":
            yield from _table(part, columns)
        else:
            yield from _READERS[part.format](part)


def _parsed(part: Part, texts: Iterable[tuple[int, str]], place: str) -> tuple[list[Link], list[int]]:
    """The links among numbered texts, with their numbers. The others are counted, and the first few named."""
    links, numbers, coverage = [], [], part.coverage
    for number, text in texts:
        try:
            links.append(parse(text))
            numbers.append(number)
        except NotALinkError as error:
            named = f"{place} {number} is {error}: {text[:80]}"
            coverage.skip(1, named if coverage.skipped < _NAMED_SKIPS else f"more {place}s are not links")
    coverage.read += len(links)
    if hidden := [link for link in links if link.only_host_known]:
        coverage.fall_short(f"{hidden[0].wrappers[-1]} hides where its links lead; only the domain it names was judged")
    _doubt_hosts(part, links)
    return links, numbers


def _doubt_hosts(part: Part, links: list[Link]) -> None:
    """Another code page would give other letters, and so another host."""
    guessed = [link for link in links if "xn--" in link.host and link.host not in link.given.lower()]
    if guessed and part.source.encoding_is_a_guess:
        part.coverage.fall_short(
            f"the encoding is uncertain ({part.source.encoding} was guessed), and so is the host of "
            f"{guessed[0].given[:80]}; save the file as UTF-8"
        )


def _apart(texts: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """A second link in a line or cell would otherwise pass as the path of the first."""
    for number, text in texts:
        if " " in text or not text.isprintable():
            yield from ((number, each) for each in _BETWEEN_LINKS.split(text))
        else:
            yield number, text


def _arguments(part: Part) -> Iterator[Links]:
    return _batches(part, enumerate(msgspec.json.decode(part.source.read_bytes(), type=list[str]), 1), "item")


def _list(part: Part) -> Iterator[Links]:
    lines = (
        (number, line) for number, line in enumerate(map(str.strip, part.source.lines()), 1) if line and line[0] != "#"
    )
    first = [line for line in islice(lines, 1) if key(line[1]) not in HEADINGS]
    return _batches(part, _apart(chain(first, lines)), "line")


def _batches(part: Part, texts: Iterator[tuple[int, str]], place: str) -> Iterator[Links]:
    while batch := list(islice(texts, _LINKS_PER_BATCH)):
        yield Links(part, _parsed(part, batch, place)[0])


def _text(part: Part) -> Iterator[Links]:
    """A file of no known format. Its links are all that prose holds, and only a part of anything else."""
    coverage, is_json = part.coverage, part.source.head_text.lstrip().startswith(("{", "["))
    seen: set[str] = set()
    for block in part.source.text_blocks(limits.MIB):
        found = dict.fromkeys(links_in_text(without_json_escapes(block) if is_json else block))
        fresh = [text for text in found if text not in seen]
        seen = set(found) if len(seen) > _MOST_REMEMBERED else seen | found.keys()
        yield from _batches(part, enumerate(fresh, coverage.read + coverage.skipped + 1), "link")
    if not coverage.read and not coverage.skipped:
        coverage.kind = None
        if coverage.status == "assessed":
            part.pass_over("it holds no link, and nothing else to judge")
    elif coverage.status == "unassessed":
        coverage.note("only the links in it were judged")


def _table(part: Part, columns: Sequence[str]) -> Iterator[Links]:
    from tocsin.intake.tables import table_batches

    found = link_column(part.source)
    assert found is not None
    layout, column = found
    present = {wanted: name for wanted in columns if (name := layout.find(wanted))}
    if not present:
        part.coverage.note(f"links were read from the column {column}")
    done = 0
    for table in table_batches(part.source, layout, part.coverage, {column, *present.values()} if columns else None):
        for rows in table.iter_slices(_LINKS_PER_BATCH):
            cells = ((number, text) for number, text in enumerate(rows[column].to_list(), done + 1) if text)
            links, numbers = _parsed(part, _apart(cells), "row")
            kept = [number - done - 1 for number in numbers] if present else []
            yield Links(
                part, links, cells={wanted: rows[name].gather(kept).to_list() for wanted, name in present.items()}
            )
            if not columns and (others := _in_other_cells(rows, column, done + 1)):
                part.coverage.note("links in its other columns were judged too")
                yield Links(part, _parsed(part, others, "row")[0], is_aside=True)
            done += len(rows)


def _in_other_cells(rows: pl.DataFrame, column: str, first: int) -> list[tuple[int, str]]:
    """Such as a referrer or a comment, by row number. A bare host there mostly repeats the row's own link."""
    return list(
        dict.fromkeys(
            (first + at, link)
            for cells in rows.drop(column)
            for at in cells.str.contains(r"//|:\]").arg_true().to_list()
            for link in links_in_text(cells[at])
            if SURE_LINK.match(link) and link != rows[at, column]
        )
    )


def _page(part: Part) -> Iterator[Links]:
    from tocsin.links.page import LARGEST, Page, links_of

    page = Page.saved(part.source.read_text(LARGEST))
    targets: dict[str, list[str]] = {}
    for target, text in page.links():
        targets.setdefault(target, []).append(text)
    links, faults = links_of(targets)
    part.coverage.read += 1 + len(links)
    for fault in faults:
        part.coverage.fall_short(fault)
    part.coverage.skipped += len(faults)
    _doubt_hosts(part, links)
    if page.is_built_by_script:
        part.coverage.fall_short("the page is little but a script, and tocsin does not judge scripts")
    elif page.has_scripts:
        part.coverage.note("the page's scripts were not run, so what they would show or fetch is unknown")
    yield Links(part, links, page)


def _pages(part: Part) -> Iterator[Links]:
    """JSON Lines of pages, for training."""
    from tocsin.links.link import parse_or_none
    from tocsin.links.page import Page

    for number, line in enumerate(part.source.lines(), 1):
        try:
            record = msgspec.json.decode(line, type=_PageRecord) if line.strip() else None
        except msgspec.DecodeError as error:
            part.coverage.skip(1, f"line {number} is no page: {error}")
            continue
        if record:
            part.coverage.read += 1
            page = Page(record.html, parse_or_none(record.url or ""))
            yield Links(part, [], page, {"label": [None if record.label is None else str(record.label)]})


_READERS = {"arguments": _arguments, "list": _list, "text": _text, "page": _page, "pages": _pages}
