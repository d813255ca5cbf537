"""Whether an update learned from verdicts deserves to go live."""

import math
import zlib
from typing import NamedTuple

import numpy as np

from tocsin.detectors.learning.adapting import Batch, Example, Learner
from tocsin.models.modelfile import Card, Model

FEWEST_VERDICTS = 20
FEWEST_ORDINARY = 50
MOST_CHANGED = 0.02
_HELD_BACK_PARTS = 3
# Margins, in log-odds, outside which the base model is seldom wrong.
_CLEAR_BELOW, _CLEAR_ABOVE = -6.0, 2.5
_MOST_CONTRADICTED = 1 / 3
_FEWEST_CLEAR = 10


class Decision(NamedTuple):
    """`model` is None if the update is refused; `summary` says why either way."""

    model: Model | None
    summary: str


def decide(
    learner: Learner, live: Model | None, reviewed: list[tuple[str, Example, bool]], traffic: list[Example]
) -> Decision:
    """A finding's id fixes its side of the split, so asking again cannot draw a luckier one."""
    if len(reviewed) < FEWEST_VERDICTS:
        return Decision(None, f"{len(reviewed)} verdicts are too few; at least {FEWEST_VERDICTS} are needed")
    judged = {example.features.tobytes() for _, example, _ in reviewed}
    traffic = [example for example in traffic if example.features.tobytes() not in judged]
    if len(traffic) < FEWEST_ORDINARY:
        needed = f"at least {FEWEST_ORDINARY} are needed to check an update"
        return Decision(None, f"only {len(traffic)} ordinary results without a verdict have been seen; {needed}")

    verdicts = Batch.of([example for _, example, _ in reviewed])
    malicious = np.array([label for *_, label in reviewed])
    # Wrong verdicts agree with each other, so the held-back ones alone would not expose them.
    contradicted = np.where(malicious, verdicts.margins < _CLEAR_BELOW, verdicts.margins > _CLEAR_ABOVE).mean()
    if contradicted > _MOST_CONTRADICTED:
        return Decision(
            None, f"{contradicted:.0%} of the verdicts contradict results that are seldom wrong; check them"
        )
    clearest = malicious[verdicts.margins > _CLEAR_ABOVE]
    if len(clearest) >= _FEWEST_CLEAR and clearest.mean() < _MOST_CONTRADICTED:
        return Decision(
            None, f"{(~clearest).sum()} of the {len(clearest)} clearest alarms are marked wrong; check them"
        )
    held = np.array([zlib.crc32(id.encode()) % _HELD_BACK_PARTS == 0 for id, *_ in reviewed])
    if held.all() or not held.any():
        return Decision(None, "the verdicts are too few to hold some back")

    card = Card(data=f"{(~held).sum():,} verdicts", split=f"{held.sum():,} more held back")
    training, held_back = (Batch(verdicts.features[side], verdicts.margins[side]) for side in (~held, held))
    update, unseen = learner.fit(training, malicious[~held], Batch.of(traffic[::2]), card), Batch.of(traffic[1::2])
    before, after = ((learner.margins(model, held_back) >= 0) == malicious[held] for model in (live, update))
    mended, broken = int((after & ~before).sum()), int((before & ~after).sum())
    changed = float(((learner.margins(update, unseen) >= 0) != (learner.margins(live, unseen) >= 0)).mean())
    card.figures = {
        "held-back accuracy before": float(before.mean()),
        "held-back accuracy": float(after.mean()),
        "ordinary results changed": changed,
    }
    facts = (
        f"of {held.sum():,} held-back verdicts it mends {mended} and breaks {broken}, "
        f"and it changes {changed:.1%} of {len(unseen.margins):,} ordinary results"
    )
    # A sign test, one-sided at about 5%.
    if mended - broken <= 1.65 * math.sqrt(mended + broken):
        return Decision(None, f"it is not clearly better: {facts}")
    if changed > MOST_CHANGED:
        return Decision(None, f"it changes more than {MOST_CHANGED:.0%} of ordinary results: {facts}")
    return Decision(update, facts)
