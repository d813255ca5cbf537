"""The report's index: by case, by machine and by verdict."""

from collections import Counter
from collections.abc import Iterator
from html import escape

from tocsin.findings import Finding
from tocsin.phrases import counted
from tocsin.render import wording
from tocsin.render.inert import shortened, visible
from tocsin.render.ranking import Ranking
from tocsin.scanner.sides import machines

_MOST_ENTRIES = 200
_MOST_OPEN = 10
_MOST_OF_A_MACHINE = 20


def contents(ranking: Ranking) -> Iterator[str]:
    names = {other: name for case in ranking.cases for name, *others in case.machines for other in others}
    by_machine: dict[str, list[str]] = {}
    by_verdict: dict[str, list[str]] = {"malicious": [], "suspicious": []}
    counts: Counter[str] = Counter()
    for finding in ranking.findings():
        if not finding.flagged:
            break
        if len(by_verdict[finding.verdict]) < _MOST_ENTRIES and not finding.parent:
            by_verdict[finding.verdict].append(_entry(finding, with_subject=True))
        for machine in dict.fromkeys(names.get(machine, machine) for machine in machines(finding)):
            counts[machine] += 1
            if counts[machine] <= _MOST_OF_A_MACHINE and (machine in by_machine or len(by_machine) < _MOST_ENTRIES):
                by_machine.setdefault(machine, []).append(_entry(finding, with_subject=False))
    cases = [
        f'<a href="#case-{escape(case.id)}">{escape(wording.in_case(case, case.title))}</a> '
        f"<small>{escape(wording.period(case))} · {counted(len(case.findings), 'finding')}</small>"
        for case in ranking.cases[:_MOST_ENTRIES]
    ]
    of_machines = [
        _list(escape(visible(name)), entries, counts[name], is_open=False) for name, entries in by_machine.items()
    ]
    yield '<nav class="contents"><h2>Contents</h2>'
    yield _list("Cases", cases, len(ranking.cases))
    yield _list("Malicious", by_verdict["malicious"], ranking.verdicts["malicious"])
    yield _list("Suspicious", by_verdict["suspicious"], ranking.verdicts["suspicious"], is_open=False)
    yield _list("By machine", of_machines, len(counts), is_open=False)
    yield "</nav>\n"


def _entry(finding: Finding, *, with_subject: bool) -> str:
    title, subject = (
        escape(shortened(wording.quoted(finding, text), 120)) for text in (finding.title, finding.subject)
    )
    facts = " · ".join(filter(None, (subject * with_subject, escape(wording.period(finding)))))
    return f'<a href="#finding-{escape(finding.id)}">{title}</a> <small>{facts}</small>'


def _list(heading: str, entries: list[str], total: int, *, is_open: bool = True) -> str:
    """A long list starts shut, below its first entries."""
    if not entries:
        return ""
    items = [f"<li>{entry}</li>" for entry in entries] + [f"<li>and {total - len(entries):,} more</li>"] * (
        total > len(entries)
    )
    if is_open and len(items) > _MOST_OPEN:
        rest = "".join(items[_MOST_OPEN:])
        fold = f"<details><summary>{total - _MOST_OPEN:,} more</summary><ul>{rest}</ul></details>"
        items[_MOST_OPEN:] = [f"<li>{fold}</li>"]
    return f"<details{' open' * is_open}><summary>{heading} ({total:,})</summary><ul>{''.join(items)}</ul></details>"
