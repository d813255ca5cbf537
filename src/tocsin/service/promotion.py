"""Whether an update learned from verdicts deserves to go live."""

import math
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    """`model` is None if the update is refused; `summary` says why either way, and then what to do."""

    model: Model | None
    summary: str
    doubted: tuple[str, ...] = ()
    """The ids of findings whose verdicts should be looked at again."""


def decide(
    learner: Learner, live: Model | None, reviewed: list[tuple[str, Example, bool]], traffic: list[Example]
) -> Decision:
    """A finding's id fixes its side of the split, so asking again cannot draw a luckier one."""
    if (short := FEWEST_VERDICTS - len(reviewed)) > 0:
        return Decision(None, f"{len(reviewed)} verdicts are too few. Review at least {short} more findings")
    ids, examples, labels = zip(*reviewed, strict=True)
    verdicts, malicious, everything = learner.batch_of(examples), np.array(labels), learner.batch_of(traffic)
    judged = {row.tobytes() for row in verdicts.features}
    ordinary = everything.take(np.array([row.tobytes() not in judged for row in everything.features], bool))
    if (short := FEWEST_ORDINARY - len(ordinary.margins)) > 0:
        return Decision(
            None,
            f"{len(ordinary.margins)} of the {len(traffic):,} ordinary results have no verdict, and {FEWEST_ORDINARY} "
            f"are needed to check an update. Scan at least {short} more of your usual traffic",
        )
    if doubt := _doubt(np.array(ids), verdicts, malicious):
        return doubt
    held = np.array([zlib.crc32(id.encode()) % _HELD_BACK_PARTS == 0 for id in ids])
    if held.all() or not held.any():
        return Decision(None, f"the {len(ids)} verdicts are too few to hold some back. Review more findings")

    card = Card(data=f"{(~held).sum():,} verdicts", split=f"{held.sum():,} more held back")
    rehearsed, unseen = (ordinary.take(slice(first, None, 2)) for first in (0, 1))
    update, held_back = learner.fit(verdicts.take(~held), malicious[~held], rehearsed, card), verdicts.take(held)
    live = live if live and learner.can_compare_with(live) else None
    before, after = ((learner.margins(model, held_back) >= 0) == malicious[held] for model in (live, update))
    mended, broken = int((after & ~before).sum()), int((before & ~after).sum())
    changed = float(((learner.margins(update, unseen) >= 0) != (learner.margins(live, unseen) >= 0)).mean())
    card.figures = {
        "held-back accuracy before": float(before.mean()),
        "held-back accuracy": float(after.mean()),
        "ordinary results changed": changed,
    }
    facts = (
        f"of {len(ids):,} verdicts, {held.sum():,} were held back, of which it mends {mended} and breaks {broken}; "
        f"it changes {changed:.1%} of the {len(unseen.margins):,} ordinary results that were held back"
    )
    # A sign test, one-sided at about 5%.
    if mended - broken <= 1.65 * math.sqrt(mended + broken):
        return Decision(None, f"it is not clearly better: {facts}. Review more of what the model gets wrong")
    if changed > MOST_CHANGED:
        overruling = np.array(ids)[(verdicts.margins >= 0) != malicious].tolist()
        return Decision(
            None,
            f"it changes more than {MOST_CHANGED:.0%} of ordinary results: {facts}. "
            f"Check the {len(overruling):,} verdicts that overrule the model",
            tuple(overruling),
        )
    if update.manifest.kind == learner.kind or update.calibration is None:
        return Decision(update, f"{facts}; its false alarms are unknown, as the model keeps no harmless reference")
    return Decision(update, f"{facts}; its rates were set again on {update.calibration.exposure:,.0f} harmless rows")


def _doubt(ids: NDArray[np.str_], verdicts: Batch, malicious: NDArray[np.bool_]) -> Decision | None:
    """Wrong verdicts agree with each other, so the held-back ones alone would not expose them."""
    is_clear_alarm = verdicts.margins > _CLEAR_ABOVE
    doubted = np.where(malicious, verdicts.margins < _CLEAR_BELOW, is_clear_alarm)
    if doubted.mean() > _MOST_CONTRADICTED:
        cause = f"{doubted.sum():,} of the {len(ids):,} verdicts contradict results that are seldom wrong"
    elif is_clear_alarm.sum() >= _FEWEST_CLEAR and malicious[is_clear_alarm].mean() < _MOST_CONTRADICTED:
        doubted &= is_clear_alarm
        cause = f"{doubted.sum():,} of the {is_clear_alarm.sum():,} clearest alarms with a verdict are marked wrong"
    else:
        return None
    return Decision(None, f"{cause}. Check them, and mark right findings as right too", tuple(ids[doubted].tolist()))
