"""Signs in who a message claims to be from, beside who it is from."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from tocsin.detectors.mail.judging.sign import Sign
from tocsin.detectors.mail.reading.envelope import ADDRESS, Envelope, Mailbox, parsed_time
from tocsin.detectors.mail.reading.message import Message
from tocsin.links.brand_table import BRANDS
from tocsin.links.brands import in_latin_letters

# Brands that mail imitates more than links do.
_MORE_BRANDS = {
    "norton": ("norton.com",),
    "mcafee": ("mcafee.com",),
    "geeksquad": ("geeksquad.com", "bestbuy.com"),
    "ups": ("ups.com",),
    "dpd": ("dpd.com", "dpd.de", "dpd.co.uk"),
    "irs": ("irs.gov",),
    "lidl": ("lidl.com", "lidl.de"),
    "maersk": ("maersk.com",),
    "ripple": ("ripple.com",),
    "tether": ("tether.to",),
    "bancodobrasil": ("bb.com.br", "bancodobrasil.com.br"),
    "mercadopago": ("mercadopago.com", "mercadopago.com.br"),
    "homedepot": ("homedepot.com",),
    "westernunion": ("westernunion.com",),
}
# These are also people's names or common words, so a name claims them only alone or beside an office's word.
_ALSO_WORDS = re.compile(
    "chase|apple|ledger|exodus|kraken|fidelity|huntington|outlook|discord|telegram|uphold|saison|norton|schwab|lloyds"
    "|santander|allegro|nomura|mizuho|ripple|tether|ups|amazon|solana|evri|zelle|naver|sagawa|impots|correos"
)
_OFFICE = re.compile(
    r"\b(support|team|service|security|alerts?|account|billing|help ?desk|admin(istrator)?|no.?reply|notifications?"
    r"|bank|banco|department|office|customer|payments?|delivery|express|wallet|id|live|prime|rewards?|fund|tracking)\b"
)
_REPLY = re.compile(r"(re|aw|res)\s*:", re.IGNORECASE)
_DISGUISES = re.compile(
    r"[A-Za-z][\u0370-\u058f\u13a0-\u13ff][A-Za-z\u0370-\u058f]"  # Greek, Cyrillic and others among Latin letters,
    r"|[\u0400-\u058f]{2}[A-Za-z][\u0400-\u058f]"  # and the reverse.
    r"|[\U0001d400-\U0001d7cb]{3}|[\u24b6-\u24e9\U0001f130-\U0001f189]{3}"  # Mathematical and boxed letters.
    r"|(?:[A-Za-z][\u0300-\u036f\u00ad\u200b-\u200f\u2060-\u2064\ufeff]+){3}"  # Unseen marks between letters.
    r"|\b[A-Z]+[l0][A-Z]{2,}[A-Zl0]*\b|\b[A-Z]?[a-z]{2,}I[a-z]+\b(?<!Inc)"  # An l for an I, and the reverse.
)
_JOINED = re.compile(r"[^\W\d_]{2,}_[^\W\d_]{2,}")
_AS_WRITTEN = str.maketrans("01", "ol")


class Brands:
    """The well-known brands, and the user's own from `--protect`."""

    def __init__(self, protected: Mapping[str, Sequence[str]]) -> None:
        self.protected = {name.replace("-", ""): tuple(sites) for name, sites in protected.items()}
        self.sites = BRANDS | _MORE_BRANDS | self.protected
        self._owned = {site for sites in self.sites.values() for site in sites}

    def owns(self, mailbox: Mailbox) -> bool:
        return mailbox.site in self._owned and not mailbox.is_free

    def named_in(self, text: str, *, is_a_name: bool) -> str | None:
        plain = in_latin_letters(text.casefold())
        words = re.findall(r"[a-z0-9]+", plain)[:40]
        for length in (3, 2, 1):
            for at in range(len(words) - length + 1):
                joined = "".join(words[at : at + length])
                name = joined if joined in self.sites else joined.translate(_AS_WRITTEN)
                is_clear = not _ALSO_WORDS.fullmatch(name) or (is_a_name and (len(words) == 1 or _OFFICE.search(plain)))
                if name in self.sites and is_clear:
                    return name
        return None

    def claimed(self, envelope: Envelope, text: str, *, is_a_name: bool, is_established: bool) -> str | None:
        """The brand that `text` names although the sender is not that brand's."""
        name, site = self.named_in(text, is_a_name=is_a_name), envelope.sender.site
        if name is None or (site in self.sites[name] and not envelope.sender.is_free):
            return None
        # A brand has more domains than any list knows, and writes for its products and its customers.
        is_related = self.owns(envelope.sender) or (
            is_established and name in site.replace("-", "") and not envelope.sender.is_free
        )
        return None if is_related and (name not in self.protected or " via " in text) else name


