"""Writes the shipped model for mail: `python -m tools.train_mail ../shared/data/mail`."""

import sys
from pathlib import Path

from tocsin.detectors.mail import KIND
from tocsin.training import train

# The honeypot's licence is non-commercial, so no shipped weight is fitted to it.
NOT_TO_SHIP = "honeypot"

if __name__ == "__main__":
    sources = [str(path) for path in sorted(Path(sys.argv[1]).glob("*/*.mbox.xz")) if NOT_TO_SHIP not in path.name]
    model, _ = train("mail", sources, KIND.shipped["mail"])
    print(model.manifest.thresholds, model.manifest.card.figures)
