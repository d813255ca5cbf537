"""Adapting a link model that never saw PhishTank: python -m benchmarks.accuracy.adapting [MODEL]

Without MODEL, it is trained first, which takes five minutes. It also lacks twelve legitimate sources. The feed has no
dates, so it is divided by site. The settings were chosen on its even-numbered sites, which only teach here.
"""

import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.accuracy.url import PER_DOMAIN, all_links, capped, caught, scored, split, trained
from benchmarks.accuracy.verdicts import learning_from_verdicts
from tocsin.training import TrainOptions, train

FEED, WEEKS = 5000, 10


def line(model: Path, test: pl.DataFrame) -> str:
    test = scored(model, test)
    legitimate, cells = test.filter(label="0"), []
    for feed in ("phishtank_2025_11", "jpcert"):
        both = pl.concat([legitimate, phishing := test.filter(source=feed)])
        at_one = caught(both["score"].to_numpy(), (both["label"] == "1").to_numpy())
        cells.append(f"{feed}: {at_one:.1%} at 1%, {(phishing['verdict'] != 'unflagged').mean():.1%} by default")
    flagged, malicious = (legitimate["verdict"] != "unflagged").mean(), (legitimate["verdict"] == "malicious").mean()
    return "; ".join([*cells, f"legitimate: {flagged:.2%} flagged, {malicious:.3%} malicious"])


def adapt(start: Path, feed: pl.DataFrame, output: Path) -> Path:
    (path := output.with_suffix(".txt")).write_text("\n".join(feed["url"]))
    train("url", [str(path)], output, TrainOptions(start=str(start)))
    return output


def main(folder: Path) -> None:
    links = all_links()
    training, test = split(links, "PhishTank")
    base = Path(sys.argv[1]) if sys.argv[1:] else trained(training, folder)
    teaches = (pl.col("domain").rank("dense") % 2 == 0) & (pl.col("label") == "1")
    feed = test.filter(teaches).head(FEED)
    # The model has seen these, so they show only whether it forgets.
    known = capped(training.filter(pl.col("date") >= "2025-05", source="jpcert"), PER_DOMAIN, "domain")
    measured = pl.concat([test.filter(~teaches), known])
    print(dict(measured.group_by("label", "source").len().filter(label="1").drop("label").iter_rows()))
    print("before:", line(base, measured))
    started = time.process_time()
    fresh = adapt(base, feed, folder / "fresh.model")
    print(f"adapted in {time.process_time() - started:.0f} CPU seconds:", line(fresh, measured), flush=True)
    weekly = base
    for week in feed.iter_slices(FEED // WEEKS):
        weekly = adapt(weekly, week, folder / "weekly.model")
    print(f"in {WEEKS} steps, each from the last:", line(weekly, measured), flush=True)
    for lesson in learning_from_verdicts(test, base, folder):
        print(lesson, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
