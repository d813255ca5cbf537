"""Links through the command line and Python, beside fraudurl with one worker."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.harness import SHARED, Race, tocsin
from tocsin import Scanner


def sample(count: int) -> list[str]:
    """As the public lists come, which makes four links in ten phishing, each with its reasons to write."""
    files = sorted([*(SHARED / "url/phishing").glob("*.gz"), *(SHARED / "url/legitimate").glob("*.gz")])
    links = pl.concat(pl.read_csv(file, columns=["url"])["url"] for file in files)
    return (
        links.filter(links.str.contains(r"^https?://[\w.-]+\.[a-z]+(/|$)"))
        .sample(count, shuffle=True, seed=0)
        .to_list()
    )


def fraudurl(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "fraudurl", *map(str, arguments)], check=True, capture_output=True)


def races(scratch: Path) -> Iterator[Race]:
    links, path = sample(200_000), scratch / "links.csv"
    pl.DataFrame({"url": links}).write_csv(path)
    ours = tocsin("scan", path, "--jobs", 1, "--format", "jsonl", "-o", scratch / "ours")
    theirs = partial(fraudurl, path, "--workers", 1, "-o", scratch / "theirs.csv")
    yield Race("scan 200,000 links, CLI", len(links), "links", ours, "fraudurl", theirs, goal=35, repeats=1)
    scanner = Scanner()
    yield Race("scan 200,000 links, Python", len(links), "links", lambda: sum(1 for _ in scanner.scan(path)), repeats=1)
    one = "https://www.example.org/account/login"
    ours, theirs = tocsin("scan", one), partial(fraudurl, "--url", one)
    yield Race("one link from a cold start", 1, "links", ours, "fraudurl", theirs, repeats=10, most_seconds=0.2)
