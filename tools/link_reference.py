"""Writes the reference that ships beside the link model: `python -m tools.link_reference ../shared/data/url`.

`tocsin train url` stores a reference in the model itself. This moves a fresh one into a file of its own, so that scans
do not load it, and the shipped model keeps the name that services' stored updates know it by.
"""

import sys
import tempfile
from pathlib import Path

from tocsin.detectors.learning.reference import Reference
from tocsin.links.scoring import SHIPPED, SHIPPED_REFERENCE, traits
from tocsin.models import modelfile
from tocsin.models.modelfile import Card, Manifest, Model
from tocsin.training import train


def ship(reference: Reference) -> None:
    base = modelfile.load(SHIPPED)
    card = Card(data=f"the held-back links of {base.name}", split=base.manifest.card.split)
    model = Model(Manifest(kind="url-reference", method="traits", settings={"base": base.name}, card=card))
    reference.store_in(model, traits.NAMES)
    model.save(SHIPPED_REFERENCE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        trained, _ = train("url", [f"{sys.argv[1]}/phishing", f"{sys.argv[1]}/legitimate"], Path(scratch) / "model")
    if found := Reference.within(trained, traits.NAMES):
        ship(found)
