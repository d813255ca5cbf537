"""Links that another kind has met, judged as they would be by themselves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tocsin.findings import Entities, FalseAlarms, Finding, Reason, Verdict, stable_id
from tocsin.links.brands import BrandMatch
from tocsin.links.link import Link
from tocsin.links.overrides import Override, Overrides
from tocsin.links.scoring import SHIPPED
from tocsin.links.scoring.judge import NgramJudge
from tocsin.links.scoring.model import FEATURE_VERSION, METHOD
from tocsin.models import choice, modelfile
from tocsin.models.thresholds import Thresholds
from tocsin.options import ScanOptions

TITLES = {"malicious": "Phishing link", "suspicious": "Possible phishing link", "unflagged": "Link below the threshold"}


@dataclass(eq=False)
class JudgedLink:
    """`verdict` is the model's own, before any `override`."""

    link: Link
    score: float
    verdict: Verdict
    false_alarms: FalseAlarms | None
    is_established: bool
    imitation: BrandMatch | None
    override: Override | None


class LinkJudge:
    """`kind` is the name of the kind that links belong to. Its budget does not apply: the whole has its own."""

    def __init__(self, kind: str, options: ScanOptions) -> None:
        given = choice.chosen(options.models, kind, FEATURE_VERSION, lambda model: model.method == METHOD)
        model = given or modelfile.load(SHIPPED)
        self._kind, self._judge = kind, NgramJudge(model, options.models)
        self._thresholds, self.overrides = self._judge.thresholds(model, "link"), Overrides(options)

    def judge(self, links: Sequence[Link]) -> list[JudgedLink]:
        if not links:
            return []
        scored, thresholds = self._judge.score(links), self._thresholds
        overrides = self.overrides.find(links, scored.established)
        rows = zip(links, scored.scores.tolist(), thresholds.each_false_alarms(scored.scores), strict=True)
        return [
            JudgedLink(
                link,
                score,
                thresholds.verdict(score),
                rate,
                scored.established[at],
                scored.brands.get(at),
                overrides.get(at),
            )
            for at, (link, score, rate) in enumerate(rows)
        ]

    def findings(self, links: Sequence[JudgedLink], whole: Finding, *, may_be_flagged: bool) -> Iterator[Finding]:
        """Their ids are not those of the same links alone, since the verdicts may differ."""
        rows = list(range(len(links))) if may_be_flagged else []
        reasons = self._judge.score([each.link for each in links]).explain(rows) if rows else []
        for at, each in enumerate(links):
            verdict: Verdict = each.verdict if may_be_flagged else "unflagged"
            finding = link_finding(self._kind, each.link, whole.source, each.score, verdict, self._judge.name)
            finding.id, finding.parent = stable_id(finding.id, whole.id), whole.id
            finding.start, finding.end, finding.false_alarms = whole.start, whole.end, each.false_alarms
            if verdict != "unflagged":
                finding.reasons = reasons[at]
            elif each.verdict != "unflagged":
                finding.title = "Link that is ordinary where it stands"
            if each.override and may_be_flagged:
                apply_override(each.override, finding, each.link, self._thresholds)
            finding.attack = ["T1566.002"] if finding.flagged else []
            yield finding


def link_finding(
    kind: str, link: Link, source: str, score: float, verdict: Verdict, model: str, end: Link | None = None
) -> Finding:
    """`end` is where a visit to the link ended up."""
    end = end or link
    finding = Finding(
        id=stable_id(kind, link.url),
        kind=kind,
        source=source,
        subject=link.given,
        verdict=verdict,
        score=score,
        title=TITLES[verdict],
        model=model,
        entities=Entities(domains=[end.host]) if end.suffix else Entities(addresses=[end.host.strip("[]")]),
        details={"url": end.url, "host": end.host},
    )
    if link.wrappers:
        finding.details["wrappers"] = list(link.wrappers)
    return finding


def apply_override(override: Override, finding: Finding, link: Link, thresholds: Thresholds) -> None:
    floors = {"unflagged": 0, "suspicious": thresholds.suspicious, "malicious": min(thresholds.malicious, 1)}
    decides = override.final or finding.score < floors[override.verdict]
    finding.reasons = [Reason(override.reason, float(decides)), *([] if override.final else finding.reasons)]
    if decides:
        finding.verdict, finding.title, finding.false_alarms = override.verdict, override.title, None
        finding.score = float(override.verdict == "malicious") if override.final else floors[override.verdict]
    if link.shown:
        finding.details["shown"] = link.shown
