"""A logistic model over plain signs in a page's markup.

The signs are few and coarse on purpose. Public pages are old and have lost their scripts and addresses, and their
length alone tells the classes apart, so a richer model learns the collection instead of phishing.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tocsin.findings import Reason
from tocsin.learn.arrays import Floats
from tocsin.learn.correction import probability
from tocsin.learn.data.dataset import Predictions, Rows
from tocsin.links.brand_table import BRANDS
from tocsin.links.page import Page
from tocsin.links.scoring.model import two_classes
from tocsin.models.modelfile import Manifest, Model

METHOD = "page-signs"
_MOST_ELEMENTS = 2000
_SELECTORS = {
    "it asks for a password": "input[type=password i]",
    "it asks for a mail address": "input[type=email i], input[name*=mail i]",
    "it asks for card or bank details": "input:is([name*=cvv i], [name*=cvc i], [name*=card i], [name*=ssn i])",
    "it has a search field": "input[type=search i], input[name=q], input[name=s], input[name*=search i]",
    "a form is sent to a PHP script in the page's own folder": "form[action$='.php' i]:not([action*='/'])",
    "a form is sent to a path on its own site": "form[action^='/']:not([action^='//'])",
    "a form is sent to a full address": "form[action^=http i]",
    "a form is sent by mail": "form[action^=mailto i]",
    "it has a form": "form",
    "it has labels for its fields": "label[for]",
    "it has a navigation bar": "nav, [role=navigation]",
    "it has a frame": "iframe, frame",
    "it sends the reader on by itself": "meta[http-equiv=refresh i]",
    "it asks search engines to stay away": "meta[name=robots i][content*=noindex i]",
    "it describes itself to search engines": "meta[name=description i], meta[property^='og:']",
    "it names its own address": "link[rel=canonical i], link[rel=alternate i]",
    "its pictures lie in a folder that a browser saved": "img[src*='_files/'], link[href*='_files/']",
    "it places pictures by fixed coordinates": "[style*=absolute i] > img, [style*=absolute i] > a > img",
}
_LURES = {
    "its title is about signing in": re.compile(r"log ?[io]n|sign ?[io]n|verif|secur|account|webmail", re.I),
    "its title names a much-imitated brand": re.compile(rf"\b({'|'.join(BRANDS)})\b", re.IGNORECASE),
}
_REFERENCES = {
    "links": ("a[href]", "href"),
    "pictures": ("img[src]", "src"),
    "style sheets": ("link[rel=stylesheet i]", "href"),
}


def signs(page: Page) -> list[str]:
    """What is true of the page, in words."""
    found = [text for text, selector in _SELECTORS.items() if page.tree.css_first(selector) is not None]
    title = node.text() if (node := page.tree.css_first("title")) else ""
    found += [text for text, pattern in _LURES.items() if pattern.search(title)]
    for noun, (selector, attribute) in _REFERENCES.items():
        places = Counter(map(_place, page.values(selector, attribute)[:_MOST_ELEMENTS]))
        for place, count in places.items():
            if count >= places.total() / 4:
                found.append(f"{'most' if count > places.total() * 0.6 else 'many'} of its {noun} {place}")
    return found


def _place(reference: str) -> str:
    if reference[:1] in "#" or reference.lower().startswith("javascript:"):
        return "lead nowhere"
    if reference.lower().startswith(("http", "//")):
        return "have full addresses"
    return "are paths on its own site" if reference[0] == "/" else "lie in its own folder"


@dataclass
class PageModel:
    weights: dict[str, float]
    bias: float

    @classmethod
    def fit(cls, pages: Sequence[Sequence[str]], phishing: NDArray[np.bool_]) -> Self:
        """`pages` are the signs of each page."""
        from sklearn.linear_model import LogisticRegression

        names = sorted({sign for page in pages for sign in page})
        fitted = LogisticRegression(max_iter=500).fit([[name in page for name in names] for page in pages], phishing)
        return cls(dict(zip(names, fitted.coef_[0].tolist(), strict=True)), float(fitted.intercept_[0]))

    def scores(self, pages: Sequence[Sequence[str]]) -> Floats:
        return probability([self.bias + sum(self.weights.get(sign, 0) for sign in page) for page in pages])

    def reasons(self, page: Sequence[str]) -> list[Reason]:
        raising = sorted(((self.weights[sign], sign) for sign in page if self.weights.get(sign, 0) > 0), reverse=True)
        return [Reason(f"The page: {sign}", weight / sum(each for each, _ in raising)) for weight, sign in raising[:4]]

    def predict(self, rows: Rows) -> Predictions:
        return two_classes(self.scores(rows[:, 0].tolist()))

    def to_model(self, kind: str) -> Model:
        settings = {"weights": self.weights, "bias": self.bias}
        return Model(Manifest(kind=kind, method=METHOD, features="page", settings=settings))

    @classmethod
    def from_model(cls, model: Model) -> Self:
        return cls(model.manifest.settings["weights"], model.manifest.settings["bias"])
