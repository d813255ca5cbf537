"""Undoing the usual ways of making a link unclickable."""

import re

_SCHEME = re.compile(r"^(?:h(?:xx|tx|xt|\*\*|__|\[tt\]|\[xx\])p|meow|\[https?\](?=:))(s?)\b", re.IGNORECASE)
_DOT = re.compile(r" ?[\[({] ?(?:\.|dot|d0t) ?[\])}] ?|\[\.|\.\]| dot ", re.IGNORECASE)
_BRACKETED = re.compile(r"\[(:|://|:/|/|//|@)\]")
_SCHEME_GAP = re.compile(r"^(\w+) ?(?:\(:\)|:) ?// ?|^(https?)__", re.IGNORECASE)
# Only where no plain dot comes first: a browser sends a.example\.b.example to a.example.
_ESCAPED_DOTS = re.compile(r"^(\w+://)?[\w-]+\\\.")


def refang(text: str) -> str:
    """`hxxps[://]a[.]example` as `https://a.example`."""
    text = _BRACKETED.sub(r"\1", _DOT.sub(".", text)).replace("[at]", "@")
    text = re.sub(r"^fxp", "ftp", _SCHEME.sub(r"http\1", text), flags=re.IGNORECASE)
    text = _SCHEME_GAP.sub(r"\1\2://", text)
    return text.replace("\\.", ".") if _ESCAPED_DOTS.match(text) else text