def is_from_a_list(message: Message) -> bool:
    """A discussion list rewrites senders and subjects, and breaks signatures."""
    return bool(message.raw("list-post"))


def fails_authentication(envelope: Envelope) -> bool:
    results = envelope.authentication.results
    return results.get("dmarc") == "fail" or (results.get("spf") in ("fail", "softfail") and not envelope.is_aligned)


def authentication_signs(envelope: Envelope, brands: Brands) -> Iterator[Sign]:
    """Passing proves only that a sender owns a domain, which anyone can, so it never counts for a message."""
    results, site = envelope.authentication.results, envelope.sender.site
    said = ", ".join(f"{method}={result}" for method, result in results.items())
    if fails_authentication(envelope) and brands.owns(envelope.sender):
        yield Sign("forged brand", f"It claims to be from {site}, and the receiving server found it forged ({said})")
    if results.get("dmarc") == "fail":
        yield Sign("dmarc fails", f"It fails the DMARC check of {site or 'its sender'}")
    elif results and not envelope.is_aligned and site and (proven := envelope.authentication.proven):
        yield Sign("not aligned", f"It is proven to come from {min(proven)}, but not from {site}")
    if results.get("spf") in ("fail", "softfail") and not envelope.is_aligned:
        yield Sign("spf fails", f"SPF does not allow {envelope.authentication.client or 'its server'} to send it")
    if "spf" in results and "pass" not in results.values():
        yield Sign("nothing passes", f"Nothing proves who sent it ({said})")


def address_signs(message: Message, envelope: Envelope) -> Iterator[Sign]:
    sender, reply_to = envelope.sender, envelope.reply_to
    if envelope.is_sender_a_list:
        yield Sign(
            "several senders", f"Its From field is a list, which confuses checks: {message.header('from')[:100]}"
        )
    if sender.is_free and _OFFICE.search(sender.name.lower()):
        yield Sign("office at a free mailbox", f"'{sender.name[:60]}' writes from a free mailbox at {sender.site}")
    if (named := ADDRESS.search(sender.name)) and not named[1].lower().endswith(sender.site):
        yield Sign("address in the name", f"Its name shows {named[0]}, but it is from {sender.address}")
    if reply_to.address and reply_to.address != sender.address and not is_from_a_list(message):
        if reply_to.is_free:
            yield Sign("replies to a free mailbox", f"Replies go to {reply_to.address}, not to the sender")
        elif reply_to.site != sender.site:
            yield Sign("replies elsewhere", f"Replies go to {reply_to.address}, on another domain")
    if message.fields and not ADDRESS.search(message.raw("to") + " " + message.raw("cc")):
        yield Sign("no recipient", "It does not say who it is to")


def subject_signs(message: Message, envelope: Envelope) -> Iterator[Sign]:
    subject, name = envelope.subject, envelope.sender.name
    if any(recipient in subject.lower() for recipient in envelope.recipients):
        yield Sign("recipient in the subject", "The subject has the recipient's address in place of a name")
    if _REPLY.match(subject) and not message.raw("in-reply-to") and not message.raw("references"):
        yield Sign("false reply", "The subject says that it is a reply, but it answers no message")
    if message.raw("date") and not parsed_time(message.raw("date")):
        yield Sign("no valid date", f"No mail program writes a date as '{message.header('date')[:40]}'")
    if found := _DISGUISES.search(unicodedata.normalize("NFC", f"{name} {subject}")):
        yield Sign("disguised letters", f"Its name or subject has look-alike or hidden letters: '{found[0][:40]}'")
    if found := _JOINED.search(ADDRESS.sub("", name)):
        yield Sign("words joined", f"The sender's name joins words to get past filters: '{found[0]}'")
