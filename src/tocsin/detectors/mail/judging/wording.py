"""Signs in what a message says, and in how it is built."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from tocsin.detectors.mail.judging.sign import Sign
from tocsin.detectors.mail.reading.body import Body
from tocsin.detectors.mail.reading.message import Message
from tocsin.links.brands import without_accents

# A lure comes first, and what follows a long way down is small print or filler.
_LETTERS_READ = 3000
_PHRASES_OF_A_STORY = 3
# A preview line and the menu for phones stay well under this.
_FILLER_WORDS = 150
_FEW_LETTERS = 150
_RISKY_NAME = re.compile(
    r"\.([sx]?html?|svg|exe|scr|js|vbs|hta|wsf|bat|cmd|lnk|iso|img|vhdx?|one|docm|xlsm|xll|rar|7z)$"
)


@cache
def _lures() -> dict[str, tuple[str, re.Pattern[str]]]:
    table = tomllib.loads(Path(__file__).with_name("lures.toml").read_text(encoding="utf-8"))
    joined = {name: "|".join(lure["phrases"]).replace("~", r"(?:\S+ ){0,2}") for name, lure in table.items()}
    return {name: (table[name]["says"], re.compile(rf"(?<![a-z])(?:{joined[name]})")) for name in table}


def lure_signs(subject: str, body: Body, outlet: float) -> Iterator[Sign]:
    """Real services say the same things, so a lure counts only as far as the reader is led elsewhere: `outlet`."""
    text = without_accents(f"{subject} {body.text[:_LETTERS_READ]}".lower()).replace("_", " ")
    for name, (says, pattern) in _lures().items():
        if name.startswith("story"):
            found = list(dict.fromkeys(match[0][:60] for match in pattern.finditer(text)))[: _PHRASES_OF_A_STORY + 1]
            strength = (len(found) - 1) / (_PHRASES_OF_A_STORY - 1)
        else:
            found, strength = [match[0][:60]] if outlet and (match := pattern.search(text)) else [], outlet
        if found and strength > 0:
            yield Sign(name, f"{says}: {', '.join(repr(phrase.strip()) for phrase in found)}", strength)


def markup_signs(message: Message, body: Body) -> Iterator[Sign]:
    is_brief = sum(map(str.isalpha, body.text[:5000])) < _FEW_LETTERS
    files = [piece.name for piece in message.attachments if piece.name and not piece.content_type.startswith("message")]
    if body.hidden_words > _FILLER_WORDS:
        yield Sign("hidden filler", f"It hides {body.hidden_words:,} different words from the reader")
    if is_brief and body.linked_pictures:
        yield Sign("only a picture", "Its body is little but a picture with a link, which no filter can read")
    elif is_brief and files and not message.raw("in-reply-to"):
        yield Sign("only an attachment", f"It says next to nothing, and leaves the rest to {files[0][:80]}")
    if body.asks_for_secrets:
        yield Sign("form", "It has a form for a password or a card number")
    if body.has_script:
        yield Sign("script", "It has a script, which no mail program runs")
    if risky := next((name for name in files if _RISKY_NAME.search(name.lower())), None):
        yield Sign("risky attachment", f"The attachment {risky[:80]} is of a type that can run code or show a form")
