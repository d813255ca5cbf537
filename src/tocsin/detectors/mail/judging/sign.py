"""The signs that a message can show, and what each is thought to be worth before any training."""

from typing import NamedTuple

# In log-odds. Training moves a weight from here only as far as its data demands, so that a sign which the training
# sources lack still counts, and one that only tells those sources apart gains little.
_WEAK, _FAIR, _STRONG = 1.0, 2.0, 4.0

PRIORS = {
    "forged brand": _STRONG,
    "dmarc fails": _FAIR,
    "spf fails": _WEAK,
    "nothing passes": _FAIR,
    "not aligned": _WEAK,
    "name claims a brand": _STRONG,
    "subject claims a brand": _WEAK,
    "look-alike sender": _FAIR,
    "phishing-like sender": _FAIR,
    "office at a free mailbox": _FAIR,
    "address in the name": _WEAK,
    "several senders": _STRONG,
    "replies to a free mailbox": _FAIR,
    "replies elsewhere": _WEAK,
    "no recipient": _WEAK,
    "recipient in the subject": _WEAK,
    "false reply": _WEAK,
    "no valid date": _FAIR,
    "disguised letters": _STRONG,
    "words joined": _FAIR,
    "lure: sign in": _FAIR,
    "lure: threat": _FAIR,
    "lure: haste": _WEAK,
    "lure: payment": _WEAK,
    "lure: parcel": _FAIR,
    "lure: prize": _FAIR,
    "lure: coins": _FAIR,
    "lure: dating": _FAIR,
    "lure: cure": _FAIR,
    "lure: stranger": _WEAK,
    "lure: locked attachment": _FAIR,
    "story: fortune": _STRONG,
    "story: extortion": _STRONG,
    "hidden filler": _FAIR,
    "only a picture": _FAIR,
    "only an attachment": _WEAK,
    "form": _STRONG,
    "script": _WEAK,
    "risky attachment": _FAIR,
    "leaning link": _WEAK,
    "suspicious link": _FAIR,
    "malicious link": _FAIR,
    "look-alike link": _FAIR,
    "disguised link": _STRONG,
    "link to an address": _STRONG,
    "only links to free hosts": _FAIR,
    "brand without its site": _WEAK,
}


class Sign(NamedTuple):
    """`name` is a key of `PRIORS`, `text` says what was seen, and `strength` is from 0 to 1."""

    name: str
    text: str
    strength: float = 1.0
