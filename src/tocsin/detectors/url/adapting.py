"""Learning from verdicts on links."""

from collections.abc import Sequence

from tocsin.detectors.learning.adapting import Example, Learner
from tocsin.findings import Finding
from tocsin.learn.correction import log_odds
from tocsin.links.link import parse_or_none
from tocsin.links.scoring.model import LinkModel


class LinkLearner(Learner):
    kind = "url"

    def __init__(self, base: str, threshold: float, model: LinkModel) -> None:
        self.base, self.threshold, self._model = base, threshold, model

    def examples_of(self, findings: Sequence[Finding]) -> list[Example | None]:
        links = [parse_or_none(finding.details["url"] or "") for finding in findings]
        reading = self._model.read(list(filter(None, links)))
        found = zip(reading.correction_features(), (reading.log_odds - log_odds(self.threshold)).tolist(), strict=True)
        return [Example(self.base, *next(found)) if link else None for link in links]
