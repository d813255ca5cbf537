"""Each source of mail, scanned by the shipped recipe trained without it. No model here trains on the honeypot."""

import random
import re
import tempfile
from pathlib import Path

import tocsin
from benchmarks.mail_sources import LEGITIMATE, phishing_sample, sources, spamassassin, write_sources
from tocsin.training import train

_AUTHENTICATION = re.compile(
    rb"^(?:(?:ARC-)?Authentication-Results|Received-SPF|DKIM-Signature):.*\n(?:[ \t].*\n)*",
    re.IGNORECASE | re.MULTILINE,
)
_FOR_THE_PEER = 100


def flagged(messages: list[bytes], model: Path) -> int:
    report = tocsin.scan(tocsin.Source("box", b"".join(messages)), model=model, offline=True)
    return sum(finding.parent is None for finding in report.findings)


def main(scratch: Path) -> None:
    files = write_sources(scratch)
    print(
        "| Source | Messages | Flagged | Without authentication headers | SpamAssassin, of up to 100 |"
        + "\n|"
        + "---|" * 5
    )
    totals = [0, 0, 0]
    for name, messages in (sources() | {"model-labelled phishing": phishing_sample()}).items():
        model = scratch / f"without {name if name in files else 'the honeypot'}"
        if not model.exists():
            train("mail", [str(path) for other, path in files.items() if other != name], model)
        counts = [
            len(messages),
            flagged(messages, model),
            flagged([_AUTHENTICATION.sub(b"", one) for one in messages], model),
        ]
        totals = [total + count * (name in LEGITIMATE) for total, count in zip(totals, counts, strict=True)]
        sample = random.Random(0).sample(messages, min(len(messages), _FOR_THE_PEER))
        shares = (counts[1] / counts[0], counts[2] / counts[0], spamassassin(sample, scratch) / len(sample))
        print(f"| {name} | {counts[0]:,} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)
    print(f"| all legitimate | {totals[0]:,} | {totals[1] / totals[0]:.1%} | {totals[2] / totals[0]:.1%} | |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
