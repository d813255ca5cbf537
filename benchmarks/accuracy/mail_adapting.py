"""`train mail --from` on the honeypot's earlier half: python -m benchmarks.accuracy.mail_adapting

Each model lacks the honeypot and one legitimate source, on which its false alarms are counted. None is kept.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.accuracy.mail import flagged
from benchmarks.mail_sources import LEGITIMATE, sources, write_sources
from tocsin.training import TrainOptions, train


def main(scratch: Path) -> None:
    files, later = write_sources(scratch), sources()["honeypot, later"]
    (feed := scratch / "feed").write_bytes(b"".join(sources()["honeypot, earlier"]))
    base, adapted, counts = scratch / "base", scratch / "adapted", []
    for name in LEGITIMATE:
        train("mail", [str(path) for other, path in files.items() if other != name], base)
        train("mail", [str(feed)], adapted, TrainOptions(start=str(base)))
        counts.append([[flagged(later, model), flagged(sources()[name], model)] for model in (base, adapted)])
    sizes = len(later) * len(LEGITIMATE), sum(len(sources()[name]) for name in LEGITIMATE)
    print("| Model | Later half flagged | Legitimate flagged |\n|---|---|---|")
    for name, (caught, false_alarms) in zip(("Before", "Adapted"), np.sum(counts, axis=0) / sizes, strict=True):
        print(f"| {name} | {caught:.1%} | {false_alarms:.2%} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
