"""A loaded link model of any method, as scores and reasons."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tocsin.detectors.url import model as link_model
from tocsin.detectors.url import reasons, uci
from tocsin.detectors.url.link import Link
from tocsin.errors import InputError
from tocsin.findings import FalseAlarms, Reason, Verdict
from tocsin.learn import modelfile
from tocsin.learn.arrays import Floats
from tocsin.learn.correction import Correction, probability

SHIPPED = Path(__file__).with_name("url.model")
SHIPPED_PAGES = Path(__file__).with_name("page.model")
_UCI_WORDS = {1: "legitimate", 0: "suspicious", -1: "phishing"}


class Scored(NamedTuple):
    """`explain` is asked only about the rows that are flagged, since reasons cost more than scores."""

    scores: Floats
    explain: Callable[[list[int]], list[list[Reason]]]
    established: Sequence[bool]


def chosen_model(paths: Sequence[str], *, for_pages: bool) -> modelfile.Model:
    """The last of the user's models that fits, or else the shipped one."""
    fitting = [
        path
        for path in map(Path, paths)
        if (found := modelfile.peek(path)) and found.kind == "url" and (found.features == "page") == for_pages
    ]
    path = fitting[-1] if fitting else SHIPPED_PAGES if for_pages else SHIPPED
    return modelfile.load(path, kind="url", feature_version=link_model.FEATURE_VERSION)


class Thresholds:
    """A model's verdicts and false-alarm rates."""

    def __init__(self, model: modelfile.Model, per: str, false_alarms: float | None = None) -> None:
        self.suspicious = model.manifest.thresholds["suspicious"]
        if false_alarms and model.calibration:
            self.suspicious = model.calibration.threshold(false_alarms)
        self.malicious = max(model.manifest.thresholds.get("malicious", np.inf), self.suspicious)
        self._calibration, self._per = model.calibration, per

    def verdict(self, score: float) -> Verdict:
        return "malicious" if score >= self.malicious else "suspicious" if score >= self.suspicious else "unflagged"

    def false_alarms(self, scores: Floats) -> list[FalseAlarms | None]:
        if self._calibration is None:
            return [None] * len(scores)
        return [FalseAlarms(rate, self._per) for rate in self._calibration.rate(scores).tolist()]


class NetworkJudge:
    """The default model, with the correction that a service has learned for it, if any."""

    def __init__(self, model: modelfile.Model, paths: Sequence[str]) -> None:
        self.model = link_model.LinkModel.from_model(model)
        self.correction = Correction.among(paths, "url", model.name)
        self.name = self.correction.name if self.correction else model.name

    def score(self, links: Sequence[Link], known: Callable[[int], uci.Values]) -> Scored:
        reading = self.model.read(links)
        shift = self.correction.shift(reading.correction_features()) if self.correction else np.zeros(len(links))

        def explain(rows: list[int]) -> list[list[Reason]]:
            explained = reasons.explain(self.model, reading, links, rows)
            for row, each in zip(rows, explained, strict=True):
                if self.correction and shift[row] > 1:
                    text = f"Your analysts' verdicts on similar links raise its odds {np.exp(shift[row]):.0f} times"
                    each.insert(0, Reason(text, 0))
            return explained

        return Scored(probability(reading.log_odds + shift), explain, reading.established.tolist())


class FeatureJudge:
    """One of the core's methods, on the lexical or the UCI features."""

    def __init__(self, model: modelfile.Model) -> None:
        from tocsin.learn.predictor import Predictor

        self._predictor, self._is_uci = Predictor.from_model(model), model.manifest.features == "uci"
        self.name = model.name

    def score(self, links: Sequence[Link], known: Callable[[int], uci.Values]) -> Scored:
        import polars as pl

        from tocsin.detectors.url.lexical import lexical_features

        assert self._predictor.encoder is not None
        needed = self._predictor.encoder.columns
        if self._is_uci:
            rows = pl.DataFrame([known(at) for at in range(len(links))], dict.fromkeys(needed, pl.Int8))
            if missing := [column.name for column in rows if column.has_nulls()]:
                raise InputError(
                    f"the model needs features that are unknown here ({', '.join(missing)}); pass --online, --ranking "
                    "or --block, or train with fewer --view options"
                )
        else:
            rows = lexical_features(links)

        def text(column: str, value: int) -> str:
            return f"{column} is {value}" + (f" ({_UCI_WORDS[value]})" if self._is_uci and column != "Redirect" else "")

        def explain(flagged: list[int]) -> list[list[Reason]]:
            explained = zip(flagged, self._predictor.explain(rows[flagged]), strict=True)
            return [
                [Reason(text(each.column, rows[row, each.column]), each.share) for each in parts]
                for row, parts in explained
            ]

        return Scored(self._predictor.predict(rows).scores, explain, [False] * len(links))
