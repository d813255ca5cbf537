"""What a running service learns from verdicts. `benchmarks.accuracy.adapting` runs it on the feed that it left out."""

import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.running_service import Client, running_service

VERDICTS = 500
TRAFFIC = 4000


def learning_from_verdicts(links: pl.DataFrame, model: Path, folder: Path) -> Iterator[str]:
    """Verdicts, traffic and the measured links are all on different domains."""
    part = pl.col("domain").rank("dense") % 4
    judged, traffic, measured = (
        links.filter(test) for test in (part == 0, (part == 1) & (pl.col("label") == "0"), part >= 2)
    )
    judged = judged.sample(fraction=1, shuffle=True, seed=0).group_by("label", maintain_order=True).head(VERDICTS // 2)
    phishing = pl.col("label") == "1"
    trials = {
        "120 true verdicts": judged.group_by("label", maintain_order=True).head(60).with_columns(malicious=phishing),
        "true verdicts": judged.with_columns(malicious=phishing),
        "all verdicts reversed": judged.with_columns(malicious=~phishing),
        "phishing called harmless": judged.with_columns(malicious=False),
        "harmless called phishing": judged.with_columns(malicious=True),
        "verdicts at random": judged.with_columns(malicious=pl.int_range(pl.len()).shuffle(seed=0) % 2 == 0),
    }
    for name, verdicts in trials.items():
        with running_service(folder / name, "--model", model) as service:
            client = service.connect()
            client.send("/v1/scan", {"urls": traffic["url"].head(TRAFFIC).to_list()})
            client.send("/v1/verdicts", {"links": verdicts.select("url", "malicious").to_dicts()})
            outcome = json.loads(client.send("/v1/models/url/update"))
            yield f"{name}: {outcome['detail']}"
            if outcome["changed"]:
                after = _flagged(client, measured)
                client.send("/v1/models/url/rollback")
                yield f"  before: {_flagged(client, measured)}; after: {after}"


def _flagged(client: Client, links: pl.DataFrame) -> str:
    shares = []
    for label, name in (("1", "phishing"), ("0", "legitimate")):
        findings = json.loads(client.send("/v1/scan", {"urls": links.filter(label=label)["url"].to_list()}))["findings"]
        for level in (("suspicious", "malicious"), ("malicious",)):
            found = [each for each in findings if each["verdict"] in level]
            stated = max((each["false_alarms"]["rate"] for each in found if each["false_alarms"]), default=0)
            shares.append(f"{len(found):,} of {len(findings):,} {name} {level[0]} (stated up to {stated:.3%})")
    return ", ".join(shares)
