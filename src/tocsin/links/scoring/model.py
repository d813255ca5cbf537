"""The default link model: the network, and the sites that training showed to be established."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.learn.arrays import Floats
from tocsin.learn.correction import Correction, probability
from tocsin.learn.data.dataset import Predictions, Rows
from tocsin.links.link import Link
from tocsin.links.scoring import traits
from tocsin.links.scoring.inputs import FACT_ROWS, Inputs, encode, known_brands
from tocsin.links.scoring.network import Network, Singles
from tocsin.models.modelfile import Manifest, Model

METHOD = "ngram"
FEATURE_VERSION = 1
CLASSES = ("legitimate", "phishing")
ESTABLISHED_LOG_ODDS = -6.0
# No feed has the routers and servers of a private network, so the network takes them for any other bare address.
_LOCAL_LOG_ODDS = -15.0
_MOST_ESTABLISHED = 90_000
_LINKS_PER_BATCH = 4096


@dataclass
class Reading:
    """The model's work on a batch, kept for explaining it."""

    inputs: Inputs
    pooled: Singles
    activations: Floats
    site_codes: NDArray[np.uint64]
    established: NDArray[np.bool_]
    log_odds: Floats
    learned: Floats | float = 0.0
    """The part of `log_odds` that comes from the user's feeds."""

    @property
    def traits(self) -> NDArray[np.uint16]:
        return traits.traits_of(self.inputs.facts, self.site_codes)

    def shift(self, correction: Correction) -> Floats:
        """A correction that version 0.2.0 stored reads the network's layers and the coarse slots."""
        if correction.is_hashed:
            return correction.shift(traits.codes_of(self.traits))
        slots = np.zeros((len(self.log_odds), traits.COARSE_SLOTS), np.float32)
        np.put_along_axis(slots, traits.coarse_slots(self.traits), 1, axis=1)
        pooled = self.pooled.reshape(len(slots), -1)
        return correction.shift(np.hstack([pooled, self.activations, slots], dtype=np.float32))


@dataclass
class LinkModel:
    """`established` holds hashes of sites, in order. `correction` is what `train --from` has learned."""

    network: Network
    established: NDArray[np.uint64]
    correction: Correction | None = None

    def read(self, links: Sequence[Link]) -> Reading:
        inputs, codes = encode(links), site_codes(link.site for link in links)
        pooled = self.network.pooled(inputs)
        activations = self.network.activations(pooled)
        established = self.established.take(self.established.searchsorted(codes), mode="clip") == codes
        for at in np.flatnonzero(established).tolist():
            # A site's good name covers neither what strangers put on it, nor text that only looks like its host.
            established[at] = not links[at].platform and links[at].user is None
        log_odds = self.network.log_odds(activations) + ESTABLISHED_LOG_ODDS * established
        for at, link in enumerate(links):
            if link.is_local and link.user is None:
                log_odds[at] += _LOCAL_LOG_ODDS
        reading = Reading(inputs, pooled, activations, codes, established, log_odds)
        if self.correction:
            reading.learned = reading.shift(self.correction)
            reading.log_odds += reading.learned
        return reading

    def predict(self, rows: Rows) -> Predictions:
        """`rows` has the links in its first column."""
        batches = (
            rows[start : start + _LINKS_PER_BATCH, 0].tolist() for start in range(0, len(rows), _LINKS_PER_BATCH)
        )
        return two_classes(probability(np.concatenate([self.read(batch).log_odds for batch in batches])))

    def to_model(self, kind: str) -> Model:
        arrays = {field.name: getattr(self.network, field.name) for field in fields(Network)}
        low, high = self.network.grams.view(np.uint8).reshape(2, -1)
        arrays |= {"grams": (low & 15) | (high << 4), "facts": self.network.facts.astype(np.float16)}
        if self.correction:
            arrays |= {"correction": np.append(self.correction.weights, self.correction.bias)}
        return Model(Manifest(kind=kind, method=METHOD), arrays | {"established": self.established})

    @classmethod
    def from_model(cls, model: Model) -> Self:
        try:
            arrays: dict[str, Any] = {field.name: model.arrays[field.name] for field in fields(Network)}
            packed, facts = arrays["grams"], arrays["facts"].astype(np.float32).reshape(FACT_ROWS, -1)
            grams = (np.stack([packed * np.uint8(16), packed]).view(np.int8) >> 4).reshape(-1, facts.shape[1])
            learned = model.arrays.get("correction")
            correction = None if learned is None else Correction.hashed(learned[:-1], learned[-1:])
            return cls(replace(Network(**arrays), grams=grams, facts=facts), model.arrays["established"], correction)
        except (KeyError, ValueError) as error:
            raise TocsinError(f"damaged link model: {error}") from error


def two_classes(scores: Floats) -> Predictions:
    return Predictions(scores, np.stack([1 - scores, scores], axis=1), CLASSES)


def site_codes(sites: Iterable[str]) -> NDArray[np.uint64]:
    """Long enough that nobody can search for a name that collides with an established one."""
    blank, digests = hashlib.blake2b(digest_size=8), []
    for site in sites:
        code = blank.copy()  # In half the time of making one.
        code.update(site.encode())
        digests.append(code.digest())
    return np.frombuffer(b"".join(digests), "<u8")


def established_sites(links: Sequence[Link], phishing: Iterable[bool], sources: Iterable[str]) -> NDArray[np.uint64]:
    """The brands' own sites, and those that several legitimate links vouch for and hardly any phishing used."""
    vouching: Counter[str] = Counter()
    abused: Counter[str] = Counter()
    seen = set()
    for link, is_phishing, source in zip(links, phishing, sources, strict=True):
        if is_phishing:
            abused[link.site] += 1
        elif not link.platform and not link.is_address:
            vouching[link.site] += 1 + ((link.site, source) not in seen)
            seen.add((link.site, source))
    sites = [site for site, count in vouching.most_common() if count >= 4 + 10 * abused[site]][:_MOST_ESTABLISHED]
    return np.unique(site_codes([*sites, *known_brands().own_domains]))
