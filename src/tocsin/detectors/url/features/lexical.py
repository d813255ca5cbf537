"""The link as a short row of numbers, for the core's general methods."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from tocsin.links.link import Link
from tocsin.links.platforms import Platform
from tocsin.links.scoring.inputs import path_text, subdomain_text

if TYPE_CHECKING:
    from tocsin.learn.data.dataset import Predictions, Rows
    from tocsin.learn.predictor import Predictor
    from tocsin.models.modelfile import Model

_LURE = re.compile(r"log-?in|sign-?in|verif|secur|account|update|confirm|bank|wallet|support", re.IGNORECASE)
COLUMNS = (
    *("is_address", "length", "host_length", "has_at", "has_double_slash", "host_hyphens", "host_digits"),
    *("subdomains", "path_depth", "has_query", "has_port", "https_in_host", "is_shortened", "lure_words"),
)


def lexical_features(links: Sequence[Link]) -> pl.DataFrame:
    """Fourteen features, all read from the link's text."""
    return pl.DataFrame(list(map(_row, links)), dict.fromkeys(COLUMNS, pl.Int32), orient="row")


def _row(link: Link) -> tuple[int, ...]:
    host, path, subdomain = link.host.removeprefix("www."), path_text(link), subdomain_text(link)
    row = (
        *(link.is_address, len(host) + len(path), len(host), link.user is not None, "//" in path),
        *(host.count("-"), sum(map(str.isdigit, host)), subdomain.count(".") + bool(subdomain)),
        *(path.partition("?")[0].count("/") + bool(path), "?" in path, link.port is not None, "https" in host),
        *(link.platform is Platform.SHORTENER, len(_LURE.findall(f"{host}/{path}"))),
    )
    return tuple(map(int, row))


@dataclass
class LexicalModel:
    """One of the core's methods, fed from rows that hold links."""

    predictor: Predictor

    def predict(self, rows: Rows) -> Predictions:
        return self.predictor.predict(lexical_features(rows[:, 0].tolist()))

    def importances(self) -> dict[str, float]:
        return self.predictor.importances()

    def to_model(self, kind: str) -> Model:
        model = self.predictor.to_model(kind)
        model.manifest.features = "lexical"
        return model
