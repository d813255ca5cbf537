"""The links in a message's own text. Its attachments arrive as sources of their own."""

import email
import email.policy
import re
from collections.abc import Iterator
from email.message import EmailMessage

from tocsin.detectors.base import Part
from tocsin.detectors.url.page import Page, links_in_text
from tocsin.intake import limits
from tocsin.intake.source import Source

_NEXT_IN_MAILBOX = re.compile(rb"(?<=\n)(?=From \S+ [^\n]*\n[\w-]+:)")
_PADDED_LINE_BREAK = re.compile(rb"=[ \t]+(?=\r?\n)")
_ENCODING_FIELD = re.compile(rb"(\ncontent-transfer-encoding:)\s*([\w-]+)[^\r\n]*", re.IGNORECASE)
# Outlook shows what stands between these marks, and every other reader takes it for a comment.
_FOR_OUTLOOK = re.compile(r"<!--\[if [^\]]{1,80}\]>|<!\[endif\]-->", re.IGNORECASE)


def mail_targets(part: Part) -> Iterator[tuple[str, str]]:
    """Each link with the text that it is shown under."""
    for number, message in enumerate(_messages(part.source)):
        for piece in message.walk():
            if any("Boundary" in type(defect).__name__ for defect in piece.defects):
                part.coverage.fall_short("the message is cut off or its parts are damaged")
            if piece.get_content_type() in ("text/plain", "text/html") and not piece.get_filename():
                yield from _targets(piece)
            elif number and not piece.is_multipart():
                part.coverage.fall_short("only a mailbox's first message has its attachments read; save each as .eml")


def _messages(source: Source) -> Iterator[EmailMessage]:
    content = source.read_bytes(limits.MAIL_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    # RFC 2045 allows padding after a soft line break and around an encoding's name. Python then decodes neither.
    content = _ENCODING_FIELD.sub(rb"\1 \2", _PADDED_LINE_BREAK.sub(b"=", content))
    for text in _NEXT_IN_MAILBOX.split(content) if content.startswith(b"From ") else [content]:
        yield email.message_from_bytes(text, policy=email.policy.default)


def _targets(piece: EmailMessage) -> Iterator[tuple[str, str]]:
    try:
        text = piece.get_content()
    except (LookupError, ValueError):  # The message names a character set that does not exist.
        text = bytes(piece.get_payload(decode=True)).decode(errors="replace")
    if piece.get_content_subtype() == "plain":
        yield from ((link, "") for link in links_in_text(text))
        return
    for page in map(Page, dict.fromkeys([text, _FOR_OUTLOOK.sub("", text)])):
        yield from page.links()
        page.tree.strip_tags(["a", "script", "style"])
        yield from ((link, "") for link in links_in_text(page.tree.text(separator=" ")))
