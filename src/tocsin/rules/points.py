"""The scale on which evidence is weighed."""

from collections.abc import Iterable

# A hint is common on ordinary machines; a proof hardly ever occurs there.
HINT, SIGN, STRONG, PROOF = 1.0, 2.0, 3.0, 4.0
FLAGGING = STRONG
"""What a log's incident needs under the shipped model."""

BY_LEVEL = {"informational": 0.0, "low": HINT / 4, "medium": 1.5, "high": STRONG, "critical": PROOF}

# Whatever is busy collects weak evidence by chance, so each further piece counts for less.
_DECAY = 0.75
# Management scripts pile up hints, so no number of them makes a sign.
_MOST_FROM_HINTS = 1.5


def diminishing(strongest_first: Iterable[float]) -> list[float]:
    """What each piece adds to the total.

    >>> diminishing([2, 2, 1]), sum(diminishing([1] * 9))
    ([2.0, 1.5, 0.5625], 1.5)
    """
    added, room = [], _MOST_FROM_HINTS
    for rank, points in enumerate(strongest_first):
        added.append(points * _DECAY**rank)
        if points < SIGN:
            added[-1] = min(added[-1], room)
            room -= added[-1]
    return added
