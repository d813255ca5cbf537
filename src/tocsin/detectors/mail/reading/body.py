"""What a reader sees of a message, what is hidden from them, and where they can be led."""

import base64
import re
from contextlib import suppress
from dataclasses import dataclass, field

from tocsin.detectors.mail.reading.message import Message, Piece
from tocsin.errors import InputError
from tocsin.links.page import Page
from tocsin.links.text import links_in_text

# Outlook shows what stands between these marks, and every other reader takes it for a comment.
_FOR_OUTLOOK = re.compile(r"<!--\[if [^\]]{1,80}\]>|<!\[endif\]-->", re.IGNORECASE)
_LINK_FOR_OUTLOOK = re.compile(r"<!--\[if [^\]]{1,80}\]>(?:(?!-->).){0,4000}?(?:href|://)", re.IGNORECASE | re.DOTALL)
_UNSEEN = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?<![\w-])(?:opacity|max-height)\s*:\s*0(?![.\d])", re.IGNORECASE
)
_HIDING = "[hidden], [style*=none i], [style*=hidden i], [style*=opacity i], [style*=max-height i]"
_NEVER_SHOWN = ["script", "style", "head", "title", "template", "object", "select", "textarea", "noscript"]
_MOST_INLINE_PICTURES = 200
_WORD = re.compile(r"[^\W_]{2,}")
_INLINE_PICTURE = re.compile(r"data:image/[\w+]+;base64,(.+)", re.IGNORECASE | re.DOTALL)
_FOLDED = re.compile(r"\r?\n[ \t]")


@dataclass
class Body:
    """`targets` gives each link the texts that it is shown under. `hidden_words` are those that are shown nowhere."""

    text: str = ""
    hidden_words: int = 0
    targets: dict[str, list[str]] = field(default_factory=dict)
    linked_pictures: int = 0
    pictures: list[str] = field(default_factory=list)
    asks_for_secrets: bool = False
    has_script: bool = False

    @classmethod
    def of(cls, message: Message) -> Body:
        body, texts = cls(), {"text/html": [""], "text/plain": [""]}
        for piece in message.pieces:
            try:
                if piece.is_own_text:
                    text = body._add_html(piece.text) if piece.content_type == "text/html" else body._add_plain(piece)
                    texts.get(piece.content_type, []).append(text)
            except InputError as error:
                message.faults.append(str(error))
        # Where there is HTML, the plain text is an alternative that hardly anyone sees.
        is_html = any(piece.content_type == "text/html" and piece.is_own_text for piece in message.pieces)
        body.text = " ".join(" ".join(texts["text/html" if is_html else "text/plain"]).split())
        body._add_links(message.header("subject"))
        if len(pictures := list(dict.fromkeys(body.pictures))) > _MOST_INLINE_PICTURES:
            message.faults.append(f"its HTML holds more pictures than the limit of {_MOST_INLINE_PICTURES}")
        for picture in pictures[:_MOST_INLINE_PICTURES]:
            # They become pieces of the message, since one can be a QR code.
            with suppress(ValueError):
                message.pieces.append(Piece("image/*", base64.b64decode(picture + "==")))
        return body

    def _add_links(self, text: str) -> None:
        for link in links_in_text(text):
            self.targets.setdefault(link, [])

    def _add_plain(self, piece: Piece) -> str:
        text = piece.text
        if piece.soft_break is not None:
            text = re.sub(r"(?<!^--) \r?\n", piece.soft_break, text, flags=re.MULTILINE)
        elif piece.content_type.endswith(("calendar", "ics")):
            text = re.sub(r"\\(.)", lambda found: "\n" if found[1] in "nN" else found[1], _FOLDED.sub("", text))
        self._add_links(text)
        return text

    def _add_html(self, html: str) -> str:
        page = Page(html)
        tree = page.tree
        for each in [page, Page(_FOR_OUTLOOK.sub("", html))] if _LINK_FOR_OUTLOOK.search(html) else [page]:
            for target, text in each.links():
                self.targets.setdefault(target, []).append(text)
            if each is not page:
                each.tree.strip_tags(["a", *_NEVER_SHOWN])
                self._add_links(each.tree.text(separator=" "))
        self.linked_pictures += len(tree.css("a[href] img, img[usemap]"))
        self.asks_for_secrets |= tree.css_first("input[type=password i], input[autocomplete^=cc- i]") is not None
        self.pictures += [
            found[1] for found in map(_INLINE_PICTURE.match, page.values("img[src^=data i]", "src")) if found
        ]
        self.has_script |= page.has_scripts
        tree.strip_tags(["script", "style"])
        everything = tree.text(separator=" ")
        tree.strip_tags(_NEVER_SHOWN)
        # From the last to the first, so that no element is touched after its parent has gone.
        for node in reversed(tree.css(_HIDING)):
            if "hidden" in node.attributes or _UNSEEN.search(node.attributes.get("style") or ""):
                node.remove()
        text = tree.text(separator=" ")
        if len(everything) - len(text) > 200:
            self.hidden_words += len(set(_WORD.findall(everything)) - set(_WORD.findall(text)))
        tree.strip_tags(["a"])
        self._add_links(tree.text(separator=" "))
        return text
