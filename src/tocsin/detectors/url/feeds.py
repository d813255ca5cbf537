"""The user's labelled links, pages or UCI table as a dataset."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tocsin.detectors.base import Part
from tocsin.detectors.learning.labels import HARMLESS_WORDS, clean_labels, harmless_label
from tocsin.detectors.learning.trainer import TrainOptions, recordings_of, require_read
from tocsin.detectors.url.features import uci
from tocsin.detectors.url.pages.page_model import signs
from tocsin.detectors.url.read import read_links
from tocsin.errors import TocsinError
from tocsin.intake.arff import arff_batches
from tocsin.intake.layout import find_layout
from tocsin.intake.tables import numbers, read_table
from tocsin.intake.times import parse_times
from tocsin.learn.data.dataset import Dataset
from tocsin.learn.data.splits import identities
from tocsin.links.scoring.inputs import path_text
from tocsin.links.scoring.model import CLASSES

_PHISHING_WORDS = frozenset({"phishing", "phish", "phishy", "malicious", "bad", "blocklist", "fraud", "scam"})


class _Example(NamedTuple):
    subject: Any
    """A link, or a page's signs."""
    source: str
    label: str | None
    site: str
    identity: str
    group: str | None = None
    time: str | None = None
    date: str | None = None


def load_feeds(inputs: Sequence[str], options: TrainOptions) -> Dataset:
    """Rows are objects: the link or the page's signs, the file's name and the date. For UCI they are a frame."""
    with recordings_of("url", inputs, options) as recordings:
        parts = [part for recording in recordings for part in recording.parts]
        if options.features == "uci" and "having_ip_address" in parts[0].source.head_text.lower():
            return _uci_table(parts, options)
        examples = [example for part in parts for example in _examples(part, options)]
        notes = require_read(part.settle() for part in parts)
    if not examples:
        raise TocsinError(
            f"{', '.join(inputs)}: there are no {'pages' if options.features == 'page' else 'links'} in it"
        )
    subjects, sources, labels, sites, contents, groups, times, dates = zip(*examples, strict=True)
    rows: Any = np.stack([np.fromiter(column, object, len(examples)) for column in (subjects, sources, dates)], axis=1)
    if options.features == "uci":
        rows = pl.DataFrame(list(map(uci.address_features, subjects))).select(
            _uci_columns(options, uci.VIEWS["address"])
        )
    dataset = Dataset(rows, _classes(labels, options), CLASSES[0], notes=notes, grouped_by=options.group or "site")
    dataset.groups = (
        pl.Series(groups if options.group else sites, dtype=pl.String).fill_null("").rank("dense").to_numpy()
    )
    digests = (hashlib.blake2b(content.encode(), digest_size=8).digest() for content in contents)
    dataset.identities = np.frombuffer(b"".join(digests), "<u8")
    if options.time:
        moments = parse_times(pl.Series(options.time, times, pl.String), options.scan.timezone, options.scan.dates)
        if moments.has_nulls():
            raise TocsinError(f"{sources[moments.is_null().arg_true()[0]]}: some rows have no time in {options.time!r}")
        dataset.times = np.asarray(moments.to_physical())
    return dataset


def _examples(part: Part, options: TrainOptions) -> Iterator[_Example]:
    name, column = part.source.name, options.label or "label"
    for batch in read_links(part, [*filter(None, (column, options.group, options.time)), "date"]):
        is_page = options.features == "page"
        count = int(batch.page is not None) if is_page else len(batch.links) * (batch.page is None)
        if missing := [each for each in (options.group, options.time) if count and each and each not in batch.cells]:
            raise TocsinError(f"{name}: there is no column {missing[0]!r}")
        labels = batch.cells.get(column) or [_label_in_name(name, column, options) if count else None] * count
        if is_page and batch.page:
            address = batch.page.address
            yield _Example(
                signs(batch.page), name, labels[0], address.site if address else batch.page.html, batch.page.html
            )
        elif count:
            others = (batch.cells.get(each or "", [None] * count) for each in (options.group, options.time, "date"))
            for link, label, group, time, date in zip(batch.links, labels, *others, strict=True):
                content = f"{link.host.removeprefix('www.')}/{path_text(link)}"
                yield _Example(link, name, label, link.site, content, group, time, date)


def _label_in_name(name: str, column: str, options: TrainOptions) -> str:
    """The file's own name, or else the nearest folder's, can say what all of it is. A feed to adapt on is phishing."""
    for piece in reversed(re.split(r"[/\\!]", name.lower())):
        words = set(re.findall(r"[a-z]+", piece))
        is_phishing, is_legitimate = (
            bool(words & _PHISHING_WORDS),
            bool(words & (HARMLESS_WORDS - {"no", "ok", "false"})),
        )
        if is_phishing != is_legitimate:
            return CLASSES[is_phishing]
    if options.start and not options.label:
        return CLASSES[1]
    raise TocsinError(
        f"{name}: it has no column {column!r}; name the label column with --label, or put the file in a folder named "
        "phishing or legitimate"
    )


def _classes(labels: Sequence[str | None], options: TrainOptions) -> np.typing.NDArray[np.str_]:
    """Each feed may spell its labels in its own way."""
    written = clean_labels(pl.Series(options.label or "label", labels, pl.String))
    spellings, codes = np.unique(written, return_inverse=True)
    if options.normal and options.normal != CLASSES[0]:
        harmless = {harmless_label(spellings, options.normal), CLASSES[0]}
    else:
        harmless = {each for each in spellings.tolist() if each.lower() in HARMLESS_WORDS or each == "0"}
        if "-1" in spellings or not (harmless or {each.lower() for each in spellings} <= _PHISHING_WORDS | {"1"}):
            raise TocsinError(f"which of the labels ({', '.join(spellings[:8])}) is legitimate? Name it with --normal")
    return np.where(np.isin(spellings, list(filter(None, harmless)))[codes], *CLASSES)


def _uci_columns(options: TrainOptions, available: Sequence[str]) -> list[str]:
    if unknown := [view for view in options.views if view not in uci.VIEWS]:
        raise TocsinError(f"there is no view {unknown[0]!r} of the UCI features; choose from {', '.join(uci.VIEWS)}")
    wanted = [name for view in options.views or ("address",) for name in uci.VIEWS[view]]
    if missing := [name for name in wanted if name not in available]:
        raise TocsinError(f"the data lacks the UCI features {', '.join(missing)}")
    return wanted


def _uci_table(parts: Sequence[Part], options: TrainOptions) -> Dataset:
    tables = []
    for part in parts:
        if "@attribute" in part.source.head_text.lower():
            tables += [frame for frame, _ in arff_batches(part.source)]
        elif layout := find_layout(part.source):
            tables.append(read_table(part.source, layout))
    table = pl.concat([each.rename(str.lower) for each in tables], how="diagonal")
    if (label := (options.label or "Result").lower()) not in table.columns:
        raise TocsinError(f"{parts[0].source.name}: there is no column {options.label or 'Result'!r}")
    present = [name for name in uci.COLUMNS if name.lower() in table.columns]
    whole = Dataset(pl.DataFrame({name: numbers(table[name.lower()]) for name in present}))
    labels = np.where(
        clean_labels(table[label]) == ("1" if options.normal in (None, CLASSES[0]) else options.normal), *CLASSES
    )
    # Sites that differ only in features that this model will not see are no duplicates.
    return Dataset(whole.rows.select(_uci_columns(options, present)), labels, CLASSES[0], identities=identities(whole))
