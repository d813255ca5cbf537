"""The report for a terminal: worst first, then what was and was not assessed."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO

from tocsin.detectors import KINDS
from tocsin.findings import Case, Coverage, Curve, Finding, Record, Tree
from tocsin.phrases import counted
from tocsin.render import wording
from tocsin.render.inert import defanged, shortened, visible
from tocsin.render.ranking import ranked

_STYLES = {"malicious": "1;31", "suspicious": "1;33", "unflagged": "2", "strong": "1", "faint": "2", "case": "1;36"}
_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINE_WIDTH = 60
_TREE_LINES = 8
_MOST_LISTED = 100
_INDENT = " " * 12


class _Pen:
    def __init__(self, out: IO[str]) -> None:
        self._colour = out.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def __call__(self, style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._colour else text


def write(records: Iterable[Record], out: IO[str]) -> None:
    pen = _Pen(out)
    with ranked(records) as ranking:
        for case, findings in ranking.sections():
            if case:
                out.writelines(f"{line}\n" for line in _case(case, pen))
            elif ranking.cases:
                out.write(pen("case", "Other findings") + "\n\n")
            out.writelines(f"{line}\n" for finding in findings for line in _finding(finding, pen))
        out.writelines(f"{line}\n" for line in _coverage(ranking.coverage, pen))
        out.write(pen("strong", wording.verdict_summary(ranking.verdicts, ranking.coverage) + ".") + "\n")


def write_finding(finding: Finding, out: IO[str]) -> None:
    out.writelines(f"{line}\n" for line in _finding(finding, _Pen(out)))


def _case(case: Case, pen: _Pen) -> Iterator[str]:
    yield pen("case", f"Case: {wording.in_case(case, case.title)}")
    yield from (f"  {pen('faint', label.ljust(10))}{text}" for label, text in wording.cast(case))
    yield ""
    for chapter in case.story:
        where = f"{shortened(wording.in_case(case, chapter.where), 60)}: " if chapter.where else ""
        tactics = pen("faint", f"  [{', '.join(chapter.tactics[:3])}]") if chapter.tactics else ""
        yield f"  {wording.clock(chapter.time)}  {where}{wording.chapter_text(case, chapter)}{tactics}"
    yield ""


def _finding(finding: Finding, pen: _Pen) -> Iterator[str]:
    def shown(text: str, most: int = 240) -> str:
        return shortened(wording.quoted(finding, text), most)

    verdict = pen(finding.verdict, finding.verdict.upper().ljust(len(_INDENT)))
    if not finding.flagged:
        yield f"{verdict}{shown(finding.subject)}  {pen('faint', f'score {finding.score:.3f}')}"
        return
    yield verdict + "↳ " * bool(finding.parent) + pen("strong", shown(finding.title))
    source = "" if finding.source == finding.subject else shortened(visible(finding.source), 120)
    yield _INDENT + " · ".join(filter(None, (shown(finding.subject, 160), wording.period(finding), source)))
    for reason in finding.reasons[:3]:
        yield f"{_INDENT}- {shown(reason.text)}"
    for picture in finding.pictures:
        if isinstance(picture, Curve) and KINDS[finding.kind].has_sparkline:
            yield f"{_INDENT}  {_sparkline(picture, pen, finding.verdict)}"
        elif isinstance(picture, Tree):
            for node in picture.nodes[:_TREE_LINES]:
                branch = "  " * min(node.depth, 12) + ("└ " if node.depth else "")
                yield f"{_INDENT}  {branch}{pen('strong' if node.flagged else 'faint', shown(node.label, 100))}"
            if len(picture.nodes) > _TREE_LINES:
                yield f"{_INDENT}  {pen('faint', f'and {len(picture.nodes) - _TREE_LINES} more')}"
    facts = (finding.kind, " ".join(finding.attack), wording.error_rate(finding.false_alarms), f"id {finding.id}")
    yield _INDENT + pen("faint", " · ".join(filter(None, facts)))
    yield ""


def _sparkline(curve: Curve, pen: _Pen, style: str) -> str:
    step = -(-len(curve.values) // _SPARKLINE_WIDTH) or 1
    peaks = [max(curve.values[start : start + step]) for start in range(0, len(curve.values), step)]
    low, high = min(peaks, default=0), max(peaks, default=0)
    bars = "".join(_BARS[int((peak - low) / ((high - low) or 1) * (len(_BARS) - 1))] for peak in peaks)
    first, last = curve.marked or (0, 0)
    first, last = first // step, -(-last // step)
    return pen("faint", bars[:first]) + pen(style, bars[first:last]) + pen("faint", bars[last:])


def _coverage(coverage: list[Coverage], pen: _Pen) -> Iterator[str]:
    by_kind = defaultdict(list)
    for record in coverage:
        if record.status == "assessed":
            by_kind[record.kind or ""].append(record)
    if by_kind:
        yield pen("strong", "Assessed")
    for kind, of_kind in sorted(by_kind.items()):
        for records, notes in wording.by_notes(of_kind):
            where = visible(records[0].source) if len(records) == 1 else counted(len(records), "file")
            yield f"  {kind:<10}{wording.amount_read(kind, sum(record.read for record in records))} in {where}"
            yield from (_INDENT + pen("faint", _note(note)) for note in notes)
    for status, heading in (("partial", "Assessed in part"), ("unassessed", "Not assessed")):
        if records := [record for record in coverage if record.status == status]:
            yield pen("suspicious", heading)
            yield from (f"  {shortfall(record)}" for record in records[:_MOST_LISTED])
            if len(records) > _MOST_LISTED:
                yield f"  and {len(records) - _MOST_LISTED:,} more, which the other formats list"
    if ignored := [record.source for record in coverage if record.status == "ignored"]:
        names = visible(", ".join(ignored[:3])) + (", …" if len(ignored) > 3 else "")
        yield pen("faint", f"Ignored: {counted(len(ignored), 'file')} with nothing to assess ({names})")


def _note(note: str) -> str:
    return shortened(visible(defanged(note)), 1200)


def shortfall(record: Coverage) -> str:
    """Why an input was not assessed in full."""
    counts = f" ({record.read:,} read, {record.skipped:,} skipped)" if record.status == "partial" else ""
    return f"{visible(record.source)}{counts}: " + "\n      ".join(map(_note, record.notes))
