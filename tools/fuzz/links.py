"""Lists, tables, mail and saved pages, with refanging and unwrapping."""

from collections.abc import Iterable
from pathlib import Path

from tools.fuzz._reading import assess, starts_of

WRAPPED = b"""hxxps://a[.]example/x
https://www.google.com/url?q=https%3A%2F%2Fxn--bcher-kva.example
https://urldefense.proofpoint.com/v2/url?u=https-3A__a.example_x
https://urldefense.com/v3/__https://a.example/x?y=1*z**A20__;Jj0l!!token$
http://u:p@[2001:db8::1]:81/
"""


def exercise(data: bytes) -> None:
    assess("url", data, all=True, protect=("my-company.example",))


def seeds() -> Iterable[bytes]:
    examples = Path(__file__).parents[2] / "examples"
    yield from ((examples / name).read_bytes() for name in ("invoice.eml", "reported-links.txt"))
    yield WRAPPED
    yield b'<!-- saved from url=(0018)https://a.example/ --><html><base href="/x"><a href="b">www.c.example</a><form>'
    yield from starts_of("url/phishing/*.gz", "url/legit_forms/a*.html", size=600)
