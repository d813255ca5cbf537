"""The `url` detector."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from tocsin.detectors.base import Detector, Recording
from tocsin.detectors.url import KIND, LinkOptions
from tocsin.detectors.url.features import uci
from tocsin.detectors.url.features.judge import FeatureJudge
from tocsin.detectors.url.read import Links, read_links
from tocsin.errors import TocsinError
from tocsin.findings import Finding, Reason
from tocsin.links.judged import apply_override, link_finding
from tocsin.links.link import Link
from tocsin.links.lists import Ranking
from tocsin.links.options import ListOptions
from tocsin.links.overrides import Overrides
from tocsin.links.scoring.judge import NgramJudge, Scored
from tocsin.links.scoring.model import FEATURE_VERSION, METHOD
from tocsin.models import choice, modelfile
from tocsin.models.thresholds import Thresholds
from tocsin.options import ScanOptions

if TYPE_CHECKING:
    import polars as pl

    from tocsin.detectors.learning.adapting import Learner
    from tocsin.detectors.url.online.visiting import Visit, Visitor
    from tocsin.detectors.url.pages.judge import PageJudge
    from tocsin.links.page import Page

_VISITS_PER_BATCH = 32
_FEW_LINKS = 100


@dataclass
class _Subjects:
    """The links of a batch, and by position what is known beyond their text."""

    links: list[Link]
    pages: dict[int, Page] = field(default_factory=dict)
    visits: dict[int, Visit] = field(default_factory=dict)
    scored: Scored | None = None


class LinkDetector(Detector[Links]):
    def __init__(self, options: ScanOptions) -> None:
        super().__init__(options)
        self.model = self._chosen("url")
        self.model_name = self.model.name
        is_network = self.model.manifest.method == METHOD
        self.judge = NgramJudge(self.model, options.models) if is_network else FeatureJudge(self.model)
        thresholds = self.judge.thresholds if isinstance(self.judge, NgramJudge) else Thresholds.of
        self.thresholds = thresholds(self.model, KIND.unit, KIND.budget(options))
        self._overrides = Overrides(options)
        ranking, self._online = options.of(LinkOptions).ranking, options.of(LinkOptions).online
        self._ranking = Ranking.read(ranking) if ranking else None

    @cached_property
    def visitor(self) -> Visitor:
        from tocsin.detectors.url.online.visiting import Visitor

        return Visitor()

    @cached_property
    def _pages(self) -> PageJudge:
        from tocsin.detectors.url.pages.judge import PageJudge

        return PageJudge(self._chosen("page"))

    def _chosen(self, name: str) -> modelfile.Model:
        given = choice.chosen(
            self.options.models,
            KIND.name,
            FEATURE_VERSION,
            lambda model: (model.features == "page") == (name == "page"),
        )
        return given or modelfile.load(KIND.shipped[name])

    def learner(self) -> Learner | None:
        from tocsin.detectors.url.adapting import LinkLearner

        if not isinstance(self.judge, NgramJudge):
            return None
        return LinkLearner(self.model, self.judge.model, KIND.budget(self.options))

    def read(self, recording: Recording) -> Iterator[Links]:
        for batch in read_links(recording.parts[0]):
            if not self._online or batch.page:
                yield batch
            else:  # Each visit holds a page in memory.
                starts = range(0, len(batch.links), _VISITS_PER_BATCH)
                yield from (replace(batch, links=batch.links[at : at + _VISITS_PER_BATCH]) for at in starts)

    def features(self, batch: Links) -> pl.DataFrame:
        """A saved page is one row, and so is a table's row. The further links in them are not."""
        import polars as pl

        from tocsin.detectors.url.features.lexical import lexical_features

        if self.options.features not in (None, "uci", "lexical"):
            raise TocsinError(f"links have no features {self.options.features!r} to write; choose uci or lexical")
        subjects = self._subjects(Links(batch.part, [], batch.page) if batch.page or batch.is_aside else batch)
        names = [(link.given, link.url, link.host) for link in subjects.links]
        if self.options.features == "lexical":
            values = lexical_features(subjects.links)
        else:
            known = [self._known(subjects, at) for at in range(len(names))]
            if batch.page and not names:
                names, known = [(batch.part.source.name, None, None)], [uci.page_features(batch.page)]  # type: ignore[list-item]
            values = pl.DataFrame(known, dict.fromkeys(uci.COLUMNS, pl.Int8))
        return pl.DataFrame(names, dict.fromkeys(("subject", "url", "host"), pl.String), orient="row").hstack(values)

    def look_ahead(self, batches: Sequence[Links]) -> None:
        """One link takes the model as long as a hundred. Pages and visits bring further links, so they go alone."""
        plain = [batch for batch in batches if 0 < len(batch.links) <= _FEW_LINKS and not batch.page]
        if len(plain) > 1 and isinstance(self.judge, NgramJudge) and not self._online:
            scored, end = self.judge.score([link for batch in plain for link in batch.links]), 0
            for batch in plain:
                batch.scored = scored.rows(end, end := end + len(batch.links))

    def findings(self, batch: Links) -> Iterator[Finding]:
        source, subjects = batch.part.source.name, self._subjects(batch)
        if batch.page and not batch.page.address:
            yield self._pages.alone(batch.page, source)
        if subjects.links:
            yield from self._link_findings(subjects, source)

    def _subjects(self, batch: Links) -> _Subjects:
        subjects = _Subjects(batch.links, scored=batch.scored)
        if batch.page and (address := batch.page.address):
            subjects = _Subjects([address, *(link for link in batch.links if link.url != address.url)], {0: batch.page})
        elif self._online and not batch.page:
            wanted = [at for at, link in enumerate(batch.links) if not self._overrides.lists.find(link)]
            subjects.visits = dict(zip(wanted, self.visitor.visit([batch.links[at] for at in wanted]), strict=True))
            for at, visit in subjects.visits.items():
                subjects.pages |= {at: visit.page} if visit.page else {}
                for problem in visit.problems:
                    batch.part.coverage.fall_short(f"--online: {problem}")
        return subjects

    def _known(self, subjects: _Subjects, at: int) -> uci.Values:
        link = subjects.links[at]
        values = uci.address_features(link)
        if visit := subjects.visits.get(at):
            values |= uci.visit_features(visit)
            link = visit.final
        if page := subjects.pages.get(at):
            values |= uci.page_features(page)
        if self._ranking:
            values |= uci.ranking_features(link, self._ranking)
        if self.options.of(ListOptions).block:
            values["Statistical_report"] = -1 if (found := self._overrides.lists.find(link)) and found.blocked else 1
        return values

    def _link_findings(self, subjects: _Subjects, source: str) -> Iterator[Finding]:
        """A link that redirects is as bad as the worse of its own text and its destination's."""
        moved = [at for at, visit in subjects.visits.items() if visit.hops]
        links = [*subjects.links, *(subjects.visits[at].final for at in moved)]
        origins: Sequence[int] = [*range(len(subjects.links)), *moved]
        if isinstance(self.judge, NgramJudge):
            scored = subjects.scored or self.judge.score(links)
        else:
            scored = self.judge.score(links, lambda row: self._known(subjects, origins[row]))
        overrides = self._overrides.find(links, scored.established)
        scores, worse = scored.scores[: len(subjects.links)].copy(), {}
        for row, at in enumerate(moved, len(subjects.links)):
            if scored.scores[row] > scores[at]:
                scores[at], worse[at] = scored.scores[row], row
            if (override := overrides.pop(row, None)) and override.verdict != "unflagged":
                overrides[at] = override

        flagged = (scores >= self.thresholds.suspicious).nonzero()[0].tolist()
        reasons = dict(
            zip(flagged, scored.explain([worse.get(at, at) for at in flagged]) if flagged else (), strict=True)
        )
        shown = list(range(len(scores))) if self.options.all else sorted({*flagged, *overrides, *subjects.pages})
        if not shown:
            return
        rates = self.thresholds.each_false_alarms(scores[shown])
        for at, score, false_alarms in zip(shown, scores[shown].tolist(), rates, strict=True):
            link, verdict, visit = links[at], self.thresholds.verdict(score), subjects.visits.get(at)
            end = visit.final if visit else link
            finding = link_finding(KIND.name, link, source, score, verdict, self.judge.name, end)
            finding.reasons, finding.false_alarms = reasons.get(at, []), false_alarms
            if visit and visit.hops:
                finding.details["redirects"] = visit.hops
                finding.reasons.append(Reason(f"It redirects to {end.url[:200]}", 0))
            if page := subjects.pages.get(at):
                self._pages.add_to(finding, page, self.thresholds, established=scored.established[worse.get(at, at)])
            if override := overrides.get(at):
                apply_override(override, finding, link, self.thresholds)
            if finding.verdict != "unflagged":
                finding.attack = ["T1566.002"]
                finding.details["uci"] = self._known(subjects, at)
            yield finding


DETECTOR = LinkDetector
