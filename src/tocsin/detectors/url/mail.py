"""The links in a message's own text. Its attachments arrive as sources of their own."""

import re
from collections.abc import Iterator
from email.message import EmailMessage

from tocsin.detectors.base import Part
from tocsin.intake.mail import content_of, is_encrypted, is_own_text, messages
from tocsin.links.page import Page
from tocsin.links.text import links_in_text

# Outlook shows what stands between these marks, and every other reader takes it for a comment.
_FOR_OUTLOOK = re.compile(r"<!--\[if [^\]]{1,80}\]>|<!\[endif\]-->", re.IGNORECASE)


def mail_targets(part: Part) -> Iterator[tuple[str, str]]:
    """Each link with the text that it is shown under."""
    for message in messages(part.source, part.coverage):
        for piece in message.walk():
            if is_encrypted(piece):
                part.coverage.leave_unjudged(1, "encrypted messages")
            if any("Boundary" in type(defect).__name__ for defect in piece.defects):
                part.coverage.fall_short("the message is cut off or its parts are damaged")
            if is_own_text(piece):
                yield from _targets(piece)


def _targets(piece: EmailMessage) -> Iterator[tuple[str, str]]:
    try:
        text = piece.get_content()
    except (LookupError, ValueError):  # The message names a character set that does not exist.
        text = content_of(piece).decode(errors="replace")
    if piece.get_content_subtype() == "plain":
        yield from ((link, "") for link in links_in_text(text))
        return
    for page in map(Page, dict.fromkeys([text, _FOR_OUTLOOK.sub("", text)])):
        yield from page.links()
        page.tree.strip_tags(["a", "script", "style"])
        yield from ((link, "") for link in links_in_text(page.tree.text(separator=" ")))
