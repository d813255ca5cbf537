"""What a correction reads of a link: hashed facts, which hold none of its text and do not depend on the network."""

import numpy as np
from numpy.typing import NDArray

from tocsin.links.scoring.inputs import FACT_GROUP

NAMES = (*(f"fact {number}" for number in range(len(FACT_GROUP))), "site")
COARSE_SLOTS, _FINE_SLOTS = 1 << 10, 1 << 14
SLOTS = 1 + COARSE_SLOTS + _FINE_SLOTS
_PLATFORM, _FIRST_COUNT = 3, 7
WIDTH = 2 * len(NAMES)
"""How many codes a link has."""


def traits_of(facts: NDArray[np.uint16], site_codes: NDArray[np.uint64]) -> NDArray[np.uint16]:
    return np.column_stack([facts, (site_codes % _FINE_SLOTS).astype(np.uint16)])


def coarse_slots(traits: NDArray[np.uint16]) -> NDArray[np.int32]:
    """Of the ending, platform, brand and site. Examples and corrections of model format 1 have these too."""
    return traits[:, [*range(_FIRST_COUNT), -1]].astype(np.int32) % COARSE_SLOTS


def codes_of(traits: NDArray[np.uint16]) -> NDArray[np.int32]:
    """Each count also appears with the kind of platform: a name that is odd for a domain is usual for a tenant."""
    own = traits.astype(np.int32)
    crossed = own[:, _FIRST_COUNT:-1] * 31 + own[:, [_PLATFORM]] * 7919
    return 1 + np.hstack([coarse_slots(traits), COARSE_SLOTS + np.hstack([own, crossed]) % _FINE_SLOTS])
