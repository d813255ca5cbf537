"""Finding a brand's name, or a look-alike of it, on a site that the brand does not own."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from ada_url import idna_to_unicode
from ahocorasick_rs import AhoCorasick, Implementation, MatchKind
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from tocsin.links.link import Link

# Letters that pass for Latin ones and that Unicode does not decompose to them: Cyrillic, Greek and others.
_LOOK_ALIKE_LETTERS = str.maketrans(
    "аеорсухіјѕԁһӏԛԝкмтнвпгαονρτικηυωεχɡɑıłøđħʟ", "aeopcyxijsdhlqwkmthbnraovptiknuwexgailodhl"
)
_LOOK_ALIKE_ASCII = str.maketrans("01i35", "olles")
_MARKS = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060-\u2064\ufeff]")
_SHORTEST_INSIDE_A_WORD = 5
_SHORTEST_FOR_TWO_TYPOS = 10


class Imitation(IntEnum):
    """From the weakest sign to the strongest."""

    OTHER_SUFFIX = 1
    IN_NAME = 2
    IN_SUBDOMAIN = 3
    TYPO = 4
    HOMOGLYPH = 5


class BrandMatch(NamedTuple):
    how: Imitation
    owner: str
    """The brand's main domain."""
    text: str
    """The part of the host that resembles it."""


class BrandFinder:
    """`brands` gives each name its own domains."""

    def __init__(self, brands: Mapping[str, Sequence[str]], shortest_for_typos: int = 6) -> None:
        self.own_domains = frozenset(domain for domains in brands.values() for domain in domains)
        self._owners = {name: domains[0] for name, domains in brands.items()}
        by_skeleton = {_skeleton(name): name for name in brands}
        self._names = list(by_skeleton.values())
        self._search = AhoCorasick(by_skeleton, MatchKind.LeftmostLongest, implementation=Implementation.DFA)
        # A name with hyphens is compared with whole labels, and any other with the words in them.
        self._word = re.compile(
            rf"[^.{'' if any('-' in name for name in brands) else '-'}]{{{shortest_for_typos - 1},}}"
        )
        self._long_names = [name for name in brands if len(name) >= shortest_for_typos]
        self._typos_allowed = np.array([1 + (len(name) >= _SHORTEST_FOR_TWO_TYPOS) for name in self._long_names])

    def find(self, links: Sequence[Link]) -> dict[int, BrandMatch]:
        """The strongest match of each link that has one, by position."""
        # All hosts are searched as one text, since a call for each would cost more than the search.
        hosts = [_readable(host) if "xn--" in (host := f"{link.subdomain}.{link.name}") else host for link in links]
        text = "\n".join(hosts)
        ends = list(accumulate(len(host) + 1 for host in hosts))
        matches: dict[int, BrandMatch] = {}
        for start, how, name, written in (*self._spelled(text), *self._mistyped(text)):
            link = links[at := bisect_right(ends, start)]
            if how is Imitation.IN_NAME:
                if start < ends[at] - 2 - len(hosts[at].rpartition(".")[2]):
                    how = Imitation.IN_SUBDOMAIN
                elif link.name == name and not link.platform:
                    how = Imitation.OTHER_SUFFIX
                elif "xn--" in link.name and hosts[at].endswith(f".{name}"):
                    how = Imitation.HOMOGLYPH
            if link.site not in self.own_domains and (at not in matches or how > matches[at].how):
                matches[at] = BrandMatch(how, self._owners[name], written)
        return matches

    def _spelled(self, text: str) -> list[tuple[int, Imitation, str, str]]:
        found = []
        for number, start, end in self._search.find_matches_as_indexes(_skeleton(text)):
            name = self._names[number]
            written, stands_alone = text[start:end], not text[start - 1].isalpha() or not text[end : end + 1].isalpha()
            if len(name) >= _SHORTEST_INSIDE_A_WORD + (written != name) or (written == name and stands_alone):
                found.append((start, Imitation.IN_NAME if written == name else Imitation.HOMOGLYPH, name, written))
        return found

    def _mistyped(self, text: str) -> list[tuple[int, Imitation, str, str]]:
        words = list(self._word.finditer(text.replace("\n", ".")))
        if not words or not self._long_names:
            return []
        spelled = ".".join([word[0] for word in words]).replace("rn", "m").replace("vv", "w").split(".")
        distances = cdist(self._long_names, spelled, scorer=OSA.distance, score_cutoff=2, dtype=np.uint8)
        near = np.divmod(np.flatnonzero(distances <= self._typos_allowed.astype(np.uint8)[:, None]), len(words))
        return [
            (
                words[word].start(),
                Imitation.TYPO if distances[brand, word] else Imitation.HOMOGLYPH,
                name,
                words[word][0],
            )
            for brand, word in zip(*(each.tolist() for each in near), strict=True)
            if (name := self._long_names[brand]) not in words[word][0] and words[word][0] not in self._owners
        ]


def _readable(host: str) -> str:
    """An international name in the Latin letters that it passes for; accents and other letters go."""
    return in_latin_letters(idna_to_unicode(host))


def in_latin_letters(text: str) -> str:
    return unicodedata.normalize("NFKD", text).lower().translate(_LOOK_ALIKE_LETTERS).encode("ascii", "ignore").decode()


def without_accents(text: str) -> str:
    """Also without the unseen marks that can split a word. Other scripts stay."""
    return text if text.isascii() else unicodedata.normalize("NFC", _MARKS.sub("", unicodedata.normalize("NFKD", text)))


def _skeleton(text: str) -> str:
    return text.translate(_LOOK_ALIKE_ASCII)
