"""A page's own score, alone or beside its link's."""

from tocsin.detectors.url.features import uci
from tocsin.detectors.url.pages.page_model import PageModel, signs
from tocsin.findings import Finding, stable_id
from tocsin.links.page import Page
from tocsin.models.modelfile import Model
from tocsin.models.thresholds import Thresholds

_TITLE = "Page built like a phishing page"


class PageJudge:
    """Markup alone never makes a page more than suspicious."""

    def __init__(self, model: Model) -> None:
        self._model, self._name, self._thresholds = (
            PageModel.from_model(model),
            model.name,
            Thresholds.of(model, "page"),
        )

    def alone(self, page: Page, source: str) -> Finding:
        found = signs(page)
        scores = self._model.scores([found])
        flagged = scores[0] >= self._thresholds.suspicious
        return Finding(
            id=stable_id("url", page.html),
            kind="url",
            source=source,
            subject=source,
            verdict="suspicious" if flagged else "unflagged",
            score=float(scores[0]),
            title=_TITLE if flagged else "Page below the threshold",
            reasons=self._model.reasons(found) if flagged else [],
            attack=["T1566"] if flagged else [],
            false_alarms=self._thresholds.false_alarms(scores[0]),
            model=self._name,
            details={"url": None, "host": None, "page_score": float(scores[0]), "uci": uci.page_features(page)},
        )

    def add_to(self, finding: Finding, page: Page, for_links: Thresholds, *, established: bool) -> None:
        own = self.alone(page, finding.source)
        finding.details |= {"page_score": own.score, "link_score": finding.score}
        if own.flagged and not finding.flagged and not established:
            finding.verdict, finding.title, finding.false_alarms = own.verdict, own.title, own.false_alarms
            finding.score, finding.model = for_links.suspicious, f"{finding.model} and {own.model}"
        if finding.flagged:
            finding.reasons += own.reasons
