"""A link that is taken as already normal must be one that the standard's parser leaves as it is."""

import random
import re
import string

from tocsin.links import link

HOST_PIECES = ["a", "com", "co", "uk", "ff", "0x", "1", "255", ".", ".", ".", "-", "xn--", "xn--80ak6aa92e", "x" * 70]
PATH_PIECES = [*string.punctuation, "/", "/", "/", "..", "%2e", "%2E", "%", "a", "Z", "0", " ", "é", "\n"]


def test_the_short_way_agrees_with_the_parser(monkeypatch):
    rng = random.Random(0)
    texts = [
        rng.choice(["http://", "https://"])
        + "".join(rng.choices(HOST_PIECES, k=rng.randrange(1, 6)))
        + rng.choice(["", ".com", ".ck", ".com/", ".co.uk/", ".1/", ".ff/"])
        + "".join(rng.choices(PATH_PIECES, k=rng.randrange(6)))
        for _ in range(40_000)
    ]
    texts = list(filter(link._NORMAL.fullmatch, texts))
    assert len(texts) > 5000
    short = list(map(link.parse_or_none, texts))
    monkeypatch.setattr(link, "_NORMAL", re.compile("(?!)"))
    assert short == list(map(link.parse_or_none, texts))
