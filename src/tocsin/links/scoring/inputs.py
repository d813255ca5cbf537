"""Links as the numbers that the network reads. The scheme, `www.` and a trailing slash never reach it."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from tocsin.links.brand_table import BRANDS
from tocsin.links.brands import BrandFinder, BrandMatch
from tocsin.links.link import Link

TEXTS = ("subdomain", "name", "path")
LONGEST = (48, 48, 96)
"""How many characters of each text are read."""
GRAM_LENGTHS = (2, 3, 4, 5)
FACT_ROWS = 1 << 13
FACT_GROUPS = ("ending", "platform", "brand", "authority", "subdomain", "name", "path")

_SMALL_LETTERS = np.frombuffer(bytes(range(256)).lower(), np.uint8)
_CLASS_PATTERNS = (rb"\d", rb"-", rb"[./]", rb"[aeiouy]", rb"[A-Z]", rb"[?=&%#]")
# One byte of a 64-bit word for each class, so that one sum counts them all.
_CLASSES = np.array(
    [
        sum(bool(re.match(pattern, bytes([byte]))) << 8 * at for at, pattern in enumerate(_CLASS_PATTERNS))
        for byte in range(256)
    ],
    "<u8",
)
_BUCKETS = np.searchsorted([*range(1, 17), 18, 20, 23, 26, 30, 35, 42, 50, 64, 80, 96], np.arange(256), "right")
_MAIL_ADDRESS = re.compile(r"[\w.+-]{1,64}(?:@|%40)[\w-]+\.[\w.-]+")
_MIX = np.uint32(0x9E3779B1)


@dataclass
class Inputs:
    """`texts` are bytes by link and position, between ^ and $ and padded with zeros; `facts` are rows of a table."""

    texts: list[NDArray[np.uint8]]
    lengths: list[NDArray[np.intp]]
    facts: NDArray[np.uint16]
    brands: dict[int, BrandMatch]


FACT_GROUP = np.array([0, 0, 0, 1, 2, 2, 3, *np.repeat([4, 5, 6], len(_CLASS_PATTERNS) + 1)])
"""For each column of `Inputs.facts`, its place in `FACT_GROUPS`."""


@cache
def known_brands() -> BrandFinder:
    return BrandFinder(BRANDS)


def path_text(link: Link) -> str:
    """Mail addresses go, because feeds mask them and so give themselves away."""
    rest = link.rest[1:512]
    if "@" in rest or "%40" in rest:
        rest = _MAIL_ADDRESS.sub("", rest)
    return rest.replace("/?", "?").replace("/#", "#").rstrip("/?#")


def subdomain_text(link: Link) -> str:
    return "" if link.subdomain == "www" else link.subdomain.removeprefix("www.")


def encode(links: Sequence[Link]) -> Inputs:
    brands = known_brands().find(links)
    strings = [list(map(subdomain_text, links)), [link.name for link in links], list(map(path_text, links))]
    texts, lengths, counts = zip(*map(_as_bytes, strings, LONGEST, strict=True), strict=True)
    facts = np.zeros((len(links), len(FACT_GROUP)), np.uint32)
    facts[:, :2] = np.frombuffer(b"".join([_ending_codes(link.suffix) for link in links]), np.uint32).reshape(-1, 2)
    facts[:, 2] = facts[:, 0] + (lengths[0] > 0) + 2 * (lengths[2] > 0)
    facts[:, 3] = bytearray([link.platform for link in links])
    facts[list(brands), 4] = [match.how for match in brands.values()]
    facts[list(brands), 5] = [_code(match.owner) + (match.how > 2) for match in brands.values()]
    facts[:, 6] = bytearray(
        [(link.user is not None) + 2 * (link.port is not None) + 4 * ("xn--" in link.name) for link in links]
    )
    facts[:, 7:] = _BUCKETS[np.hstack(counts)]
    mixed = (facts + np.arange(facts.shape[1], dtype=np.uint32) * np.uint32(1 << 10)) * _MIX
    return Inputs(list(texts), list(lengths), (mixed >> np.uint32(19)).astype(np.uint16), brands)


def gram_rows(text: NDArray[np.uint8], salt: int, rows: int) -> Iterator[NDArray[np.uint32]]:
    """For each length, the table row of the n-gram that ends at each position. `text` is indexed by position first.

    Row 0 is kept for padding.
    """
    letters = text.astype(np.uint32)
    present = np.minimum(letters, 1)
    hashes = (letters + np.uint32(salt << 8)) * _MIX
    for length in range(2, max(GRAM_LENGTHS) + 1):
        longer = letters + np.uint32(length << 16)
        longer[1:] += hashes[:-1] ^ (hashes[:-1] >> np.uint32(15))
        hashes = longer * _MIX
        if length in GRAM_LENGTHS:
            yield (((hashes >> np.uint32(12)) * np.uint32((rows - 1) >> 8) >> np.uint32(12)) + np.uint32(1)) * present


def _as_bytes(strings: list[str], longest: int) -> tuple[NDArray[np.uint8], NDArray[np.intp], NDArray[np.uint8]]:
    """The small letters, their number, and how many characters of each class there were."""
    lengths = np.minimum(np.fromiter(map(len, strings), np.intp, len(strings)), longest)
    # Laid end to end, the texts are a fraction of the size of their padded rows.
    letters = np.frombuffer("".join([each[:longest] for each in strings if each]).encode("ascii"), np.uint8)
    filled = np.flatnonzero(lengths)
    starts = (np.cumsum(lengths) - lengths)[filled]
    counts = np.zeros(len(strings), "<u8")
    counts[filled] = np.add.reduceat(_CLASSES.take(letters), starts)
    by_class = counts.view(np.uint8).reshape(-1, 8)[:, : len(_CLASS_PATTERNS) + 1]
    by_class[:, -1] = lengths
    text = np.zeros((len(strings), longest + 2), np.uint8)
    places = np.arange(len(letters)) + np.repeat(filled * text.shape[1] + 1 - starts, lengths[filled])
    text.ravel()[places] = _SMALL_LETTERS.take(letters)
    text[filled, 0], text[filled, lengths[filled] + 1] = b"^$"
    return text, np.where(lengths, lengths + 2, 0), by_class


@lru_cache(maxsize=4096)
def _ending_codes(suffix: str) -> bytes:
    return np.array([_code(suffix), _code(suffix.rpartition(".")[2])], np.uint32).tobytes()


def _code(text: str) -> int:
    return zlib.crc32(text.encode()) >> 1
