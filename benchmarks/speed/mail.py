"""Real mail, beside SpamAssassin with no network."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Race, tocsin
from benchmarks.mail_sources import sources, spamassassin


def sample(count: int) -> list[bytes]:
    return random.Random(0).choices([message for messages in sources().values() for message in messages], k=count)


def races(scratch: Path) -> Iterator[Race]:
    for count, peer in ((300, partial(spamassassin, sample(300), scratch)), (4000, None)):
        (path := scratch / f"{count}.mbox").write_bytes(b"".join(sample(count)))
        ours = tocsin("scan", path, "--offline", "--format", "jsonl", "-o", scratch / "ours")
        yield Race(f"scan {count:,} messages, CLI", count, "messages", ours, "SpamAssassin", peer, repeats=1)
