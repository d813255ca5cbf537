"""A finding or a case's opening as HTML, for the report and the service's page. card.css styles it."""

from html import escape
from importlib import resources

from tocsin.findings import Case, Finding, Reason
from tocsin.render import wording
from tocsin.render.drawing import Quote, bar_svg, picture_html
from tocsin.render.inert import shortened, visible

_LONGEST_TEXT = 600
_MOST_TERMS = 20

WEIGHTS_EXPLAINED = (
    "The percentage beside a reason is how much it counts among that finding's reasons. It is not the chance of an "
    "attack: the false alarms on each card say how often harmless evidence looks like this."
)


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
    footer = "".join(f"<span>{quote(fact)}</span>" for fact in facts if fact) + search_terms(finding)
    classes = f"card {escape(finding.verdict)}" + " part" * bool(finding.parent)
    return (
        f'<article class="{classes}" id="finding-{escape(finding.id)}">'
        f'<header><span class="verdict">{escape(finding.verdict)}</span><h3>{quote(finding.title)}</h3>'
        f'<span class="kind">{escape(finding.kind)}</span></header><p class="subject">{quote(finding.subject)}</p>'
        + (reasons and f'<ul class="reasons">{reasons}</ul>')
        + (pictures and f'<div class="pictures">{pictures}</div>')
        + f"<footer>{footer}</footer></article>"
    )


def search_terms(finding: Finding) -> str:
    """Its domains as they are really written, since a search for one would miss the defanged form. None is a link."""
    names = " ".join(finding.entities.domains[:_MOST_TERMS])
    return names and f'<span class="terms">Search terms: {escape(shortened(visible(names), _LONGEST_TEXT))}</span>'


def case_opening(case: Case) -> str:
    """Who was affected and what happened. Each line leads to the card with the id `finding-ID`."""
    cast = "".join(f"<dt>{label}</dt><dd>{escape(text)}</dd>" for label, text in wording.cast(case))
    chapters = "".join(
        f"<li><time>{escape(wording.clock(chapter.time))}</time><b>{escape(wording.in_case(case, chapter.where))}</b>"
        f'<span><a href="#finding-{escape(chapter.finding)}">{escape(wording.chapter_text(case, chapter))}</a> '
        f"<small>{escape(' · '.join(chapter.tactics[:3]))}</small></span></li>"
        for chapter in case.story
    )
    return (
        f'<div class="opening {escape(case.verdict)}" id="case-{escape(case.id)}">'
        f"<h2>Case: {escape(wording.in_case(case, case.title))}</h2><dl>{cast}</dl><ol>{chapters}</ol></div>"
    )


def _reason(reason: Reason, quote: Quote) -> str:
    weight = f"{bar_svg(reason.weight)}{reason.weight:.0%}" if reason.weight else ""
    return f'<li><span class="weight">{weight}</span><span>{quote(reason.text)}</span></li>'
