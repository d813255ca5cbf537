"""One self-contained page, with no script and no link that leaves it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from html import escape
from importlib import resources
from itertools import islice, takewhile
from typing import IO

from tocsin import __version__
from tocsin.findings import Coverage, Finding, Record
from tocsin.phrases import counted
from tocsin.render import wording
from tocsin.render.card import WEIGHTS_EXPLAINED, card_css, case_opening, finding_card, search_terms
from tocsin.render.contents import contents
from tocsin.render.inert import defanged, shortened, visible
from tocsin.render.ranking import Ranking, ranked
from tocsin.render.time_chart import time_chart

# A browser shows ten thousand table rows at once, but not ten thousand drawings.
_MOST_CARDS_OF_A_KIND = 150
_MOST_ON_TIMELINE = 2000
_MOST_NAMED = 3
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"


def write(records: Iterable[Record], out: IO[str]) -> None:
    with ranked(records) as ranking:
        out.writelines(_page(ranking))


def _text(text: str) -> str:
    return escape(shortened(visible(defanged(text)), 1200))


def _page(ranking: Ranking) -> Iterator[str]:
    css = card_css() + (resources.files(__package__) / "report.css").read_text(encoding="utf-8")
    summary = wording.verdict_summary(ranking.verdicts, ranking.coverage)
    yield (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>tocsin: {summary}</title><style>{css}</style></head><body><main>\n"
        f'<p class="masthead"><b>tocsin</b> {__version__} · {datetime.now(UTC):%Y-%m-%d %H:%M} UTC</p>'
        f"<h1>{summary}</h1>"
    )
    yield from _shortfalls(ranking.coverage)
    # The reader who stops at the first screen gets the gravest case's story.
    yield from map(case_opening, ranking.cases[:1])
    worst = (one for one in takewhile(lambda one: one.flagged, ranking.findings()) if one.start and not one.parent)
    if ranking.verdicts["malicious"] or ranking.verdicts["suspicious"]:
        yield from contents(ranking)
    if chart := time_chart(islice(worst, _MOST_ON_TIMELINE)):
        yield f"<h2>Timeline</h2>{chart}\n"
    cards: Counter[str] = Counter()
    for number, (case, members) in enumerate(ranking.sections()):
        if case and number:
            yield f"<section>{case_opening(case)}"
        else:
            heading = "The first case's findings" if case else "Other findings" if ranking.cases else "Findings"
            yield f"<section><h2>{heading}</h2>" + f'<p class="remark">{WEIGHTS_EXPLAINED}</p>' * (number == 0)
        in_table = False
        for finding in members:
            if finding.flagged and cards[finding.kind] < _MOST_CARDS_OF_A_KIND:
                cards[finding.kind] += 1
                yield "</table>" * in_table + finding_card(finding) + "\n"
                in_table = False
                continue
            if not in_table:
                yield '<table class="brief"><thead><tr><th>Verdict<th>Score<th>Finding</thead>'
            in_table = True
            yield _row(finding)
        yield "</table>" * in_table + "</section>\n"
    yield from _coverage(ranking.coverage)
    yield "</main></body></html>\n"


def _shortfalls(coverage: list[Coverage]) -> Iterator[str]:
    """What was not assessed belongs on the first screen."""
    statuses = Counter(record.status for record in coverage)
    short = [record.source for record in coverage if record.status in ("partial", "unassessed")]
    ignored = f", and {statuses['ignored']:,} held nothing to judge" if statuses["ignored"] else ""
    assessed = counted(statuses["assessed"], "input")
    yield f'<p class="scope"><a href="#coverage">{assessed} assessed in full</a>{ignored}. '
    if short:
        names = ", ".join(f"<code>{_text(shortened(name, 60))}</code>" for name in short[:_MOST_NAMED])
        more = f" and {len(short) - _MOST_NAMED:,} more" if len(short) > _MOST_NAMED else ""
        yield f'<b class="suspicious">Not assessed in full:</b> {names}{more}.'
    yield "</p>\n" if short else "Nothing was left unread.</p>\n"


def _row(finding: Finding) -> str:
    facts = [finding.title, *(reason.text for reason in finding.reasons[:3]), wording.period(finding), finding.source]
    subject, said = (
        escape(shortened(wording.quoted(finding, text), most))
        for text, most in ((finding.subject, 300), (" · ".join(filter(None, facts)), 1200))
    )
    return (
        f'<tr id="finding-{escape(finding.id)}"><td class="{finding.verdict}">{finding.verdict}<td>{finding.score:.3f}'
        f"<td><code>{subject}</code><p>{said} {search_terms(finding)}</p>\n"
    )


def _coverage(coverage: list[Coverage]) -> Iterator[str]:
    by_status: dict[str, dict[str | None, list[Coverage]]] = defaultdict(lambda: defaultdict(list))
    for record in coverage:
        by_status[record.status][record.kind].append(record)
    short = [one for status in ("unassessed", "partial") for kind in by_status[status].values() for one in kind]
    whole = [row for records in by_status["assessed"].values() for row in wording.by_notes(records)]
    ignored: list[tuple[list[Coverage], list[str]]] = [(records, []) for records in by_status["ignored"].values()]
    yield '<section id="coverage">'
    yield from _coverage_table("Not assessed in full", [([record], record.notes) for record in short])
    yield from _coverage_table("Assessed", whole)
    yield from _coverage_table("Ignored, as they hold nothing to judge", ignored)
    yield '<p class="remark">That something is not flagged does not show that it is safe.</p></section>'


def _coverage_table(heading: str, rows: list[tuple[list[Coverage], list[str]]]) -> Iterator[str]:
    if not rows:
        return
    yield f"<h2>{heading}</h2><table><thead><tr><th>Status<th>Read<th>Input</thead>"
    for records, notes in rows:
        first, read = records[0], sum(record.read for record in records)
        names = f"<code>{_text(first.source)}</code>"
        if len(records) > 1:
            listed = "<br>".join(_text(record.source) for record in records)
            names = f"<details><summary>{counted(len(records), 'file')}</summary><code>{listed}</code></details>"
        skipped = f", {first.skipped:,} skipped" if first.skipped else ""
        amount = (wording.amount_read(first.kind, read) if read else "") + skipped
        tone = "suspicious" * (first.status in ("partial", "unassessed"))
        yield f'<tr><td class="{tone}">{first.status}<td>{amount}<td>{names}<p>{"<br>".join(map(_text, notes))}</p>\n'
    yield "</table>"
