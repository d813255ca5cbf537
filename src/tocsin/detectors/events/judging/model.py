"""What an `events` model file holds: n-gram weights, how noisy rules are, and perhaps a baseline of ordinary logs."""

import math
from typing import NamedTuple

import msgspec

from tocsin.detectors.events import KIND
from tocsin.detectors.events.judging.ngram_model import NgramModel
from tocsin.detectors.events.judging.rarity import Baseline
from tocsin.errors import TocsinError
from tocsin.models.modelfile import Manifest, Model

SHIPPED = KIND.shipped["events"]
FEATURE_VERSION = 1
_POINTS_AT_ONE_HALF = 3.0


class Parts(NamedTuple):
    ngrams: NgramModel
    baseline: Baseline | None = None
    noise: dict[str, int] | None = None
    """For each of others' rules, on how many harmless machines it fired. Version 0.2.0 kept none."""


def score_of(points: float) -> float:
    return 1 - math.exp2(-points / _POINTS_AT_ONE_HALF)


def pack(parts: Parts) -> Model:
    manifest = Manifest(
        kind="events", method="baseline" if parts.baseline else "ngrams", feature_version=FEATURE_VERSION
    )
    return Model(manifest, blobs={"parts": msgspec.json.encode(parts, order="deterministic")})


def unpack(model: Model) -> Parts:
    try:
        return msgspec.json.decode(model.blobs["parts"], type=Parts)
    except (KeyError, msgspec.DecodeError) as error:
        raise TocsinError(f"damaged model file: {error}") from error
