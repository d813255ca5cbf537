"""An examined message as a finding, with what it takes to find the message again and purge it."""

import re
from collections.abc import Iterator, Sequence

from tocsin.detectors.mail import KIND
from tocsin.detectors.mail.judging import context
from tocsin.detectors.mail.judging.examine import Examined
from tocsin.findings import Entities, Finding, Step, iso, stable_id
from tocsin.links.judged import JudgedLink

TITLES = {
    "malicious": "Phishing or scam",
    "suspicious": "Possible phishing or scam",
    "unflagged": "Below the threshold",
}
_MOST_LISTED = 10
_LEAST_WORDS = 4
_WORDS_OF_A_TEMPLATE = 40
# A campaign varies numbers and addresses from one copy to the next.
_CONSTANT_WORD = re.compile(r"(?<!\S)[^\W\d_]+(?=[.,:;!?]*(?!\S))")


def message_id(examined: Examined) -> str:
    """Senders can reuse a Message-ID, so the content counts too."""
    fields = map(examined.message.raw, ("message-id", "from", "to", "subject", "date"))
    names = [(piece.name, len(piece.content)) for piece in examined.message.attachments]
    return stable_id(KIND.name, *fields, examined.body.text, *examined.body.targets, *names)


def links_that_matter(examined: Examined) -> list[JudgedLink]:
    """Those that would be flagged by themselves, or where the lure leads; the worst first."""

    def matters(each: JudgedLink) -> bool:
        if each.override and (each.override.final or each.override.owner):
            return each.override.verdict != "unflagged"
        return context.is_strange(each) and bool(each.verdict != "unflagged" or each.link.shown)

    return sorted(filter(matters, examined.links), key=lambda each: -each.score)


def blank_finding(examined: Examined, model: str) -> Finding:
    message, envelope = examined.message, examined.envelope
    time = iso(envelope.time) if envelope.time else None
    return Finding(
        id=message_id(examined),
        kind=KIND.name,
        source=message.source.name,
        subject=f"{envelope.sender.address or envelope.sender.name or 'No sender'}: {envelope.subject or 'no subject'}",
        verdict="unflagged",
        score=0.0,
        title=TITLES["unflagged"],
        start=time,
        end=time,
        model=model,
        entities=Entities(users=envelope.recipients),
        details={
            "from": message.header("from"),
            "sender_address": envelope.sender.address,
            "reply_to": envelope.reply_to.address or None,
            "to": envelope.recipients,
            "subject": envelope.subject,
            "date": message.header("date") or None,
            "message_id": message.header("message-id") or None,
            "authentication": envelope.authentication.results,
            "sending_address": envelope.authentication.client,
            "attachments": [piece.name for piece in message.attachments if piece.name][:_MOST_LISTED],
            "campaigns": list(_campaigns(examined)),
        },
    )


def add_evidence(finding: Finding, examined: Examined, attachments: Sequence[Finding]) -> None:
    """For a flagged message. A forged or shared domain is not the attacker's, so it joins no case."""
    envelope, links = examined.envelope, [each.link for each in links_that_matter(examined)[:_MOST_LISTED]]
    strange = [each.link for each in examined.links if context.is_strange(each)]
    finding.details["links"] = list(dict.fromkeys(link.url for link in (*links, *strange)))[:_MOST_LISTED]
    domain = examined.domain
    if domain and not domain.is_established and envelope.is_aligned and not envelope.sender.is_free:
        links.append(domain.link)
    finding.entities.domains = list(dict.fromkeys(link.host for link in links if not link.is_address))
    finding.entities.addresses = list(dict.fromkeys(link.host.strip("[]") for link in links if link.is_address))
    finding.entities.hashes = [digest for each in attachments for digest in each.entities.hashes][:_MOST_LISTED]
    finding.attack = ["T1566.001"] * bool(attachments) + ["T1566.002"] * bool(finding.details["links"]) or ["T1566"]
    if finding.start:
        what = f"Mail from {envelope.sender.address or 'no address'}: {envelope.subject[:120]}"
        finding.steps = [Step(finding.start, next(iter(envelope.recipients), ""), what)]


def _campaigns(examined: Examined) -> Iterator[str]:
    """Keys that the copies of one mailing share: of the subject's words, and of the text's first ones."""
    for text, least in ((examined.envelope.subject, _LEAST_WORDS), (examined.body.text[:1000], 3 * _LEAST_WORDS)):
        if len(words := _CONSTANT_WORD.findall(text.casefold())[:_WORDS_OF_A_TEMPLATE]) >= least:
            yield stable_id(*words)
