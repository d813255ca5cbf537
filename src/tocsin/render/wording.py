"""Phrases that the terminal and the page share."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from tocsin.detectors import KINDS
from tocsin.findings import Case, Chapter, Coverage, FalseAlarms, Finding
from tocsin.phrases import counted
from tocsin.render.inert import defanged, shortened, visible

_MOST_GROUPS = 5
_MOST_JOINTS = 6


def quoted(finding: Finding, text: str) -> str:
    """One of a finding's texts, fit to show."""
    is_bare_link = KINDS[finding.kind].takes_links and "//" not in finding.subject
    bare_link = [finding.subject.partition("/")[0]] if is_bare_link else []
    return visible(defanged(text, [*finding.entities.domains, *bare_link]))


def joints(case: Case) -> str:
    """What joined a case, fit to show."""
    shown = case.joined_by[:_MOST_JOINTS]
    names = [entity for entity in shown if entity[-1].isalpha()]
    return visible(defanged(", ".join(shown), names)) + (", …" if len(case.joined_by) > len(shown) else "")


def in_case(case: Case, text: str) -> str:
    """One of a case's texts, fit to show."""
    return visible(defanged(text, [name for name in case.outside if name[-1].isalpha()]))


def cast(case: Case) -> list[tuple[str, str]]:
    """A case's opening lines, each with its label."""

    def listed(names: list[str]) -> str:
        more = f" and {len(names) - _MOST_JOINTS:,} more" if len(names) > _MOST_JOINTS else ""
        return in_case(case, ", ".join(names[:_MOST_JOINTS])) + more

    machines = [name + f" ({', '.join(others)})" * bool(others) for name, *others in case.machines]
    lines = {"When": period(case), "Machines": listed(machines), "Accounts": listed(case.accounts)}
    lines |= {"Outside": listed(case.outside), "Joined by": joints(case)}
    return [(label, text) for label, text in lines.items() if text]


def chapter_text(case: Case, chapter: Chapter) -> str:
    return shortened(in_case(case, chapter.what), 200) + f", and {chapter.more:,} more like it" * bool(chapter.more)


def clock(time: str | None) -> str:
    return time.replace("T", " ").replace("Z", " UTC") if time else "no time"


def period(record: Finding | Case) -> str:
    if not record.start:
        return ""
    start, end = (moment.replace("T", " ").removesuffix("Z") for moment in (record.start, record.end or record.start))
    until = "" if end == start else f" to {end.removeprefix(start[:11])}"
    return f"{start}{until}{' UTC' if record.start.endswith('Z') else ''}"


def error_rate(false_alarms: FalseAlarms | None) -> str:
    if false_alarms is None:
        return "false-alarm rate unknown"
    rate, per = false_alarms.rate, false_alarms.per
    if rate <= 0:
        return f"no harmless {per} scored this high in calibration"
    basis = " (extrapolated)" if false_alarms.extrapolated else ""
    if rate > 0.5:
        return f"false alarms: {rate:.2g} per {per}{basis}"
    return f"false alarms: 1 per {float(f'{1 / rate:.2g}'):,.0f} harmless {per}s{basis}"


def verdict_summary(verdicts: Counter[str], coverage: Sequence[Coverage]) -> str:
    flagged = [f"{verdicts[verdict]:,} {verdict}" for verdict in ("malicious", "suspicious") if verdicts[verdict]]
    judged = any(record.status in ("assessed", "partial") for record in coverage)
    parts = [", ".join(flagged) or ("Nothing flagged" if judged else "Nothing was assessed")]
    if suppressed := sum(record.suppressed for record in coverage):
        parts.append(f"{suppressed:,} suppressed")
    if short := sum(record.status in ("partial", "unassessed") for record in coverage):
        parts.append(f"{counted(short, 'input')} not assessed in full")
    return "; ".join(parts)


def by_notes(coverage: list[Coverage]) -> list[tuple[list[Coverage], list[str]]]:
    """Files with the same notes together; if that is still a long list, all together with the notes that they share."""
    groups = defaultdict(list)
    for record in coverage:
        groups[tuple(record.notes)].append(record)
    if len(groups) <= _MOST_GROUPS:
        return [(records, list(notes)) for notes, records in groups.items()]
    common = [note for note in coverage[0].notes if all(note in notes for notes in groups)]
    return [(coverage, [*common, "--format jsonl has each file's own notes"])]


def amount_read(kind: str | None, count: int) -> str:
    return counted(count, KINDS[kind].record if kind else "record")
