"""One finding as HTML, for the report and the service's page. card.css styles it."""

from html import escape
from importlib import resources

from tocsin.findings import Finding, Reason
from tocsin.render import wording
from tocsin.render.drawing import Quote, bar_svg, picture_html
from tocsin.render.inert import shortened

_LONGEST_TEXT = 600


def card_css() -> str:
    """Also defines the colours, for light and dark."""
    return (resources.files(__package__) / "card.css").read_text(encoding="utf-8")


def finding_card(finding: Finding) -> str:
    """Everything from the evidence is escaped and defanged."""

    def quote(text: str) -> str:
        return escape(shortened(wording.quoted(finding, text), _LONGEST_TEXT))

    facts = [wording.period(finding), wording.error_rate(finding.false_alarms) if finding.flagged else ""]
    facts += [f"score {finding.score:.3f}", f"ATT&CK {', '.join(finding.attack)}" if finding.attack else ""]
    facts += [finding.source if finding.source not in (finding.subject, "<links>") else "", finding.model]
    reasons = "".join(_reason(reason, quote) for reason in finding.reasons)
    pictures = "".join(picture_html(picture, quote) for picture in finding.pictures)
    return (
        f'<article class="card {escape(finding.verdict)}" id="finding-{escape(finding.id)}">'
        f'<header><span class="verdict">{escape(finding.verdict)}</span><h3>{quote(finding.title)}</h3>'
        f'<span class="kind">{escape(finding.kind)}</span></header><p class="subject">{quote(finding.subject)}</p>'
        + (reasons and f'<ul class="reasons">{reasons}</ul>')
        + (pictures and f'<div class="pictures">{pictures}</div>')
        + f"<footer>{''.join(f'<span>{quote(fact)}</span>' for fact in facts if fact)}</footer></article>"
    )


def _reason(reason: Reason, quote: Quote) -> str:
    weight = f"{bar_svg(reason.weight)}{reason.weight:.0%}" if reason.weight else ""
    return f'<li><span class="weight">{weight}</span><span>{quote(reason.text)}</span></li>'
