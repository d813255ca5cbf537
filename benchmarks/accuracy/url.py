"""The link model on sources, months and domains that it never saw: python -m benchmarks.accuracy.url

Takes about fifteen minutes. The model's settings were chosen on other sources and months than those below.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import tocsin
from benchmarks.harness import SHARED
from tocsin.links.link import parse_or_none, registrable_domain
from tocsin.training import train

LEFT_OUT = """login_pages brands_wikidata company_hosts free_programming_books gov_deep_links hackernews news_articles
    ror_orgs smallweb software_links schools_swot hosted_personal""".split()  # noqa: SIM905
FEEDS = {
    "JPCERT, May to July 2025": ((pl.col("source") == "jpcert") & (pl.col("date") >= "2025-05")),
    "PhishTank": pl.col("source") == "phishtank_2025_11",
}
PER_SOURCE, PER_DOMAIN = 3000, 3


def all_links() -> pl.DataFrame:
    """In random order."""
    files = sorted([*(SHARED / "url/phishing").glob("*.gz"), *(SHARED / "url/legitimate").glob("*.gz")])
    table = pl.concat(
        pl.read_csv(file, infer_schema=False).with_columns(source=pl.lit(file.name.split(".")[0])) for file in files
    )
    parts = [
        (registrable_domain(link.host), link.rest != "/") if link else (None, None)
        for link in map(parse_or_none, table["url"])
    ]
    table = table.hstack(pl.DataFrame(parts, ["domain", "has_path"], orient="row"))
    return table.drop_nulls("domain").sample(fraction=1, shuffle=True, seed=0)


def capped(table: pl.DataFrame, most: int, *keys: str) -> pl.DataFrame:
    return table.filter(pl.int_range(pl.len()).over(keys) < most)


def split(links: pl.DataFrame, feed: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The legitimate test links take their domains out of training; phishing counts only on domains not in it."""
    is_left_out, in_feed = pl.col("source").is_in(LEFT_OUT), FEEDS[feed].fill_null(False)
    legitimate = capped(capped(links.filter(is_left_out), PER_DOMAIN, "source", "domain"), PER_SOURCE, "source")
    training = links.filter(~is_left_out, ~in_feed, ~pl.col("domain").is_in(legitimate["domain"].implode()))
    if "JPCERT" in feed:  # Other feeds would bring the same months' campaigns.
        training = training.filter(~((pl.col("label") == "1") & (pl.col("date") >= "2025-05")).fill_null(False))
    phishing = links.filter(in_feed, ~pl.col("domain").is_in(training["domain"].implode()))
    return training, pl.concat([legitimate, capped(phishing, PER_DOMAIN, "domain")])


def trained(training: pl.DataFrame, folder: Path) -> Path:
    (feeds := folder / "feeds").mkdir()
    for (source, label), rows in training.group_by("source", "label"):
        rows.select("url", "label", "date").write_csv(feeds / f"{source}-{label}.csv")
    train("url", [str(feeds)], folder / "model")
    return folder / "model"


def scored(model: Path, test: pl.DataFrame) -> pl.DataFrame:
    report = tocsin.Report.of(tocsin.Scanner(model=model, all=True).scan_links(test["url"]))
    found = {finding.subject: finding for finding in report.findings}
    return test.with_columns(
        score=pl.Series([found[url].score for url in test["url"]]),
        verdict=pl.Series([found[url].verdict for url in test["url"]]),
    )


def fraudurl_scores(test: pl.DataFrame, folder: Path) -> np.ndarray:
    test.select("url").write_csv(folder / "test.csv")
    command = [sys.executable, "-m", "fraudurl", folder / "test.csv", "--workers", "1", "-o", folder / "peer.csv"]
    subprocess.run(command, check=True, capture_output=True)
    return pl.read_csv(folder / "peer.csv")["fraud_probability"].fill_null(0).to_numpy()


def caught(scores: np.ndarray, phishing: np.ndarray) -> float:
    return float((scores[phishing] > np.quantile(scores[~phishing], 0.99)).mean())


def main() -> None:
    links = all_links()
    for feed in FEEDS:
        training, test = split(links, feed)
        with tempfile.TemporaryDirectory() as scratch:
            test, peer = scored(trained(training, Path(scratch)), test), fraudurl_scores(test, Path(scratch))
        phishing = (test["label"] == "1").to_numpy()
        ours = caught(test["score"].to_numpy(), phishing)
        print(f"{feed}: at 1% false alarms tocsin catches {ours:.1%}, and fraudurl {caught(peer, phishing):.1%}")
        legitimate = test.filter(~phishing)
        groups = {
            "phishing": test.filter(phishing),
            "legitimate": legitimate,
            "legitimate with a path": legitimate.filter("has_path"),
            "login pages": legitimate.filter(source="login_pages"),
        }
        for name, rows in groups.items():
            flagged, malicious = (rows["verdict"] != "unflagged").mean(), (rows["verdict"] == "malicious").mean()
            print(f"  {name}: {len(rows):,} links, {flagged:.2%} flagged, {malicious:.2%} malicious", flush=True)


if __name__ == "__main__":
    main()
