"""A link model of one of the core's methods, as scores and reasons."""

from collections.abc import Callable, Sequence

from tocsin.detectors.url.features import uci
from tocsin.errors import InputError
from tocsin.findings import Reason
from tocsin.links.link import Link
from tocsin.links.scoring.judge import Scored
from tocsin.models import modelfile

_UCI_WORDS = {1: "legitimate", 0: "suspicious", -1: "phishing"}


class FeatureJudge:
    """One of the core's methods, on the lexical or the UCI features."""

    def __init__(self, model: modelfile.Model) -> None:
        from tocsin.learn.predictor import Predictor

        self._predictor, self._is_uci = Predictor.from_model(model), model.manifest.features == "uci"
        self.name = model.name

    def score(self, links: Sequence[Link], known: Callable[[int], uci.Values]) -> Scored:
        import polars as pl

        from tocsin.detectors.url.features.lexical import lexical_features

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

        return Scored(self._predictor.predict(rows).scores, explain, [False] * len(links), {})
