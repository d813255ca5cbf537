"""Finding all that a batch of messages shows. Their links are scored together, which is far faster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tocsin.detectors.mail.judging import context, sender, wording
from tocsin.detectors.mail.judging.sign import Sign
from tocsin.detectors.mail.reading.body import Body
from tocsin.detectors.mail.reading.envelope import Envelope
from tocsin.detectors.mail.reading.message import Message
from tocsin.links.brands import Imitation
from tocsin.links.judged import JudgedLink, LinkJudge
from tocsin.links.link import Link
from tocsin.links.page import links_of
from tocsin.links.scoring.reasons import imitation_text

_MOST_LINKS = 2000


@dataclass
class Examined:
    """`domain` is the sender's, judged as if it were a link. `claim` is the brand that the sender falsely claims."""

    message: Message
    envelope: Envelope
    body: Body
    links: list[JudgedLink]
    domain: JudgedLink | None
    signs: list[Sign]
    claim: str | None = None


class Examiner:
    def __init__(self, links: LinkJudge) -> None:
        self.links, self.brands = links, sender.Brands(links.overrides.protected_sites)

    def examine(self, messages: Sequence[Message]) -> list[Examined]:
        read = [(message, Envelope.of(message), Body.of(message)) for message in messages]
        groups = [[*filter(None, [envelope.sender.domain]), *_links(message, body)] for message, envelope, body in read]
        judged = iter(self.links.judge([link for group in groups for link in group]))
        results = []
        for (message, envelope, body), group in zip(read, groups, strict=True):
            links = [next(judged) for _ in group]
            examined = Examined(message, envelope, body, links, links.pop(0) if envelope.sender.domain else None, [])
            examined.signs = list({sign.name: sign for sign in reversed(list(self._signs(examined)))}.values())
            results.append(examined)
        return results

    def _signs(self, examined: Examined) -> Iterator[Sign]:
        message, envelope, domain = examined.message, examined.envelope, examined.domain
        site, is_established = envelope.sender.site, bool(domain and domain.is_established)
        # What the user allows is no evidence.
        links = [each for each in examined.links if not (each.override and each.override.title == "Allowed link")]
        signs = [
            *sender.authentication_signs(envelope, self.brands),
            *sender.address_signs(message, envelope),
            *sender.subject_signs(message, envelope),
            *self._claims(examined, is_established),
            *wording.markup_signs(message, examined.body),
            *context.link_signs(links),
        ]
        yield from signs
        outlet = context.outlet(links, site, is_established)
        if any(sign.name in ("replies to a free mailbox", "risky attachment", "name claims a brand") for sign in signs):
            outlet = 1.0
        elif envelope.sender.is_free or any(piece.name for piece in message.attachments):
            outlet = max(outlet, 0.5)
        yield from wording.lure_signs(envelope.subject, examined.body, outlet)

    def _claims(self, examined: Examined, is_established: bool) -> Iterator[Sign]:
        envelope, domain, brands = examined.envelope, examined.domain, self.brands
        name, address = envelope.sender.name, envelope.sender.address or "no address"
        if brand := brands.claimed(envelope, name, is_a_name=True, is_established=is_established):
            examined.claim = brand
            yield Sign("name claims a brand", f"'{name[:60]}' claims {brands.sites[brand][0]}, but is {address}")
        elif brand := brands.claimed(envelope, envelope.subject, is_a_name=False, is_established=is_established):
            yield Sign(
                "subject claims a brand", f"The subject names {brands.sites[brand][0]}, but it is from {address}"
            )
        if brand and (strange := next(filter(context.is_strange, examined.links), None)):
            yield Sign("brand without its site", f"It leads to {strange.link.host}, not to {brands.sites[brand][0]}")
        if domain and not is_established and not envelope.sender.is_free:
            # Many honest names have a brand's in them, so that alone is not enough.
            if domain.imitation and (domain.imitation.how >= Imitation.TYPO or context.leans(domain)):
                yield Sign("look-alike sender", f"The sender: {imitation_text(domain.link, domain.imitation)}")
            if domain.verdict != "unflagged":
                yield Sign("phishing-like sender", f"The sender's domain {domain.link.host} is like those of phishing")


def _links(message: Message, body: Body) -> list[Link]:
    if len(body.targets) > _MOST_LINKS:
        message.faults.append(f"it has more links than the limit of {_MOST_LINKS:,}")
    links, faults = links_of(dict(list(body.targets.items())[:_MOST_LINKS]))
    message.faults += faults
    return links
